//! The units of a model's training images, and how the numbers of any other image are brought to them.
//!
//! An image has two usual readings: its numbers as they are, or as shares of its white. Types of number say little,
//! since floats may run to 1 or to 255, and 16-bit files often hold 8 or 12 bits. But the readings lie far apart, so the
//! image's own numbers show which one fits. `docs/inputs.md` lists the cases.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::Depth;
use super::statistics::{OVERSHOOT, Statistics, Step, evident_white, size_of};
use crate::data::Image;
use crate::{Error, Result};

/// A frame may be this many times as bright as any training image. Twelve bits are 16 times as bright as eight.
const MAX_BRIGHTNESS: f32 = 8.0;

/// The numbers of the images that a model was trained on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Units {
    /// Their type. None for a model that has recorded only the values which they were turned into.
    pub depth: Option<Depth>,
    pub step: Step,
    /// Without the outer thousandth of each image.
    pub range: [f32; 2],
    /// The greatest distance of any from 0.
    pub peak: f32,
    /// The number that stands for white, if it was stated or is evident.
    pub white: Option<f32>,
}

fn describe(formatter: &mut fmt::Formatter<'_>, depth: Option<Depth>, range: [f32; 2]) -> fmt::Result {
    let kind = depth.map_or(String::new(), |depth| format!("{depth} "));
    let [low, high] = range.map(|end| if end.abs() < 100.0 { (end * 1e4).round() / 1e4 } else { end.round() });
    write!(formatter, "{kind}values from {low} to {high}")
}

impl Display for Units {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        describe(formatter, self.depth, self.range)
    }
}

impl Display for Statistics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        describe(formatter, Some(self.depth), self.extremes)
    }
}

/// The least of 1, 255, 1023, 4095 and so on that about holds a range.
fn usual_white(range: [f32; 2]) -> f32 {
    let whites = (8..=120).step_by(2).map(|bits| (bits as f32).exp2() - 1.0);
    [1.0].into_iter().chain(whites).find(|white| size_of(range) <= OVERSHOOT * white).unwrap_or(1.0)
}

impl Units {
    /// Those of some images of one type. There is at least one.
    pub fn of(images: &[&Statistics]) -> Self {
        let first = images[0];
        let widen = |all: [f32; 2], own: &&Statistics| [all[0].min(own.range[0]), all[1].max(own.range[1])];
        let mut range = images.iter().fold(first.range, widen);
        if range[0] == range[1] {
            range = images.iter().fold(range, |all, own| [all[0].min(own.extremes[0]), all[1].max(own.extremes[1])]);
        }
        let step = images.iter().map(|image| image.step).max().unwrap_or(first.step);
        let white = first.stated_white.or_else(|| evident_white(first.depth, step, range));
        let peak = images.iter().map(|image| size_of(image.extremes)).fold(0.0, f32::max);
        Self { depth: Some(first.depth), step, range, peak, white }
    }

    pub fn of_image(image: &Image) -> Self {
        Self::of(&[&Statistics::of(image)])
    }

    /// The most that can be said of a model's units from the range of its values.
    pub fn guessed([low, high]: [f32; 2]) -> Self {
        // The range is symmetrical about the mean, so its lower end says nothing of whether there were negative values.
        let white = evident_white(Depth::Float, Step::Fraction, [0.0, high.midpoint(low.midpoint(high))]);
        Self { depth: None, step: Step::Fraction, range: [low, high], peak: size_of([low, high]), white }
    }

    /// The number that an image's white becomes when the user states that.
    fn nominal_white(&self) -> f32 {
        self.white.unwrap_or_else(|| usual_white(self.range))
    }

    /// Whether an image that is multiplied by a factor is about as bright as the training images.
    fn is_close(&self, image: &Statistics, factor: f64) -> bool {
        let (size, factor) = (size_of(self.range), factor as f32);
        size_of(image.range) * factor
            <= OVERSHOOT * size.max(self.white.filter(|&white| white < 4.0 * size).unwrap_or(0.0))
            && size_of(image.extremes) * factor >= size / 4.0
            && self.has_room_for(image, factor)
    }

    /// Whether its numbers are then not far more spread out, as those of 8 bits would be against a sliver of 16.
    fn has_room_for(&self, image: &Statistics, factor: f32) -> bool {
        (image.range[1] - image.range[0]) * factor <= MAX_BRIGHTNESS * (self.range[1] - self.range[0])
    }

    /// Whether it could then be a dark or bright frame of theirs.
    fn is_possible(&self, image: &Statistics, factor: f64) -> bool {
        // Eight bits that have been saved in another type still end at 255.
        let fills_a_byte = self.step.is_whole() && (200.0..=255.0).contains(&self.peak);
        let limit = match self.depth.filter(|depth| depth.is_narrow()).and_then(Depth::max) {
            Some(max) => max * if image.step.is_whole() { OVERSHOOT } else { 2.0 },
            None if fills_a_byte => 3.0 * 255.0,
            None => (MAX_BRIGHTNESS * self.peak).max(OVERSHOOT * self.white.unwrap_or(0.0)),
        };
        size_of(image.range) * factor as f32 <= limit
    }

    /// Whether anything but its brightness shows that an image's numbers are not in these units.
    fn is_foreign(&self, image: &Statistics) -> bool {
        let ([low, high], [own_low, own_high]) = (self.range, image.range);
        let is_same_type = self.depth == Some(image.depth);
        // Eight bits in a wider type would be black beside the numbers of a model that uses much of sixteen.
        let looks_like_a_byte = image.white() == Some(255.0) && !image.is_noise && !image.depth.is_narrow();
        if self.depth.is_none() {
            return looks_like_a_byte && self.white == Some(1.0) && high > 0.125;
        }
        let is_too_narrow =
            image.depth.max().is_some_and(|max| max < high / if image.depth.is_narrow() { 2.0 } else { OVERSHOOT });
        // A camera's dark frame still has whole numbers.
        let is_rescaled = looks_like_a_byte && self.step.is_whole() && !image.step.is_whole() && high > 4.0 * 255.0;
        let is_standardised =
            (!is_same_type || self.step.is_whole()) && !image.step.is_whole() && own_low < -0.25 && own_high < 16.0;
        let is_negative = (own_low < -own_high / 4.0 || is_standardised) && low > -high / 8.0 && !image.is_noise;
        let has_other_white = match (image.white(), self.white) {
            (Some(own), Some(white)) if own > white => true,
            (_, None) if image.step == Step::Widened && !image.is_flat() => true,
            (Some(1.0), _) => high >= 16.0 && !(image.is_noise && is_same_type),
            (_, Some(white)) => looks_like_a_byte && white > 255.0 && (self.step == Step::Widened || !is_same_type),
            _ => false,
        };
        is_too_narrow || is_rescaled || is_negative || has_other_white
    }

    /// The factors that would be right if the training images use only a small part of their type, as many cameras'
    /// do, and an image uses the same part of another.
    fn factors_for_a_part(&self, image: &Statistics) -> Vec<f64> {
        let whites = [self.white, self.depth.and_then(Depth::max)].into_iter().flatten();
        let whites = whites.filter(|&white| size_of(self.range) <= white / 4.0);
        let could_be_divided = image.step == Step::Divided || !(image.step.is_whole() || self.step.is_whole());
        let own = [image.depth.max(), could_be_divided.then_some(1.0), image.step.is_whole().then_some(65_535.0)];
        whites.flat_map(|white| own.into_iter().flatten().map(move |own| f64::from(white) / f64::from(own))).collect()
    }

    /// What an image's numbers must be multiplied by to be in these units. `whose` names the units in an error.
    pub fn factor_for(&self, image: &Statistics, whose: &str) -> Result<f64> {
        let share_of = |own: f32| f64::from(self.nominal_white()) / f64::from(own);
        if let Some(own) = image.stated_white {
            return Ok(share_of(own));
        }
        let is_same_type = self.depth == Some(image.depth);
        if is_same_type && image.depth.is_narrow() {
            return Ok(1.0);
        }
        // Values above 1 were not divided by any white.
        let unchanged = if self.depth.is_some() || self.white != Some(1.0) {
            1.0
        } else {
            f64::from(image.depth.divisor()).recip()
        };
        let may_be_unchanged = !self.is_foreign(image) && self.is_possible(image, unchanged);
        // One camera's frames may differ a hundredfold, and a frame that shows nothing gives no reason for a change.
        let is_trusted = (is_same_type && image.depth != Depth::Float) || image.is_noise;
        if may_be_unchanged && (is_trusted || self.is_close(image, unchanged)) {
            return Ok(unchanged);
        }
        let share = image.white().filter(|_| self.white.is_some()).map(share_of);
        let same_numbers = self.depth.is_none().then_some(1.0);
        let mut others = share.into_iter().chain(same_numbers).chain(self.factors_for_a_part(image));
        let is_dark_or_bright = |&share: &f64| self.is_possible(image, share) && self.has_room_for(image, share as f32);
        let factor = others
            .find(|&factor| self.is_close(image, factor))
            .or(may_be_unchanged.then_some(unchanged))
            .or(share.filter(is_dark_or_bright))
            .or(image.is_flat().then(|| share_of(usual_white(image.range))));
        factor.ok_or_else(|| {
            let (white, own) = (self.nominal_white(), image.white().unwrap_or_else(|| usual_white(image.extremes)));
            Error::Invalid(format!(
                "has {image}, but {whose} {self}; name the number here that stands for their {white}, as in \
                 `white={own}`"
            ))
        })
    }
}
