//! Bringing the images of a set, or those that a model is given, to the same channels and units.

use std::collections::BTreeMap;

use super::Units;
use super::statistics::{Statistics, Step, size_of};
use crate::data::{Alpha, Image, Rect};
use crate::{Error, Result};

/// What is needed of an image to decide how it is read.
#[derive(Clone, Debug)]
pub(crate) struct ImageSummary {
    statistics: Statistics,
    channels: usize,
    alpha: Alpha,
}

impl ImageSummary {
    pub fn of(image: &Image) -> Self {
        Self { statistics: Statistics::of(image), channels: image.channels(), alpha: image.alpha() }
    }
}

/// What is done to one image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Conversion {
    /// The channels that it is to have, if its alpha band can make up the difference.
    channels: usize,
    /// What its stored numbers are multiplied by, and then divided by, to give its values.
    factor: f64,
    divisor: f32,
}

impl Conversion {
    /// The conversion for a model of some channels and units.
    pub fn to_model(image: &Image, channels: usize, units: &Units) -> Result<Self> {
        // Most images have 8 bits, as their model has. They need not be looked at.
        let is_plain =
            units.depth == Some(image.depth()) && image.depth().is_narrow() && image.stated_white().is_none();
        let factor =
            if is_plain { 1.0 } else { units.factor_for(&Statistics::of(image), "the model was trained on")? };
        Ok(Self::new(channels, factor, units))
    }

    fn new(channels: usize, factor: f64, units: &Units) -> Self {
        Self { channels, factor, divisor: units.depth.map_or(1.0, |depth| depth.divisor()) }
    }

    fn keeps_values(&self, divisor: f32) -> bool {
        (self.factor * f64::from(divisor) / f64::from(self.divisor) - 1.0).abs() < 1e-9
    }

    /// Whether it leaves an image as it is.
    pub fn keeps(&self, image: &ImageSummary) -> bool {
        self.keeps_values(image.statistics.depth.divisor()) && image.channels == self.channels_of(image)
    }

    /// The channels that an image has afterwards.
    pub fn channels_of(&self, image: &ImageSummary) -> usize {
        image.alpha.channels_towards(image.channels, self.channels)
    }

    pub fn apply(&self, image: &Image) -> Image {
        let (image, depth) = (image.with_channels(self.channels), image.depth());
        if self.keeps_values(depth.divisor()) {
            return image;
        }
        let (factor, divisor) = (self.factor, f64::from(self.divisor));
        let mut values = image.window(Rect::whole(image.width(), image.height()));
        values.iter_mut().for_each(|value| *value = (f64::from(depth.number(*value)) * factor / divisor) as f32);
        image.with_values(values)
    }
}

/// Whether two images of one type, which are next to each other in order of brightness, are in different units.
fn are_apart(dark: &Statistics, bright: &Statistics) -> bool {
    let ratio = size_of(bright.range) / size_of(dark.range);
    let ends_at_1 = dark.white() == Some(1.0) && bright.white() != Some(1.0);
    let is_widened = bright.step == Step::Widened && dark.step != Step::Widened;
    (ends_at_1 && bright.step.is_whole() && ratio > 2.0) || ((ends_at_1 || is_widened) && ratio > 16.0)
}

/// The indices of the largest group of images that are evidently in the same units. Of equals, it is the brighter.
fn largest_group(images: &[&Statistics], mut indices: Vec<usize>) -> Vec<usize> {
    if indices.iter().any(|&index| !images[index].is_flat()) {
        indices.retain(|&index| !images[index].is_flat());
    }
    indices.sort_by(|&a, &b| size_of(images[a].range).total_cmp(&size_of(images[b].range)));
    let mut by_depth: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    indices.into_iter().for_each(|index| by_depth.entry(images[index].depth).or_default().push(index));
    let groups = by_depth.values().flat_map(|same| same.chunk_by(|&a, &b| !are_apart(images[a], images[b])));
    groups.max_by_key(|group| group.len()).unwrap_or_default().to_vec()
}

/// The channels of a set. A band that may be alpha counts if every image has it and it holds data in most.
fn common_channels(images: &[&ImageSummary]) -> usize {
    let count = |is_so: fn(Alpha) -> bool| images.iter().filter(|image| is_so(image.alpha)).count();
    let (with_data, without) = (count(|alpha| alpha == Alpha::Kept), count(|alpha| matches!(alpha, Alpha::Dropped(_))));
    let least = |image: &&ImageSummary| image.channels - usize::from(image.alpha == Alpha::Kept);
    let channels = images.iter().map(least).max().unwrap_or(1);
    let all_have_more =
        images.iter().all(|image| image.alpha.channels_towards(image.channels, channels + 1) > channels);
    channels + usize::from(all_have_more && with_data >= without)
}

/// An image of a set.
pub(crate) struct SetImage<'a> {
    pub name: &'a str,
    pub profile: &'a ImageSummary,
    pub is_labelled: bool,
}

/// The units of a set's labelled images, and for each image how it is brought to them, or why it cannot be. None if
/// no image is labelled.
pub(crate) fn common_units(members: &[SetImage<'_>]) -> Option<(Units, Vec<Result<Conversion>>)> {
    let labelled: Vec<usize> = (0..members.len()).filter(|&index| members[index].is_labelled).collect();
    let channels = common_channels(&labelled.iter().map(|&index| members[index].profile).collect::<Vec<_>>());
    let channels_of = |profile: &ImageSummary| profile.alpha.channels_towards(profile.channels, channels);
    let widest = members[*labelled.iter().find(|&&index| channels_of(members[index].profile) == channels)?].name;

    let statistics: Vec<&Statistics> = members.iter().map(|member| &member.profile.statistics).collect();
    let mut group = largest_group(&statistics, labelled);
    let units = Units::of(&group.iter().map(|&index| statistics[index]).collect::<Vec<_>>());
    group.sort_unstable();
    let whose = format!("others, such as {}, have", members[group[0]].name);
    let convert = |(index, &SetImage { name, profile, is_labelled }): (usize, &SetImage<'_>)| {
        let found = channels_of(profile);
        if !(found == channels || (found, channels) == (1, 3) || (!is_labelled && (found, channels) == (3, 1))) {
            return Err(Error::Invalid(format!("{name} has {found} channels but {widest} has {channels}")));
        }
        let factor =
            if group.binary_search(&index).is_ok() { Ok(1.0) } else { units.factor_for(&profile.statistics, &whose) };
        Ok(Conversion::new(channels, factor.map_err(|cause| Error::Invalid(format!("{name} {cause}")))?, &units))
    };
    Some((units, members.iter().enumerate().map(convert).collect()))
}
