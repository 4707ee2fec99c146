//! The order loss of Tarlow & Zemel (2012): three landmarks, judged only by which is left of or above which.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use ndarray::{Array2, ArrayView2, Axis, Zip};

/// The row and column of each landmark.
pub type Places = [[usize; 2]; 3];

const PAIRS: [(usize, usize); 3] = [(0, 1), (0, 2), (1, 2)];
const SIDES: [Ordering; 3] = [Less, Equal, Greater];

/// The share of the three pairs and two axes whose order (before, level, after) is wrong.
pub fn loss(places: Places, truth: Places) -> f64 {
    (0..2).map(|axis| axis_loss(places.map(|place| place[axis]), truth, axis)).sum()
}

fn axis_loss<T: Ord>(along: [T; 3], truth: Places, axis: usize) -> f64 {
    PAIRS.iter().filter(|&&(a, b)| along[a].cmp(&along[b]) != truth[a][axis].cmp(&truth[b][axis])).count() as f64 / 6.0
}

/// The 13 orders of three values, each as the sides of a pivot on which they lie. At most one is before and one after.
fn orders() -> impl Iterator<Item = [usize; 3]> {
    let count = |sides: &[usize; 3], side: usize| sides.iter().filter(|&&found| found == side).count();
    (0..27).map(|code| [code % 3, code / 3 % 3, code / 9]).filter(move |sides| count(sides, 0).max(count(sides, 2)) < 2)
}

/// For each pivot, the largest value on one side of it along an axis.
fn reach(values: ArrayView2<'_, f64>, axis: usize, side: Ordering) -> Array2<f64> {
    let mut table = values.to_owned();
    for mut lane in table.lanes_mut(Axis(axis)).into_iter().filter(|_| side != Equal) {
        if side == Greater {
            lane.invert_axis(Axis(0));
        }
        lane.iter_mut().fold(f64::NEG_INFINITY, |best, value| std::mem::replace(value, best).max(best));
    }
    table
}

/// The places that maximise the sum of their scores plus the loss, exactly and in time linear in the grid's area.
///
/// # Panics
/// If the three grids of scores are empty or differ in shape.
pub fn most_violating(scores: [ArrayView2<'_, f64>; 3], truth: Places) -> Places {
    best_under(scores, truth, |loss| loss)
}

/// The places with the best sum of scores among those in the true order. It panics as [`most_violating`] does.
pub fn zero_loss(scores: [ArrayView2<'_, f64>; 3], truth: Places) -> Places {
    best_under(scores, truth, |loss| if loss == 0.0 { 0.0 } else { f64::NEG_INFINITY })
}

/// For each pair of orders, the landmarks lie in rectangles about one pivot. Tables hold the maximum of each.
fn best_under(scores: [ArrayView2<'_, f64>; 3], truth: Places, potential: impl Fn(f64) -> f64) -> Places {
    let tables = scores.map(|scores| {
        SIDES.map(|down| reach(scores, 0, down)).map(|rows| SIDES.map(|across| reach(rows.view(), 1, across)))
    });
    let mut best = (f64::NEG_INFINITY, [[1; 3]; 2], (0, 0));
    for (down, across) in orders().flat_map(|down| orders().map(move |across| (down, across))) {
        let loss = potential(axis_loss(down, truth, 0) + axis_loss(across, truth, 1));
        let [a, b, c] = [0, 1, 2].map(|mark| &tables[mark][down[mark]][across[mark]]);
        if Zip::from(a).and(b).and(c).fold(false, |found, a, b, c| found | (a + b + c + loss > best.0)) {
            Zip::indexed(a).and(b).and(c).for_each(|pivot, a, b, c| {
                if a + b + c + loss > best.0 {
                    best = (a + b + c + loss, [down, across], pivot);
                }
            });
        }
    }
    let (_, [down, across], pivot) = best;
    [0, 1, 2].map(|mark| {
        let sides = [SIDES[down[mark]], SIDES[across[mark]]];
        let allowed = scores[mark].indexed_iter().filter(|((y, x), _)| [y.cmp(&pivot.0), x.cmp(&pivot.1)] == sides);
        allowed.max_by(|a, b| a.1.total_cmp(b.1)).expect("the best rectangle is not empty").0.into()
    })
}
