//! What the numbers of an image show of their units.

use serde::{Deserialize, Serialize};

use super::Depth;
use crate::data::{Image, VOID};

/// About this many values are looked at, in whole rows that are spread over the image.
const SAMPLE: usize = 1 << 17;
const MIN_ROWS: usize = 32;
/// Resampling and corrections take a few values this far beyond white.
pub(crate) const OVERSHOOT: f32 = 1.25;

/// The steps that an image's numbers come in, from the coarsest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Step {
    /// Multiples of 256 or 257, as 8 bits are once they have been widened to 16.
    Widened,
    Whole,
    /// Multiples of 1/65535, as whole numbers of 8 or 16 bits are once they have been divided by their white.
    Divided,
    Fraction,
}

impl Step {
    fn of(numbers: &[f32]) -> Self {
        let are_multiples = |step: f32| numbers.iter().all(|number| number % step == 0.0);
        let is_divided = |&number: &f32| {
            let steps = f64::from(number) * 65_535.0;
            (steps - steps.round()).abs() < 0.02
        };
        if !are_multiples(1.0) {
            return if numbers.iter().all(is_divided) { Self::Divided } else { Self::Fraction };
        }
        let is_16_bit = numbers.iter().any(|&number| number > 0.0) && numbers.iter().all(|&number| number < 65_536.0);
        if is_16_bit && (are_multiples(257.0) || are_multiples(256.0)) { Self::Widened } else { Self::Whole }
    }

    pub fn is_whole(self) -> bool {
        self <= Self::Whole
    }
}

/// The numbers of an image as its file stores them, without its gaps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Statistics {
    pub depth: Depth,
    pub step: Step,
    /// The least and the greatest number.
    pub extremes: [f32; 2],
    /// The same without the outer thousandth at each end, where hot pixels lie.
    pub range: [f32; 2],
    /// Whether neighbours differ about as much as any two pixels do, as in a frame that shows nothing.
    pub is_noise: bool,
    /// The number that stands for white, if the user has said so.
    pub stated_white: Option<f32>,
}

/// The greater distance of a range's ends from 0.
pub(crate) fn size_of([low, high]: [f32; 2]) -> f32 {
    high.max(-low)
}

/// The number that stands for white among numbers of some type, step and range, where that is evident.
pub(crate) fn evident_white(depth: Depth, step: Step, [low, high]: [f32; 2]) -> Option<f32> {
    let reaches = |&white: &f32| high > white / 4.0 && high <= OVERSHOOT * white;
    match depth {
        Depth::Unsigned(..16) => depth.max(),
        _ if low < -high / 4.0 => None,
        _ if step == Step::Widened => Some(65_535.0),
        _ if !step.is_whole() && high < 16.0 => (high <= OVERSHOOT).then_some(1.0),
        _ if high <= OVERSHOOT * 255.0 => Some(255.0),
        _ => depth.max().into_iter().chain([65_535.0]).find(reaches),
    }
}

impl Statistics {
    pub fn of(image: &Image) -> Self {
        let (depth, width, channels) = (image.depth(), image.width(), image.channels());
        let rows = (SAMPLE / (width * channels)).max(MIN_ROWS);
        let (mut numbers, mut row) = (Vec::new(), Vec::new());
        for y in image.frame().rows().step_by(image.height().div_ceil(rows)) {
            row.clear();
            image.append_row(y, 0..width, &mut row);
            let has_data = |x: usize| image.gaps().is_none_or(|gaps| gaps.labels()[y * width + x] != VOID);
            let pixels = row.chunks(channels).enumerate().filter(|&(x, _)| has_data(x));
            numbers.extend(pixels.flat_map(|(_, pixel)| pixel).map(|&value| depth.number(value)));
        }
        if numbers.is_empty() {
            numbers.resize(channels, 0.0);
        }
        let (step, is_noise) = (Step::of(&numbers), is_noise(&numbers, channels));
        let mut at = |share: f64| {
            let rank = (share * (numbers.len() - 1) as f64).round() as usize;
            *numbers.select_nth_unstable_by(rank, f32::total_cmp).1
        };
        let [extremes, range] = [0.0, 0.001].map(|share| [at(share), at(1.0 - share)]);
        Self { depth, step, extremes, range, is_noise, stated_white: image.stated_white() }
    }

    pub fn is_flat(&self) -> bool {
        self.extremes[0] == self.extremes[1]
    }

    /// The number that stands for white, if it is stated or evident.
    pub fn white(&self) -> Option<f32> {
        // Where a thousandth of a dark image is all that shows, its units must not be judged by the rest.
        let range = if self.range[0] == self.range[1] { self.extremes } else { self.range };
        self.stated_white.or_else(|| evident_white(self.depth, self.step, range))
    }
}

/// In noise the mean squared difference between neighbours is twice the variance. In a picture it is far less.
fn is_noise(numbers: &[f32], channels: usize) -> bool {
    let squared_steps = |lag: usize| {
        let steps = numbers.iter().zip(&numbers[lag * channels..]).map(|(a, b)| f64::from(a - b).powi(2));
        steps.sum::<f64>() / (numbers.len() - lag * channels).max(1) as f64
    };
    // No row is likely to be this long, so these pixels are unrelated.
    let far = (numbers.len() / channels) as f64 * 0.382;
    squared_steps(1) >= 0.8 * squared_steps(far as usize)
}
