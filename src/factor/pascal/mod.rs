//! The PASCAL factor of Tarlow & Zemel (2012), exactly and in linear time. `docs/mathematics.md` derives it.
//!
//! A histogram of the pixels' costs bounds where the optimum can lie. Only the pixels in that *window* are sorted and
//! scanned, and all others are answered by one rule for each bucket.
//!
//! The functions here are the CPU twins of the shaders of the same names. Both work in 64-bit fixed point, in units of
//! `1/P` for `P` true foreground pixels, so that sums are exact and do not depend on their order.

pub(crate) mod fixed;
pub(crate) mod pixels;
pub(crate) mod prune;
pub(crate) mod window;

use rayon::prelude::*;

use self::fixed::SLOTS;
use self::pixels::Pixels;
use self::prune::Layout;
use self::window::{Items, Rule, Terms};
use super::primitives::sort_pairs;
use crate::data::LabelCounts;
use crate::{Result, ensure};

/// The most variables that the factor takes. Up to here, rounding stays below `0.001/P` and values below `2^63`.
pub const MAX_VARIABLES: usize = 134_000_000;

/// Names the first incoming message that is NaN.
pub(crate) fn refuse_nan(incoming: &[f32]) -> Result<()> {
    let has_nan = |run: &[f32]| run.iter().fold(false, |found, message| found | message.is_nan());
    let first = || incoming.iter().take_while(|message| !message.is_nan()).count();
    ensure!(!incoming.par_chunks(1 << 16).any(has_nan), "incoming message {} is NaN", first());
    Ok(())
}

/// The factor `scale · (1 − IoU)`, solved for some incoming messages.
pub(crate) struct Solution<'a> {
    pixels: Pixels<'a>,
    pub layout: Layout,
    /// The key and index of each pixel in the window, in order.
    pub window: Vec<(u32, u32)>,
    pub items: Items,
    pub terms: Terms,
}

impl<'a> Solution<'a> {
    pub fn new(incoming: &'a [f32], truth: &'a [u8], counts: LabelCounts, scale: f32) -> Self {
        let pixels = Pixels::new(incoming, truth, counts, scale);
        let layout = Layout::new(pixels.pascal_histogram(), counts);
        let kept = layout.runs().into_iter().filter(|run| !layout.kept(run.start).is_empty());
        let mut window = pixels.pascal_compact(
            &kept.map(|run| pixels.first_key(run.start)..pixels.first_key(run.end)).collect::<Vec<_>>(),
        );
        sort_pairs(&mut window);
        let items = Items::new(&layout, &window, counts);
        let terms = items.pascal_terms(&items.pascal_profile(counts));
        Self { pixels, layout, window, items, terms }
    }

    /// Whether some incoming message was NaN, which leaves the answers meaningless.
    pub fn saw_nan(&self) -> bool {
        self.layout.histogram.saw_nan
    }

    /// Writes the outgoing `m(1) − m(0)` of each pixel.
    pub fn messages(&self, outgoing: &mut [f32]) {
        let unit = self.pixels.scale / self.pixels.counts.foreground.max(1) as f32;
        self.answer(
            outgoing,
            #[inline(always)]
            move |rule, cost, label| rule.message(cost, label, unit),
        );
    }

    /// Writes a labelling that maximises the factor plus the incoming messages.
    pub fn labels(&self, labels: &mut [u8]) {
        self.answer(labels, Rule::label);
    }

    fn answer<T: Copy + Send>(&self, answers: &mut [T], answer: impl Fn(Rule, f32, u8) -> T + Copy + Sync) {
        let dropped =
            self.layout.runs().into_iter().map(|run| run.start).filter(|&slot| self.layout.kept(slot).is_empty());
        let mut rules: Vec<_> =
            dropped.map(|slot| (self.pixels.first_key(slot), self.terms.rule(self.layout.first_item(slot)))).collect();
        // Any rule answers void pixels, but there must be one.
        rules.resize(rules.len().max(1), Default::default());

        self.pixels.message_differences(&rules, answers, answer);
        for slot in 0..2 * SLOTS {
            for (item, &(key, pixel)) in (self.layout.first_item(slot)..).zip(&self.window[self.layout.kept(slot)]) {
                answers[pixel as usize] =
                    answer(self.terms.rule(item), self.pixels.rough_cost(key), u8::from(slot < SLOTS));
            }
        }
    }
}
