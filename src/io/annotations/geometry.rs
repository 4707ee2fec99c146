//! The shapes that annotation tools draw, and the pixels that each covers.

use std::ops::Range;

use crate::data::{FOREGROUND, Mask, Rect};
use crate::{Error, Result, ensure};

/// Pixel `i` runs from `i` to `i + 1`, and is covered if its middle is.
pub(crate) type Point = [f64; 2];

#[derive(Clone)]
pub(crate) enum Geometry {
    /// Two opposite corners. It covers at least one pixel, however thin it is.
    Box([Point; 2]),
    Polygon(Vec<Point>),
    /// A polygon with the pixels that COCO's own tools give it.
    CocoPolygon(Vec<Point>),
    /// The pixels on the way from point to point.
    Path(Vec<Point>),
    Disc {
        centre: Point,
        radius: f64,
    },
    /// Runs of background and foreground in turn, down one column after another.
    Runs {
        frame: Rect,
        lengths: Vec<u64>,
    },
    /// A small mask, and where its corner lies.
    Patch {
        corner: Point,
        mask: Mask,
    },
    /// What cannot be drawn, and why. That matters only if its class is wanted.
    Broken(String),
}

/// The pixels whose middles lie from `low` up to `high`.
fn covered(low: f64, high: f64, len: usize) -> Range<usize> {
    let first = |at: f64| ((at - 0.5).ceil() as usize).min(len);
    first(low)..first(high).max(first(low))
}

/// Each column whose middle a side of a polygon crosses, with the first row below the crossing. As in pycocotools, the
/// side is first drawn on a grid five times as fine, where the middle of column `x` lies after `5x + 2`.
fn coco_crossings(ends: [Point; 2], frame: Rect) -> impl Iterator<Item = [usize; 2]> {
    let [a, b] = ends.map(|end| end.map(|at| (5.0 * at + 0.5).trunc()));
    let long = usize::from((b[1] - a[1]).abs() > (b[0] - a[0]).abs());
    let [from, to] = if a[long] <= b[long] { [a, b] } else { [b, a] };
    let slope = (to[1 - long] - from[1 - long]) / (to[long] - from[long]);
    let across = move |step: f64| (from[1 - long] + slope * step + 0.5).trunc();
    let first_column = |fine: f64| (((fine - 2.0) / 5.0).ceil() as usize).min(frame.width);
    (first_column(a[0].min(b[0]))..first_column(a[0].max(b[0]))).map(move |x| {
        let middle = 5.0 * x as f64 + 2.0;
        let y = if long == 0 {
            across(middle - from[0]).min(across(middle + 1.0 - from[0]))
        } else {
            // The last step before the middle. Rounding may put it one either side of this estimate.
            let step = ((middle + 0.5 - from[0]) / slope).floor();
            let crosses = |&step: &f64| (across(step) > middle) != (across(step + 1.0) > middle);
            from[1] + [step - 1.0, step + 1.0].into_iter().find(crosses).unwrap_or(step)
        };
        [x, (((y + 0.5) / 5.0 - 0.5).ceil() as usize).min(frame.height)]
    })
}

impl Geometry {
    /// A straight stroke with square ends, which include the pixels of its two points.
    pub fn stroke([from, to]: [Point; 2], width: f64) -> Self {
        let (sin, cos) = (to[1] - from[1]).atan2(to[0] - from[0]).sin_cos();
        let corner = |[x, y]: Point, along: f64, across: f64| {
            [x + along * cos - across * width * sin, y + along * sin + across * width * cos]
        };
        let corners = [(from, -0.5, -0.5), (to, 0.5, -0.5), (to, 0.5, 0.5), (from, -0.5, 0.5)];
        Self::Polygon(corners.map(|(end, along, across)| corner(end, along, across)).into())
    }

    /// A polygon, of at least one corner, together with the pixels of its outline.
    pub fn outlined(corners: Vec<Point>) -> Vec<Self> {
        vec![Self::Path([&corners[..], &corners[..1]].concat()), Self::Polygon(corners)]
    }

    /// The polygon through some points that are given from a centre, turned clockwise about it.
    fn turned([x, y]: Point, offsets: impl IntoIterator<Item = Point>, degrees: f64) -> Self {
        let (sin, cos) = degrees.to_radians().sin_cos();
        Self::Polygon(offsets.into_iter().map(|[a, b]| [x + a * cos - b * sin, y + a * sin + b * cos]).collect())
    }

    /// A box that is turned clockwise about its centre.
    pub fn turned_box([a, b]: [Point; 2], degrees: f64) -> Self {
        if degrees % 180.0 == 0.0 {
            return Self::Box([a, b]);
        }
        let [across, down] = [0, 1].map(|axis| (b[axis] - a[axis]) / 2.0);
        let corners = [[-across, -down], [across, -down], [across, down], [-across, down]];
        Self::turned([a[0] + across, a[1] + down], corners, degrees)
    }

    /// An ellipse, likewise. With this many corners, a radius of 1,000 pixels is off by under a tenth of one.
    pub fn ellipse(centre: Point, [across, down]: [f64; 2], degrees: f64) -> Self {
        let corner = |step: u16| f64::from(step).to_radians().sin_cos();
        Self::turned(centre, (0..360).map(corner).map(|(sin, cos)| [across * cos, down * sin]), degrees)
    }

    /// Calls `paint` with a row and some of its columns, for all that it covers of a frame.
    pub fn trace(&self, frame: Rect, paint: &mut dyn FnMut(usize, Range<usize>)) -> Result<()> {
        let Rect { width, height, .. } = frame;
        let mut dot = |[x, y]: Point| {
            if (0.0..width as f64).contains(&x) && (0.0..height as f64).contains(&y) {
                paint(y as usize, x as usize..x as usize + 1);
            }
        };
        match self {
            Self::Box([a, b]) => {
                let [columns, rows] = [(0, width), (1, height)].map(|(axis, len)| {
                    let (low, high) = (a[axis].min(b[axis]), a[axis].max(b[axis]));
                    let middle = low.midpoint(high).floor();
                    covered(low.min(middle), high.max(middle + 1.0), len)
                });
                rows.for_each(|y| paint(y, columns.clone()));
            }
            Self::Polygon(points) => {
                let mut crossings = Vec::new();
                for (a, b) in points.iter().zip(points.iter().cycle().skip(1)) {
                    let across = |y: usize| a[0] + (b[0] - a[0]) * (y as f64 + 0.5 - a[1]) / (b[1] - a[1]);
                    crossings.extend(covered(a[1].min(b[1]), a[1].max(b[1]), height).map(|y| (y, across(y))));
                    ensure!(crossings.len() <= 1 << 24, "is too intricate a polygon");
                }
                crossings.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
                for [(y, left), (_, right)] in crossings.as_chunks().0 {
                    paint(*y, covered(*left, *right, width));
                }
            }
            Self::CocoPolygon(points) => {
                let mut crossings = Vec::new();
                for (&a, &b) in points.iter().zip(points.iter().cycle().skip(1)) {
                    crossings.extend(coco_crossings([a, b], frame));
                    ensure!(crossings.len() <= 1 << 24, "is too intricate a polygon");
                }
                crossings.sort_unstable();
                for &[[x, top], [_, bottom]] in crossings.as_chunks().0 {
                    (top..bottom).for_each(|y| paint(y, x..x + 1));
                }
            }
            Self::Path(points) => {
                for (a, b) in points.iter().zip(points.iter().skip(1)) {
                    let long = usize::from((b[1] - a[1]).abs() > (b[0] - a[0]).abs());
                    let (low, high) = (a[long].min(b[long]), a[long].max(b[long]));
                    for step in covered(low, high + 0.5, [width, height][long]) {
                        let share = if low == high { 0.0 } else { (step as f64 + 0.5 - a[long]) / (b[long] - a[long]) };
                        dot([0, 1].map(|axis| a[axis] + share * (b[axis] - a[axis])));
                    }
                }
            }
            Self::Disc { centre: [x, y], radius } => {
                for row in covered(y - radius, y + radius, height) {
                    let reach = (radius.powi(2) - (row as f64 + 0.5 - y).powi(2)).max(0.0).sqrt();
                    paint(row, covered(x - reach, x + reach, width));
                }
            }
            Self::Runs { frame: own, lengths } => {
                ensure!(
                    *own == frame,
                    "has run lengths for {}×{}, but its image is {width}×{height}",
                    own.width,
                    own.height
                );
                let mut start = 0;
                for (index, &length) in lengths.iter().enumerate() {
                    let run = start..start + length as usize;
                    start = run.end;
                    if index % 2 == 1 {
                        run.for_each(|at| paint(at % height, at / height..at / height + 1));
                    }
                }
            }
            Self::Broken(cause) => return Err(Error::Invalid(cause.clone())),
            Self::Patch { corner: [left, top], mask } => {
                let lit = (0..mask.labels().len()).filter(|&at| mask.labels()[at] == FOREGROUND);
                lit.for_each(|at| dot([left + (at % mask.width()) as f64, top + (at / mask.width()) as f64]));
            }
        }
        Ok(())
    }
}
