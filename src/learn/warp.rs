//! Resampling an image under an affine map.

use crate::data::{Rect, Source, VOID};

/// Takes points of a view to points of its source. The middle of pixel `i` is at `i + 0.5`.
pub struct Warp {
    source: Rect,
    frame: Rect,
    origin: [f64; 2],
    /// One step to the right, and one step down.
    axes: [[f64; 2]; 2],
}

impl Warp {
    /// The map that takes the middle of `frame` to `centre`.
    pub fn new(source: Rect, frame: Rect, centre: [f64; 2], axes: [[f64; 2]; 2]) -> Self {
        let half = |axis: usize| (axes[0][axis] * frame.width as f64 + axes[1][axis] * frame.height as f64) / 2.0;
        Self { source, frame, origin: [0, 1].map(|axis| centre[axis] - half(axis)), axes }
    }

    /// The whole view.
    pub fn frame(&self) -> Rect {
        self.frame
    }

    /// A rectangle of the view, of the same size as one of the source and about the same point.
    pub fn follow(&self, piece: Rect) -> Rect {
        let [[a, b], [c, d]] = self.axes;
        let x = piece.x as f64 + piece.width as f64 / 2.0 - self.origin[0];
        let y = piece.y as f64 + piece.height as f64 / 2.0 - self.origin[1];
        let centre = [d * x - c * y, a * y - b * x].map(|part| (part / (a * d - b * c)) as usize);
        self.frame
            .around(centre, if a.abs() > b.abs() { [piece.width, piece.height] } else { [piece.height, piece.width] })
    }

    /// The index, among the source's cells of a level, that the middle of a cell of the view falls on.
    #[inline(always)]
    fn place(&self, level: u32, x: usize, y: usize) -> [f64; 2] {
        let (x, y, shrink) = (x as i64 as f64 + 0.5, y as i64 as f64 + 0.5, 1.0 / f64::from(1u32 << level));
        [0, 1].map(|axis| self.origin[axis] * shrink - 0.5 + self.axes[1][axis] * y + self.axes[0][axis] * x)
    }

    /// The source's cells that some cells of the view are made from.
    pub fn reach(&self, level: u32, rect: Rect) -> Rect {
        let source = self.source.at_level(level);
        let corners = [0, 1, 2, 3].map(|corner| {
            self.place(level, rect.x + corner % 2 * (rect.width - 1), rect.y + corner / 2 * (rect.height - 1))
        });
        let span = |axis: usize, len: usize| {
            let ends = corners.iter().map(|corner| corner[axis]);
            let (low, high) = (ends.clone().fold(f64::MAX, f64::min), ends.fold(f64::MIN, f64::max));
            // What lies beyond an edge is reflected at most as far back in.
            let beyond = (-low).max(high - (len - 1) as f64).max(0.0);
            (low - 2.0 * beyond) as usize..(high + 2.0 * beyond) as usize + 1
        };
        Rect::spanning(span(0, source.width), span(1, source.height)).grown(2, source)
    }

    /// The nearest of the labels of `reach` for each pixel, and void beyond the source.
    pub fn labels(&self, rect: Rect, reach: Rect, labels: &[u8]) -> Vec<u8> {
        let mut warped = Vec::with_capacity(rect.area());
        for y in rect.rows() {
            warped.extend(rect.columns().map(|x| {
                let [x, y] = self.place(0, x, y).map(|at| ((at + 1.5) as i64 - 1) as usize);
                if reach.contains(x, y) { labels[(y - reach.y) * reach.width + x - reach.x] } else { VOID }
            }));
        }
        warped
    }

    /// Bilinear samples of a level, which is reflected at its border.
    pub fn cells(&self, source: &dyn Source, level: u32, rect: Rect) -> Vec<f32> {
        let reach = self.reach(level, rect);
        let values = source.cells(level, reach);
        // A constant count unrolls the loop.
        match source.channels() {
            1 => self.interpolate(level, rect, reach, &values, 1),
            3 => self.interpolate(level, rect, reach, &values, 3),
            channels => self.interpolate(level, rect, reach, &values, channels),
        }
    }

    #[inline(always)]
    fn interpolate(&self, level: u32, rect: Rect, reach: Rect, values: &[f32], channels: usize) -> Vec<f32> {
        let (source, mut warped) = (self.source.at_level(level), vec![0.0; rect.area() * channels]);
        let around = |at: f64, len: usize, start: usize| {
            let at = reflect(at, len);
            let first = at as i32;
            (first as usize - start, (first as usize + 1).min(len - 1) - start, (at - f64::from(first)) as f32)
        };
        for (y, row) in rect.rows().zip(warped.chunks_exact_mut(rect.width * channels)) {
            for (x, cell) in rect.columns().zip(row.chunks_exact_mut(channels)) {
                let [x, y] = self.place(level, x, y);
                let ((left, right, dx), (top, bottom, dy)) =
                    (around(x, source.width, reach.x), around(y, source.height, reach.y));
                let at = |x: usize, y: usize| &values[(y * reach.width + x) * channels..][..channels];
                let (a, b, c, d) = (at(left, top), at(right, top), at(left, bottom), at(right, bottom));
                for (k, value) in cell.iter_mut().enumerate() {
                    *value = (a[k] * (1.0 - dx) + b[k] * dx) * (1.0 - dy) + (c[k] * (1.0 - dx) + d[k] * dx) * dy;
                }
            }
        }
        warped
    }
}

/// A coordinate reflected into `0..len`.
#[inline(always)]
fn reflect(at: f64, len: usize) -> f64 {
    let last = (len - 1) as i64 as f64;
    let inside = last - (last - at.abs()).abs();
    if inside > 0.0 { inside } else { 0.0 }
}
