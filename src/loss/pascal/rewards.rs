//! Choosing the rewards for false negatives and false positives under which to cut next.
//!
//! A cut under two rewards bounds the score of *every* labelling by a plane in its two error counts. The search aims
//! where the planes leave the most room for a larger hinge, and ends once they leave almost none. If the room lies
//! between labellings that no rewards separate, it looks for new labellings where known ones tie.

use crate::data::LabelCounts;

/// The search ends when no labelling can beat the best by more than this share of its hinge.
const TOLERANCE: f64 = 0.008;
const MAX_CUTS: usize = 48;

/// A value for false negatives and one for false positives.
type Pair = [f64; 2];

fn dot(a: Pair, b: Pair) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

/// The best labelling under some rewards.
#[derive(Clone, Copy)]
struct Probe {
    rewards: Pair,
    errors: Pair,
    preference: f64,
}

impl Probe {
    /// What its labelling earns under other rewards.
    fn earns(&self, rewards: Pair) -> f64 {
        self.preference + dot(rewards, self.errors)
    }

    /// The line `a · rewards = b` on which two labellings earn the same.
    fn tie(&self, other: &Self) -> (Pair, f64) {
        ([0, 1].map(|side| self.errors[side] - other.errors[side]), other.preference - self.preference)
    }
}

pub struct Search {
    counts: LabelCounts,
    /// What `1 − IoU` is multiplied by.
    scale: f64,
    /// The error counts at which to aim first.
    start: Pair,
    probes: Vec<Probe>,
}

impl Search {
    pub fn new(counts: LabelCounts, scale: f64, start: Pair) -> Self {
        Self { counts, scale, start, probes: Vec::new() }
    }

    pub fn record(&mut self, rewards: Pair, errors: Pair, preference: f64) {
        self.probes.push(Probe { rewards, errors, preference });
    }

    /// The rewards to try, unless the best hinge so far is good enough.
    pub fn next(&self, best: f64) -> Option<Pair> {
        if self.counts.foreground == 0 {
            // Every false positive after the first is free.
            return self.probes.is_empty().then_some([0.0; 2]);
        }
        let is_promising = |room: f64| room - best > TOLERANCE * room;
        let aim = match self.probes.len() {
            0 => self.start,
            cuts if cuts >= MAX_CUTS => return None,
            _ => Some(self.most_room()).filter(|(room, _)| is_promising(*room))?.1,
        };
        let rewards = self.counts.slopes(aim[0], aim[1]).map(|slope| self.scale * slope);
        if self.is_new(rewards) {
            return Some(rewards);
        }
        self.best_tie().filter(|(room, _)| is_promising(*room)).map(|(_, rewards)| rewards)
    }

    fn is_new(&self, rewards: Pair) -> bool {
        let is_near =
            |probe: &Probe| (0..2).all(|side| (probe.rewards[side] - rewards[side]).abs() <= 2e-3 * rewards[side]);
        !self.probes.iter().any(is_near)
    }

    /// The largest hinge that the planes allow a labelling with these errors.
    fn room(&self, errors: Pair) -> f64 {
        let allowed = self.probes.iter().map(|probe| probe.earns(probe.rewards) - dot(probe.rewards, errors));
        allowed.fold(f64::INFINITY, f64::min) + self.scale * self.counts.loss(errors[0], errors[1])
    }

    /// The largest room, and the errors at which it is.
    fn most_room(&self) -> (f64, Pair) {
        const SAMPLES: u32 = 64;
        // For fixed false positives, the room is concave in the false negatives.
        let at_spurious = |spurious: f64| {
            let (mut low, mut high) = (0.0, self.counts.foreground as f64);
            while low < high {
                let middle = f64::midpoint(low, high).floor();
                let rises = self.room([middle + 1.0, spurious]) > self.room([middle, spurious]);
                if rises { low = middle + 1.0 } else { high = middle }
            }
            (self.room([low, spurious]), [low, spurious])
        };
        // Across the false positives it is not. Sample evenly in the logarithm of the union, then again around the best.
        let least_union = self.counts.foreground as f64;
        let widest = (self.counts.background as f64 / least_union).ln_1p();
        let (mut low, mut high, mut best) = (0.0, widest, at_spurious(0.0));
        for _ in 0..3 {
            let step = (high - low) / f64::from(SAMPLES);
            let samples = (0..=SAMPLES).map(|index| (least_union * (low + step * f64::from(index)).exp_m1()).round());
            best = samples.map(at_spurious).fold(best, |best, sample| if sample.0 > best.0 { sample } else { best });
            let centre = (best.1[1] / least_union).ln_1p();
            (low, high) = ((centre - step).max(0.0), (centre + step).min(widest));
        }
        best
    }

    /// Of the untried rewards under which the best known labellings tie, those with the most room between them.
    fn best_tie(&self) -> Option<(f64, Pair)> {
        let most = self.scale / self.counts.foreground as f64;
        let walls = [([1.0, 0.0], 0.0), ([0.0, 1.0], 0.0), ([1.0, 0.0], most), ([0.0, 1.0], most)];
        let mut ties = Vec::new();
        for (index, first) in self.probes.iter().enumerate() {
            for (count, second) in self.probes[..index].iter().enumerate() {
                let thirds = self.probes[..count].iter().map(|third| (first.tie(third), third));
                for (line, third) in thirds.chain(walls.map(|wall| (wall, second))) {
                    let rewards = crossing(first.tie(second), line);
                    let is_best = || self.probes.iter().all(|probe| probe.earns(rewards) < first.earns(rewards) + 1e-6);
                    if rewards.iter().all(|reward| (0.0..=most).contains(reward)) && is_best() && self.is_new(rewards) {
                        ties.push((self.room_between([first, second, third].map(|probe| probe.errors)), rewards));
                    }
                }
            }
        }
        ties.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// The largest room at some points of a triangle of error counts.
    fn room_between(&self, [a, b, c]: [Pair; 3]) -> f64 {
        const STEPS: i32 = 8;
        let shares = (0..=STEPS)
            .flat_map(|i| (0..=STEPS - i).map(move |j| [i, j].map(|steps| f64::from(steps) / f64::from(STEPS))));
        let point = |shares: Pair| [0, 1].map(|side| a[side] + dot(shares, [b[side] - a[side], c[side] - a[side]]));
        shares.map(|shares| self.room(point(shares))).fold(f64::NEG_INFINITY, f64::max)
    }
}

/// Where two lines cross. Not finite if they are parallel.
fn crossing((a, p): (Pair, f64), (b, q): (Pair, f64)) -> Pair {
    let determinant = a[0] * b[1] - a[1] * b[0];
    [(p * b[1] - a[1] * q) / determinant, (a[0] * q - p * b[0]) / determinant]
}
