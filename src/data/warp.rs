//! Resampling an image under an affine map.

use pulp::{Arch, Simd};

use super::{Rect, VOID};

/// Takes points of a view to points of its source. The middle of pixel `i` is at `i + 0.5`.
#[derive(Clone)]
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

    pub fn frame(&self) -> Rect {
        self.frame
    }

    /// One step to the right in the view, and one step down, as steps in the source.
    pub fn axes(&self) -> [[f64; 2]; 2] {
        self.axes
    }

    /// The point of the view that a point of the source is taken from.
    fn back(&self, x: f64, y: f64) -> [f64; 2] {
        let ([[a, b], [c, d]], x, y) = (self.axes, x - self.origin[0], y - self.origin[1]);
        [d * x - c * y, a * y - b * x].map(|part| part / (a * d - b * c))
    }

    /// The rectangle of the view that covers one of the source. It may reach beyond the frame.
    pub fn cover(&self, source: Rect) -> Rect {
        let corner = |index: usize| {
            self.back((source.x + index % 2 * source.width) as f64, (source.y + index / 2 * source.height) as f64)
        };
        let span = |axis: usize| {
            let ends = [0, 1, 2, 3].map(|index| corner(index)[axis].round() as usize);
            ends.into_iter().fold(usize::MAX, usize::min)..ends.into_iter().fold(0, usize::max)
        };
        Rect::spanning(span(0), span(1))
    }

    /// A rectangle of the view, of the same size as one of the source and about the same point.
    pub fn follow(&self, piece: Rect) -> Rect {
        let [a, b] = self.axes[0];
        let centre = self
            .back(piece.x as f64 + piece.width as f64 / 2.0, piece.y as f64 + piece.height as f64 / 2.0)
            .map(|at| at as usize);
        self.frame
            .around(centre, if a.abs() > b.abs() { [piece.width, piece.height] } else { [piece.height, piece.width] })
    }

    /// The index, among the source's cells of a level, that the middle of a cell of the view falls on.
    #[inline(always)]
    pub fn place(&self, level: u32, x: usize, y: usize) -> [f64; 2] {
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
        // Places are stepped in fixed point, with this many bits after the point.
        const FRACTION: u32 = 32;
        let fixed = |at: f64| (at * (1u64 << FRACTION) as f64).round() as i64;
        let (step, mut warped) = (self.axes[0].map(fixed), Vec::with_capacity(rect.area()));
        for y in rect.rows() {
            let first = self.place(0, rect.x, y);
            let first = [fixed(first[0] + 0.5 - reach.x as f64), fixed(first[1] + 0.5 - reach.y as f64)];
            warped.extend((0..rect.width as i64).map(|index| {
                // A place before the first wraps around to beyond the last.
                let [x, y] = [0, 1].map(|axis| ((first[axis] + index * step[axis]) >> FRACTION) as usize);
                if x < reach.width && y < reach.height { labels[y * reach.width + x] } else { VOID }
            }));
        }
        warped
    }

    /// Bilinear samples of a level, which is reflected at its border.
    pub fn cells(&self, source: impl Fn(Rect) -> Vec<f32>, level: u32, rect: Rect) -> Vec<f32> {
        let reach = self.reach(level, rect);
        let mut values = source(reach);
        let channels = values.len() / reach.area();
        // A sample on the last row or column gives the next a weight of 0, and channels are taken four at a time.
        values.resize(values.len() + (reach.width + 1) * channels + 4, 0.0);
        let (whole, mut warped) = (self.source.at_level(level), vec![0.0; rect.area() * channels + 4]);
        let [mut columns, mut rows] = [(); 2].map(|()| vec![0.0; rect.width]);
        for (y, first) in rect.rows().zip((0..).step_by(rect.width * channels)) {
            let start = self.place(level, rect.x, y);
            along([start[0], self.axes[0][0]], whole.width, reach.x, &mut columns);
            along([start[1], self.axes[0][1]], whole.height, reach.y, &mut rows);
            interpolate(&values, [channels, reach.width * channels], [&columns, &rows], &mut warped[first..]);
        }
        warped.truncate(rect.area() * channels);
        warped
    }
}

/// Evenly spaced coordinates, reflected into `0..len` and counted from `origin`.
#[allow(clippy::needless_lifetimes, reason = "the macro makes a struct of the arguments")]
#[pulp::with_simd(along = Arch::new())]
#[inline(always)]
fn along_with<'a, S: Simd>(_simd: S, line: [f64; 2], len: usize, origin: usize, places: &'a mut [f32]) {
    let (last, origin) = ((len - 1) as f64, origin as f64);
    for (index, place) in places.iter_mut().enumerate() {
        let at = line[0] + line[1] * f64::from(index as i32);
        *place = ((last - (last - at.abs()).abs()).max(0.0) - origin) as f32;
    }
}

#[pulp::with_simd(interpolate = Arch::new())]
#[inline(always)]
fn interpolate_with<'a, S: Simd>(
    _simd: S,
    values: &'a [f32],
    steps: [usize; 2],
    places: [&'a [f32]; 2],
    out: &'a mut [f32],
) {
    let [channels, stride] = steps;
    for first in (0..channels).step_by(4).rev() {
        for (index, (&x, &y)) in places[0].iter().zip(places[1]).enumerate() {
            let (left, top) = (x as i32, y as i32);
            let (dx, dy) = (x - left as f32, y - top as f32);
            let corner = top as usize * stride + left as usize * channels + first;
            let at = |offset: usize| *values[corner + offset..].first_chunk::<4>().expect("the padding");
            let mix =
                |a: [f32; 4], b: [f32; 4], weight: f32| std::array::from_fn(|k| a[k] * (1.0 - weight) + b[k] * weight);
            let mixed = mix(mix(at(0), at(channels), dx), mix(at(stride), at(stride + channels), dx), dy);
            // What spills into the next cell is overwritten in its turn.
            out[index * channels + first..][..4].copy_from_slice(&mixed);
        }
    }
}
