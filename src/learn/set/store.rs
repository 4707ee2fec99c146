//! The training set as the learner sees it: a summary of every example, and a few of them in memory.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex, PoisonError};

use super::lru_cache::LruCache;
use super::summary::pieces_of;
use super::{Loaded, Piece, Summary, counts_of};
use crate::data::{
    Annotation, BACKGROUND, ClassCounts, Classes, Conversion, Example, Examples, Image, ImageSummary, MAX_SCORES, Mask,
    Pyramid, Rect, Runs, SetImage, Units, VOID, common_units,
};
use crate::learn::weak::WeakLabel;
use crate::learn::{Loss, Settings};
use crate::model::Scale;
use crate::parallel::{lock, stream, try_map};
use crate::unary::{Moments, Probe, Probes};
use crate::{Result, ensure, profile};

/// The images that are drawn from at one time hold at most this many values, but are at least `MIN_IN_MEMORY`.
const MAX_VALUES_IN_MEMORY: usize = 110_000_000;
pub const MIN_IN_MEMORY: usize = 2;
/// The images or pieces that are worked on at one time have at most this many pixels, or are one.
pub const PIXELS_AT_ONCE: usize = 5_000_000;

/// Several classes are told apart by finer shades than one is from its background, so their colours are varied less.
const TINT_SHARE_OF_CLASSES: f64 = 0.3;

pub struct Store<'a> {
    load: Box<dyn Fn(usize) -> Result<Example> + Sync + 'a>,
    scale: Scale,
    loss: Loss,
    pub fullness: f64,
    pub summaries: Vec<Summary>,
    /// Those of the labelled examples.
    pub classes: Classes,
    /// Those of the labelled images, if there are any.
    pub units: Option<Units>,
    conversions: Vec<Conversion>,
    /// The positive examples that have been found.
    positives: HashMap<usize, Runs>,
    /// The rectangles of each example whose labels are kept for the test.
    withheld: HashMap<usize, Vec<Rect>>,
    /// What gives each example its extra planes, if it has any.
    probes: Option<Probes>,
    recent: Mutex<LruCache<Arc<Loaded>>>,
}

impl<'a> Store<'a> {
    /// Reads every example once. `progress` hears the share that is done.
    pub fn new(
        examples: &'a (impl Examples + ?Sized),
        settings: &Settings,
        progress: &dyn Fn(f64) -> Result<()>,
    ) -> Result<Self> {
        let mut store = Self {
            load: Box::new(|index| examples.load(index)),
            scale: settings.scale,
            loss: settings.loss,
            fullness: settings.fullness,
            positives: HashMap::new(),
            withheld: HashMap::new(),
            units: None,
            conversions: Vec::new(),
            summaries: Vec::new(),
            classes: Classes::default(),
            probes: None,
            recent: Mutex::new(LruCache::new(MAX_VALUES_IN_MEMORY, MIN_IN_MEMORY)),
        };
        let (indices, mut profiles): (Vec<_>, _) = ((0..examples.count()).collect(), Vec::new());
        let read = |&index: &usize| {
            let example = (store.load)(index)?;
            Ok((ImageSummary::of(example.image()), store.summarise(index, example)))
        };
        let mut summaries = Vec::new();
        stream(&indices, read, |_, (profile, summary)| {
            profiles.push(profile);
            summaries.push(summary);
            progress(summaries.len() as f64 / indices.len() as f64)
        })?;
        let mut labelled = summaries.iter().filter(|summary| summary.loss.is_some());
        store.classes =
            labelled.find(|summary| summary.classes.is_named()).map(|own| own.classes.clone()).unwrap_or_default();
        store.summaries = summaries;
        store.convert(&profiles)?;
        Ok(store)
    }

    /// Brings all examples to the same channels and units, and summarises anew those that this changes.
    fn convert(&mut self, profiles: &[ImageSummary]) -> Result<()> {
        let members = self.summaries.iter().zip(profiles);
        let members: Vec<_> = members
            .map(|(summary, profile)| SetImage { name: &summary.name, profile, is_labelled: summary.loss.is_some() })
            .collect();
        let Some((units, conversions)) = common_units(&members) else { return Ok(()) };
        (self.units, self.conversions) = (Some(units), conversions.into_iter().collect::<Result<_>>()?);
        let changed: Vec<usize> =
            (0..profiles.len()).filter(|&index| !self.conversions[index].keeps(&profiles[index])).collect();
        self.summarise_anew(&changed)
    }

    /// An example at its own size, in the set's channels and units.
    pub fn example(&self, index: usize) -> Result<Example> {
        let example = (self.load)(index)?;
        let (classes, (name, image, mask, annotation)) = (example.classes().clone(), example.into_parts());
        Ok(Example::from_parts(name, self.conversions[index].apply(&image), mask, annotation).with_classes(classes))
    }

    /// An example at the model's scale, with its first labels.
    fn prepare(
        &self,
        image: Image,
        known: Mask,
        annotation: Annotation,
        loss: Option<Loss>,
    ) -> (Image, WeakLabel, Mask) {
        let frame = self.scale.apply(image.frame());
        // A gap is no part of a trimap's band.
        let known = known.with_gaps_as(BACKGROUND, image.gaps().filter(|_| loss == Some(Loss::Lbc)));
        let ((latent, mask), image) =
            (WeakLabel::new(known, annotation, frame, loss, self.fullness), image.resized(frame));
        let mask = mask.with_gaps_as(VOID, image.gaps());
        (image, latent, mask)
    }

    fn summarise(&self, index: usize, example: Example) -> Summary {
        let _stage = profile::stage("reading examples");
        let (has_full_mask, classes) = (example.has_full_mask(), example.classes().clone());
        let (name, image, mask, annotation) = example.into_parts();
        let (loss, is_trimap) = (self.loss.for_classes(&annotation, &classes), annotation == Annotation::Trimap);
        let labels =
            BuildHasherDefault::<DefaultHasher>::new().hash_one((mask.labels(), format!("{annotation:?} {classes:?}")));
        let fingerprints = [image.fingerprint(), labels];
        let range = image.range();
        let (image, latent, mask) = self.prepare(image, mask, annotation, loss);
        let ((whole, blocks), is_latent) = (pieces_of(index, &mask), !matches!(latent, WeakLabel::None));
        let (moments, has_outlines) = (Moments::of(&image), 4 * whole.counts.known() >= image.pixels_with_data());
        Summary {
            name,
            moments,
            classes,
            loss,
            fingerprints,
            range,
            is_trimap,
            has_full_mask,
            has_outlines,
            is_latent,
            whole,
            blocks,
        }
    }

    /// The most pixels whose scores may be held together, if that is less than some limit.
    pub fn scored_pixels(&self, limit: usize) -> usize {
        limit.min(MAX_SCORES / 2 / self.classes.planes())
    }

    /// How many of these examples, from the first, may be in memory together.
    pub fn room_for(&self, examples: impl Iterator<Item = usize>) -> usize {
        let mut values = 0;
        let fits = |&(count, example): &(usize, usize)| {
            values += self.summaries[example].values()
                + self.probes.as_ref().map_or(0, |probes| probes.extra_values(example));
            count < MIN_IN_MEMORY || values <= MAX_VALUES_IN_MEMORY
        };
        examples.enumerate().take_while(fits).count()
    }

    /// An example, from memory if it was used lately.
    pub fn get(&self, index: usize) -> Result<Arc<Loaded>> {
        let recent = || lock(&self.recent);
        let found = recent().get(index);
        let loaded = found.map_or_else(|| self.reload(index), Ok)?;
        recent().put(index, loaded.clone(), self.summaries[index].values() + loaded.pyramid.extra_values());
        Ok(loaded)
    }

    fn reload(&self, index: usize) -> Result<Arc<Loaded>> {
        let _stage = profile::stage("reading examples");
        let (name, image, mask, annotation) = self.example(index)?.into_parts();
        let summary = &self.summaries[index];
        let (image, latent, mut mask) = self.prepare(image, mask, annotation, summary.loss);
        if let Some(runs) = self.positives.get(&index) {
            mask = Mask::from_runs(summary.whole.rect.width, runs);
        }
        mask = mask.voided(self.withheld.get(&index).map_or(&[], Vec::as_slice));
        let (pyramid, descriptor) = match &self.probes {
            Some(probes) => probes.extend(index, Pyramid::new(&image)).map(|(pyramid, own)| (pyramid, Some(own)))?,
            None => (Pyramid::new(&image), None),
        };
        let tint_share = if self.classes.planes() > 1 { TINT_SHARE_OF_CLASSES } else { 1.0 };
        let loaded = Loaded { pyramid, mask, latent, black: summary.black(), tint_share, descriptor };
        let is_same = |block: &Piece| block.counts == ClassCounts::of(loaded.mask.window(block.rect));
        let is_unchanged =
            (image.frame(), loaded.pyramid.channels()) == (summary.whole.rect, summary.moments.channels());
        ensure!(is_unchanged && summary.blocks.iter().all(is_same), "{name} changed during training");
        Ok(Arc::new(loaded))
    }

    /// Makes the labels of some pieces void, also in any copies of their images.
    pub fn withhold(&mut self, pieces: &[Piece]) {
        let mut of_image: HashMap<u64, Vec<Rect>> = HashMap::new();
        for piece in pieces {
            of_image.entry(self.summaries[piece.example].fingerprints[0]).or_default().push(piece.rect);
        }
        for (example, summary) in self.summaries.iter_mut().enumerate() {
            let Some(rects) = of_image.get(&summary.fingerprints[0]).filter(|_| summary.has_full_mask) else {
                continue;
            };
            for block in
                summary.blocks.iter_mut().filter(|block| rects.iter().any(|rect| rect.within(block.rect) == block.rect))
            {
                block.counts = ClassCounts::default();
            }
            summary.whole.counts = counts_of(&summary.blocks);
            self.withheld.insert(example, rects.clone());
        }
        self.forget_loaded();
    }

    /// Gives back the labels that have been withheld.
    pub fn release(&mut self) -> Result<()> {
        let examples: Vec<usize> = std::mem::take(&mut self.withheld).into_keys().collect();
        self.summarise_anew(&examples)?;
        self.forget_loaded();
        Ok(())
    }

    fn summarise_anew(&mut self, examples: &[usize]) -> Result<()> {
        let summaries = try_map(examples, |&index| Ok(self.summarise(index, self.example(index)?)))?;
        examples.iter().zip(summaries).for_each(|(&index, summary)| self.summaries[index] = summary);
        Ok(())
    }

    fn forget_loaded(&mut self) {
        self.recent = Mutex::new(LruCache::new(MAX_VALUES_IN_MEMORY, MIN_IN_MEMORY));
    }

    /// The image of an example, at the model's scale.
    pub fn image(&self, example: usize) -> Result<Image> {
        Ok(self.example(example)?.image().resized(self.summaries[example].whole.rect))
    }

    pub fn set_probes(&mut self, probes: Probes) {
        self.probes = Some(probes);
        self.forget_loaded();
    }

    /// The probe for new images, if the set has pretrained features.
    pub fn probe(&self) -> Option<Probe> {
        self.probes.as_ref().map(Probes::for_new_images)
    }

    /// The examples without labels, less any that is a copy of another example.
    pub fn unlabelled(&self) -> Vec<usize> {
        let labelled = self.summaries.iter().filter(|summary| summary.loss.is_some());
        let mut seen: HashSet<u64> = labelled.map(|summary| summary.fingerprints[0]).collect();
        (0..self.summaries.len()).filter(|&example| seen.insert(self.summaries[example].fingerprints[0])).collect()
    }

    /// Some examples, in groups that may be worked on at one time.
    pub fn groups<'e>(&self, mut examples: &'e [usize]) -> Vec<&'e [usize]> {
        let mut groups = Vec::new();
        while !examples.is_empty() {
            let totals = examples.iter().scan(0, |total, &example| {
                *total += self.summaries[example].whole.rect.area();
                Some(*total)
            });
            let count = totals.take_while(|&total| total <= PIXELS_AT_ONCE).count().max(1);
            groups.extend(examples.split_off(..count));
        }
        groups
    }

    /// Makes something small of each of some examples.
    pub fn map<T: Send>(&self, examples: &[usize], make: impl Fn(&Loaded) -> Result<T> + Sync) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for group in self.groups(examples) {
            all.extend(try_map(group, |&example| make(&*self.get(example)?))?);
        }
        Ok(all)
    }

    /// Replaces the labels that some examples are trained on, where `label` gives new ones.
    pub fn relabel(
        &mut self,
        examples: &[usize],
        label: impl Fn(usize, &Loaded) -> Result<Option<Mask>> + Sync,
    ) -> Result<()> {
        for group in self.groups(examples) {
            let relabelled = |example: usize| {
                let loaded = self.get(example)?;
                Ok(label(example, &loaded)?.map(|mask| mask.with_gaps_as(VOID, loaded.pyramid.gaps())))
            };
            for (&example, mask) in group.iter().zip(try_map(group, |&example| relabelled(example))?) {
                mask.into_iter().for_each(|mask| self.set_labels(example, mask));
            }
        }
        Ok(())
    }

    /// The labels that have been replaced, by their example.
    pub fn positives(&self) -> &HashMap<usize, Runs> {
        &self.positives
    }

    /// Goes back to the positive examples of an earlier time.
    pub fn restore_positives(&mut self, earlier: &HashMap<usize, Runs>) -> Result<()> {
        let newer: Vec<usize> =
            self.positives.keys().copied().filter(|example| !earlier.contains_key(example)).collect();
        self.positives.clear();
        self.summarise_anew(&newer)?;
        self.forget_loaded();
        earlier.iter().for_each(|(&example, runs)| self.set_runs(example, runs));
        Ok(())
    }

    pub fn set_runs(&mut self, example: usize, runs: &Runs) {
        self.set_labels(example, Mask::from_runs(self.summaries[example].whole.rect.width, runs));
    }

    fn set_labels(&mut self, example: usize, mask: Mask) {
        let summary = &mut self.summaries[example];
        (summary.whole, summary.blocks) = pieces_of(example, &mask);
        self.positives.insert(example, mask.runs());
        let recent = self.recent.get_mut().unwrap_or_else(PoisonError::into_inner);
        if let Some(loaded) = recent.get(example) {
            let values = summary.values() + loaded.pyramid.extra_values();
            recent.put(example, Arc::new(Loaded { mask, ..Loaded::clone(&loaded) }), values);
        }
    }

    /// Loads the first of the examples that these pieces need, all at once rather than by each piece for itself.
    pub fn prefetch(&self, pieces: &[Piece]) -> Result<()> {
        let mut examples: Vec<usize> = pieces.iter().map(|piece| piece.example).collect();
        examples.sort_unstable();
        examples.dedup();
        examples.truncate(self.room_for(examples.iter().copied()));
        try_map(examples, |example| self.get(example).map(drop)).map(drop)
    }
}
