//! The cardinality regulariser of Li & Zemel (2014).

use rayon::slice::ParallelSliceMut;

/// A count may be off by this share of the expected one at no cost.
const LEEWAY: f64 = 0.2;

/// A cost of `weight · max(0, |x − expected| − expected/5)²` for `x` pixels that are on.
#[derive(Clone, Copy, Debug)]
pub struct Count {
    /// `x0`.
    pub expected: f64,
    /// `γ`, above 0.
    pub weight: f64,
}

impl Count {
    /// The cost of a count.
    pub fn cost(&self, count: f64) -> f64 {
        self.weight * ((count - self.expected).abs() - LEEWAY * self.expected).max(0.0).powi(2)
    }

    /// What the cost adds to the score of a pixel when this many others are on.
    pub(crate) fn bias(&self, others: f64) -> f64 {
        self.cost(others) - self.cost(others + 1.0)
    }

    /// The count of at most `most` that the regulariser would choose if it had to pay `price` for each.
    pub(crate) fn demand(&self, price: f64, most: usize) -> f64 {
        let free = self.expected * (1.0 - LEEWAY * price.signum()) - price / (2.0 * self.weight);
        let [low, high] = [free.floor(), free.ceil()].map(|count| count.clamp(0.0, most as f64));
        if self.cost(low) + price * low <= self.cost(high) + price * high { low } else { high }
    }

    /// The best labelling of pixels that have only scores, by sorting. Also a bias under which each would choose it.
    pub(crate) fn sort_out(&self, scores: &[f32]) -> (Vec<u8>, f32) {
        let mut order: Vec<u32> = (0..scores.len() as u32).collect();
        order.par_sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
        let score = |rank: usize| order.get(rank).map(|&pixel| scores[pixel as usize]);
        let count = (0..order.len())
            .take_while(|&rank| score(rank).is_some_and(|score| f64::from(score) + self.bias(rank as f64) > 0.0))
            .count();
        let mut labels = vec![0; scores.len()];
        order[..count].iter().for_each(|&pixel| labels[pixel as usize] = 1);
        let (last_on, first_off) =
            (score(count.wrapping_sub(1)).unwrap_or(f32::INFINITY), score(count).unwrap_or(f32::NEG_INFINITY));
        (labels, (self.bias(count as f64) as f32).clamp((-last_on).next_up().min(-first_off), -first_off))
    }
}
