//! The PASCAL factor by a full sort in `f64`, with no pruning and no fixed point: what the fast one is measured against.

use rayon::prelude::*;

use crate::data::{BACKGROUND, FOREGROUND};

/// One side's pixels in order of gain.
struct Side {
    pixels: Vec<(f32, u32)>,
    p: f64,
    /// The total gain of the first so many.
    sums: Vec<f64>,
}

impl Side {
    fn new(incoming: &[f32], truth: &[u8], label: u8, p: f64) -> Self {
        let sign = if label == FOREGROUND { -1.0 } else { 1.0 };
        let own = incoming.iter().zip(truth).zip(0..).filter(|((_, found), _)| **found == label);
        let mut side = Self { pixels: own.map(|((d, _), pixel)| (sign * d, pixel)).collect(), p, sums: vec![0.0] };
        side.pixels.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        // Compensated, since millions of equal terms all round the same way.
        let (mut sum, mut lost) = (0.0, 0.0);
        for rank in 0..side.pixels.len() {
            let term = side.gain(rank) - lost;
            (sum, lost) = (sum + term, (sum + term - sum) - term);
            side.sums.push(sum);
        }
        side
    }

    fn gain(&self, rank: usize) -> f64 {
        f64::from(self.pixels[rank].0).clamp(-1.0 / self.p, 0.0)
    }

    /// Calls `visit` with each pixel and its `flip − keep`. `best[c]` is the optimum with `c` flips on this side.
    fn advantages(&self, best: &[f64], mut visit: impl FnMut(usize, f64)) {
        let len = self.pixels.len();
        let mut later = vec![[f64::NEG_INFINITY; 2]; len + 2];
        for count in (1..=len).rev() {
            let replaced = if count < len { best[count] + self.gain(count) } else { f64::NEG_INFINITY };
            later[count] = [later[count + 1][0].max(best[count]), later[count + 1][1].max(replaced)];
        }
        let (mut earlier, mut replacing) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
        for (rank, &(_, pixel)) in self.pixels.iter().enumerate() {
            let (gain, [flipped, replaced]) = (self.gain(rank), later[rank + 1]);
            (earlier, replacing) = (earlier.max(best[rank]), replacing.max(best[rank + 1] - gain));
            visit(pixel as usize, (flipped - gain).max(replacing) - earlier.max(replaced - gain));
        }
    }
}

/// The largest error of some messages, in units of `1/P`. NaN counts as infinite.
pub fn message_error(incoming: &[f32], truth: &[u8], outgoing: &[f32]) -> f64 {
    let p = truth.iter().filter(|&&label| label == FOREGROUND).count() as f64;
    let [a, b] = [FOREGROUND, BACKGROUND].map(|label| Side::new(incoming, truth, label, p.max(1.0)));
    let loss = |n: usize, k: usize| if n + k == 0 { 0.0 } else { (n + k) as f64 / (p + k as f64) };
    let objective = |n: usize, k: usize| loss(n, k) + a.sums[n] + b.sums[k];
    let mut worst = 0f64;
    let mut compare = |pixel: usize, exact: f64| {
        let error = (f64::from(outgoing[pixel]) - exact).abs() * p.max(1.0);
        worst = worst.max(if error.is_nan() { f64::INFINITY } else { error });
    };
    // The best count on either side only falls as the other rises.
    let (mut k, mut n) = (b.pixels.len(), a.pixels.len());
    let by_missed = (0..=a.pixels.len()).map(|n| {
        while k > 1 && -b.gain(k - 1) * (p + k as f64) * (p + k as f64 - 1.0) >= p - n as f64 {
            k -= 1;
        }
        objective(n, k).max(objective(n, 0))
    });
    a.advantages(&by_missed.collect::<Vec<_>>(), |pixel, advantage| compare(pixel, -advantage));
    let by_spurious = (0..=b.pixels.len()).map(|k| {
        while n > 0 && -a.gain(n - 1) >= 1.0 / (p + k as f64) {
            n -= 1;
        }
        objective(n, k)
    });
    b.advantages(&by_spurious.collect::<Vec<_>>(), &mut compare);
    (0..truth.len()).filter(|&pixel| truth[pixel] > FOREGROUND).for_each(|pixel| compare(pixel, 0.0));
    worst
}

/// The largest error of LBC messages, in units of `α`, against plain max-sum over the states of a path.
pub fn lbc_error(incoming: &[f32], length: usize, alpha: f32, outgoing: &[f32]) -> f64 {
    // The states are: all on so far, monotone with some off, and not monotone. Each label leads to the next.
    const NEXT: [[usize; 2]; 3] = [[1, 0], [1, 2], [2, 2]];
    let (alpha, mut worst) = (f64::from(alpha), 0f64);
    for (incoming, outgoing) in incoming.chunks(length).zip(outgoing.chunks(length)) {
        let mut ahead = vec![[0.0, 0.0, alpha]; length];
        for index in (1..length).rev() {
            ahead[index - 1] =
                NEXT.map(|[off, on]| ahead[index][off].max(ahead[index][on] + f64::from(incoming[index])));
        }
        let mut so_far = [0.0, f64::NEG_INFINITY, f64::NEG_INFINITY];
        for ((&message, &found), ahead) in incoming.iter().zip(outgoing).zip(ahead) {
            let best =
                |label: usize| (0..3).map(|state| so_far[state] + ahead[NEXT[state][label]]).fold(f64::MIN, f64::max);
            // `min` turns a NaN into the worst error rather than losing it.
            worst = worst.max(((best(1) - best(0) - f64::from(found)).abs() / alpha).min(1.0));
            let ([on, monotone, broken], gain) = (so_far, f64::from(message));
            so_far = [on + gain, on.max(monotone), broken.max(monotone.max(broken) + gain)];
        }
    }
    worst
}
