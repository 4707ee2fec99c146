//! Telling YOLO's poses from its polygons, where no YAML file says which they are.
//!
//! A pose is a box and then its key points. Read as a polygon, the box's centre and size would be two more corners.

use super::geometry::Point;

/// Key points may lie this share of a box's side outside it.
const SLACK: f64 = 0.1;

/// Whether some numbers are a box within the image, and points of `stride` numbers each within the box.
fn fits(numbers: &[f64], stride: usize) -> bool {
    let Some((&[x, y, width, height], rest)) = numbers.split_first_chunk() else { return false };
    let axes = [(x, width), (y, height)];
    let is_box = axes.iter().all(|&(middle, len)| len > 0.0 && (middle - 0.5).abs() + len / 2.0 <= 0.5 + SLACK);
    let is_inside = |point: &[f64]| {
        // A point that is not labelled is at 0, 0.
        point[..2] == [0.0; 2]
            || point.iter().zip(axes).all(|(at, (middle, len))| (at - middle).abs() <= (0.5 + SLACK) * len)
    };
    is_box && !rest.is_empty() && rest.len() % stride == 0 && rest.chunks(stride).all(is_inside)
}

/// Whether some numbers are a box and then points that each end in a visibility of 0, 1 or 2.
pub fn has_visibilities(numbers: &[f64]) -> bool {
    let rest = numbers.get(4..).unwrap_or_default();
    let visibilities = || rest.iter().skip(2).step_by(3);
    let are_flags =
        !rest.is_empty() && rest.len() % 3 == 0 && visibilities().all(|flag| [0.0, 1.0, 2.0].contains(flag));
    are_flags && (visibilities().any(|&flag| flag == 2.0) || fits(numbers, 3))
}

/// Whether a line could be a pose whose points have nothing more, or a detector's confidence each.
pub fn could_be_pose(numbers: &[f64]) -> bool {
    fits(numbers, 2) || fits(numbers, 3)
}

/// Whether two sides of a polygon cross, as no outline's do.
fn crosses_itself(corners: &[Point]) -> bool {
    let turn = |[a, b]: [Point; 2], c: Point| (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
    let parts = |side: [Point; 2], other: [Point; 2]| turn(side, other[0]) * turn(side, other[1]) < 0.0;
    let sides: Vec<[Point; 2]> = corners.iter().zip(corners.iter().cycle().skip(1)).map(|(a, b)| [*a, *b]).collect();
    // A skeleton has at most a few hundred points.
    sides.iter().take(256).any(|&side| sides.iter().any(|&other| parts(side, other) && parts(other, side)))
}

/// Whether a line makes a poor polygon: it crosses itself, or its second corner lies far from all the others.
pub fn is_poor_polygon(numbers: &[f64]) -> bool {
    let corners = numbers.as_chunks::<2>().0;
    let is_far = |axis: usize| {
        let others = corners.iter().enumerate().filter(|&(index, _)| index != 1).map(|(_, corner)| corner[axis]);
        let (low, high) = (others.clone().fold(f64::MAX, f64::min), others.fold(f64::MIN, f64::max));
        (low - corners[1][axis]).max(corners[1][axis] - high) > (high - low) / 2.0
    };
    crosses_itself(corners) || (is_far(0) && is_far(1))
}
