//! The sort-and-scan solution, on the pixels of the window and on items that stand for all others.

use rayon::prelude::*;

use super::fixed::{END, ONE, ONES, SLOTS, WIDTH, cost};
use super::prune::Layout;
use crate::data::{BACKGROUND, FOREGROUND, LabelCounts};
use crate::factor::primitives::{scan, search};
use crate::gpu::Scan;

const CHUNK: usize = 1 << 12;
/// Marks the terms of the side that a scan reaches second, so that the first side's maximum does not carry over.
const SECOND: u64 = 1 << 63;
/// Optima this close are taken as equal. This and the next are in `shaders/pascal/include/rule.wgsl` too.
const TIE: f32 = 1e-7;
/// Covers every cost that is 0 in fixed point.
const FREE: f32 = 1e-11;

/// Each side's flips in order of cost, followed by an end mark.
pub struct Items {
    /// The flips on its side before an item,
    pub flips: Vec<u32>,
    /// what they cost,
    pub paid: Vec<u64>,
    /// and what it costs itself.
    pub costs: Vec<u64>,
    /// The first item of the background.
    middle: usize,
}

impl Items {
    /// The twin of `pascal_costs` and `pascal_items`.
    pub fn new(layout: &Layout, window: &[(u32, u32)], counts: LabelCounts) -> Self {
        let len = layout.first_item(2 * SLOTS);
        let mut items = Self {
            flips: Vec::with_capacity(len),
            paid: Vec::with_capacity(len),
            costs: Vec::with_capacity(len),
            middle: layout.first_item(SLOTS),
        };
        for slot in 0..2 * SLOTS {
            let (flips, mut paid) = layout.histogram.start(slot);
            for (flips, &(key, _)) in (flips..).zip(&window[layout.kept(slot)]) {
                let cost = cost(key, counts);
                items.push(flips, paid, cost);
                paid += cost;
            }
            if items.flips.len() == layout.first_item(slot + 1) {
                continue;
            }
            // Free flips are always made and flips of cost 1 never, but for the pixel whose message is asked for.
            match slot % SLOTS {
                0 => items.push(layout.histogram.count(slot) - 1, 0, 0),
                END => {
                    let spare = layout.histogram.count(slot - END + ONES).saturating_sub(1);
                    items.push(flips - spare, paid - spare as u64 * ONE, ONE);
                }
                bucket => items.push(flips, paid, (bucket as u64 - 1) * WIDTH + u64::from(bucket < ONES)),
            }
        }
        items
    }

    fn push(&mut self, flips: usize, paid: u64, cost: u64) {
        self.flips.push(flips as u32);
        self.paid.push(paid);
        self.costs.push(cost);
    }

    /// The best objective with the flips before each item: `H` on the foreground and `G` on the background.
    pub fn pascal_profile(&self, counts: LabelCounts) -> Vec<u64> {
        let (mut profile, flips) = (vec![0; self.flips.len()], |item: usize| self.flips[item] as usize);
        profile.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, values)| {
            let (mut n, mut k) = (0, self.middle);
            for (item, value) in (chunk * CHUNK..).zip(values) {
                if item < self.middle {
                    let pays = |k: usize| counts.addition_pays([flips(item), flips(k)], self.costs[k]);
                    (n, k) = (item, search(self.middle..self.flips.len() - 1, k, pays));
                } else {
                    let earns = counts.miss_earns(flips(item));
                    (n, k) = (search(0..self.middle - 1, n, |n| self.costs[n] < earns), item);
                }
                *value = counts.objective([flips(n), flips(k)], self.paid[n] + self.paid[k]);
            }
        });
        profile
    }

    /// The terms, scanned.
    pub fn pascal_terms(&self, profile: &[u64]) -> Terms {
        let is_end = |item: usize| item + 1 == self.middle || item + 1 == profile.len();
        let term = |kind: usize, item: usize| match kind {
            _ if is_end(item) => 0,
            0 => profile[item + 1],
            1 => profile[item + 1] + self.costs[item],
            2 => profile[item],
            _ if is_end(item + 1) => 0,
            _ => profile[item + 1] - self.costs[item + 1],
        };
        let mut terms = [const { Vec::new() }; 4];
        terms.par_iter_mut().zip(SCANS).enumerate().for_each(|(kind, (values, order))| {
            let is_second = |item: usize| (item < self.middle) == (order == Scan::MaximumBackward);
            *values =
                (0..profile.len()).map(|item| term(kind, item) | if is_second(item) { SECOND } else { 0 }).collect();
            scan(values, order);
        });
        Terms(terms)
    }
}

/// How each of the four terms is scanned.
pub const SCANS: [Scan; 4] = [Scan::MaximumBackward, Scan::Maximum, Scan::Maximum, Scan::MaximumBackward];

/// For each item, the fields of its [`Rule`] in fixed point.
pub struct Terms(pub [Vec<u64>; 4]);

impl Terms {
    pub fn rule(&self, item: usize) -> Rule {
        let terms = self.0.each_ref().map(|values| (values[item] % SECOND) as i64);
        let [flip_within, flip_instead, keep_beyond, keep_instead] =
            terms.map(|term| (term - terms[0].max(terms[2])) as f32 / ONE as f32);
        Rule { flip_within, flip_instead, keep_beyond, keep_instead }
    }
}

/// The four ways to complete a labelling around a pixel, each at its best, as counted from the optimum.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rule {
    /// It flips with all cheaper pixels, and perhaps more.
    flip_within: f32,
    /// It flips in place of a cheaper pixel.
    flip_instead: f32,
    /// It stays, and so do all dearer pixels.
    keep_beyond: f32,
    /// It stays, and a dearer pixel flips in its place.
    keep_instead: f32,
}

impl Rule {
    /// One of two rules, field by field so that it vectorises.
    #[inline(always)]
    pub fn or_if(self, condition: bool, other: Self) -> Self {
        let choose = |own: f32, other: f32| std::hint::select_unpredictable(condition, other, own);
        Self {
            flip_within: choose(self.flip_within, other.flip_within),
            flip_instead: choose(self.flip_instead, other.flip_instead),
            keep_beyond: choose(self.keep_beyond, other.keep_beyond),
            keep_instead: choose(self.keep_instead, other.keep_instead),
        }
    }

    /// The outgoing `m(1) − m(0)`, where `unit` is the factor's scale over `P`.
    #[inline(always)]
    pub fn message(self, cost: f32, label: u8, unit: f32) -> f32 {
        let larger = |a: f32, b: f32| if a > b { a } else { b };
        let advantage =
            larger(self.flip_instead, self.flip_within + cost) - larger(self.keep_beyond, self.keep_instead + cost);
        advantage * unit * (f32::from(label == BACKGROUND) - f32::from(label == FOREGROUND)) + 0.0
    }

    /// The label in the optimum that has the most false negatives and the fewest false positives. There always is one.
    pub fn label(self, cost: f32, label: u8) -> u8 {
        let gains = self.flip_within - self.keep_beyond > if label == FOREGROUND { -TIE } else { TIE };
        // A clamped cost hides a larger one: at 0 the flip pays by itself, and at 1 it never can.
        let flips = cost < FREE || (gains && cost < 1.0);
        u8::from(if flips { label == BACKGROUND } else { label == FOREGROUND })
    }
}
