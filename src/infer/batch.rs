//! Segmenting many files. While a backend works on some, the next are decoded and the last are written.

use std::iter::{from_fn, once, repeat_n};
use std::ops::{Deref, Range};

use rayon::prelude::*;

use super::predict::Request;
use super::prediction::Segmented;
use super::{Prediction, Predictor};
use crate::data::{Image, Pyramid};
use crate::io::Entry;
use crate::parallel::few_at_once;
use crate::{Backend, Error, Result, profile};

/// The files of a *wave* are decoded together. It has this many values for each thread, up to a limit.
const WAVE_VALUES_PER_THREAD: usize = 12 << 20;
const MAX_WAVE_VALUES: usize = 100 << 20;
const MAX_WAVE_FILES: usize = 256;
/// Images are scored and cut together in a canvas of up to this many pixels.
const MAX_CANVAS_PIXELS: usize = 1 << 21;

/// What [`Predictor::predict_files`] does with each file.
pub struct Outputs<'a, T> {
    /// Whether it needs the scores of a [`Prediction`]. If not, they are left empty, which spares a GPU sending them.
    pub wants_scores: bool,
    /// Uses a prediction, on any thread.
    pub save: &'a (dyn Fn(&Entry, &Image, Prediction) -> Result<T> + Sync),
    /// Hears what came of each file, in order. After a GPU's failure, the files that are left are not done.
    pub report: &'a mut dyn FnMut(Result<T>),
}

/// A file, and what has become of it so far.
type Item<'a, T> = (&'a Entry, Result<(Image, T)>);

/// Splits files into waves by their sizes, which are read as they are needed. Three waves are in memory at a time, so a
/// large image has empty ones beside it. Each pixel will have `scores` more values.
fn waves(entries: &[Entry], most_files: usize, scores: usize) -> impl Iterator<Item = Range<usize>> {
    let room = (rayon::current_num_threads() * WAVE_VALUES_PER_THREAD).min(MAX_WAVE_VALUES);
    let mut sizes = entries
        .iter()
        .map(move |entry| entry.size().map_or(0, |size| size.values() + scores * size.pixels))
        .enumerate()
        .peekable();
    let next = move || {
        let (first, mut total) = sizes.next()?;
        let mut end = first + 1;
        while let Some((_, size)) = sizes.next_if(|(_, size)| end - first < most_files && total + size <= room) {
            total += size;
            end += 1;
        }
        let spacing = if total > MAX_WAVE_VALUES { 2 } else { 0 };
        Some(repeat_n(first..first, spacing).chain(once(first..end)).chain(repeat_n(end..end, spacing)))
    };
    from_fn(next).flatten().skip_while(Range::is_empty)
}

/// An error that names the file which it stopped.
fn naming(entry: &Entry, error: Error) -> Error {
    match error {
        Error::Gpu(cause) => Error::Gpu(format!("{cause}; {entry} and those after it were not done")),
        cause => entry.error(cause),
    }
}

fn is_fatal<T>(result: &Result<T>) -> bool {
    matches!(result, Err(Error::Gpu(_)))
}

impl<B: Backend, H: Deref<Target = B> + Sync> Predictor<B, H> {
    /// Segments image files, each as [`Predictor::predict`] would. `progress` hears the share that is done.
    pub fn predict_files<T: Send>(&self, entries: &[Entry], outputs: Outputs<'_, T>, progress: &dyn Fn(f64)) {
        let Outputs { wants_scores, save, report } = outputs;
        let load = |wave: Range<usize>| -> Vec<_> {
            entries[wave].par_iter().with_max_len(1).map(|entry| (entry, self.load(entry, &|_| {}))).collect()
        };
        let finish = |(entry, item): Item<'_, Segmented>| {
            let (image, segmented) = item?;
            let _stage = profile::stage("writing");
            save(entry, &image, segmented.into_prediction(&image, self.model.classes()))
        };
        // A file is preprocessed as it is loaded. Where that is slow, it takes much memory too.
        let share = self.preprocessor.share_of_time();
        let scores = if wants_scores { self.model.classes().planes() } else { 0 };
        let mut waves = waves(entries, if share > 0.0 { few_at_once() } else { MAX_WAVE_FILES }, scores);
        // Preprocessing one large image may take long enough to be shown.
        let (mut loaded, start) = match (entries, waves.next().unwrap_or_default()) {
            ([entry], _) if share > 0.0 => (vec![(entry, self.load(entry, &|done| progress(share * done)))], share),
            (_, wave) => (load(wave), 0.0),
        };
        let (mut segmented, mut done) = (Vec::new(), 0);
        while done < entries.len() || !segmented.is_empty() {
            let (current, unsaved) = (std::mem::take(&mut loaded), std::mem::take(&mut segmented));
            let (count, next, mut saved) = (current.len(), waves.next().unwrap_or_default(), Vec::new());
            let advance = |share: f64| {
                progress(start + (1.0 - start) * (done as f64 + share * count as f64) / entries.len() as f64)
            };
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| loaded = load(next));
                scope.spawn(|_| saved = unsaved.into_par_iter().with_max_len(1).map(finish).collect());
                segmented = self.segment_wave(current, wants_scores, &advance);
            });
            saved.into_iter().for_each(&mut *report);
            done += count;
            if segmented.iter().any(|(_, item)| is_fatal(item)) {
                return segmented.into_iter().map(finish).for_each(report);
            }
        }
    }

    fn load(&self, entry: &Entry, progress: &dyn Fn(f64)) -> Result<(Image, Pyramid)> {
        let image = self.convert(&entry.open()?).map_err(|error| naming(entry, error))?;
        let pyramid = self.pyramid_of_converted(&image, progress).map_err(|error| naming(entry, error))?;
        Ok((image, pyramid))
    }

    /// The items of a wave, up to the first that the GPU fails on.
    fn segment_wave<'e>(
        &self,
        wave: Vec<Item<'e, Pyramid>>,
        wants_scores: bool,
        progress: &dyn Fn(f64),
    ) -> Vec<Item<'e, Segmented>> {
        let (count, mut wave, mut all) = (wave.len(), wave.into_iter(), Vec::new());
        while wave.len() > 0 && !all.last().is_some_and(|(_, item): &Item<'_, _>| is_fatal(item)) {
            let pyramids = wave.as_slice().iter().map_while(|(_, item)| item.as_ref().ok().map(|(_, pyramid)| pyramid));
            let pyramids = self.first_together(pyramids);
            let (before, together) = (all.len(), pyramids.len());
            let advance = |share: f64| progress((before as f64 + share * together as f64) / count as f64);
            let mut results = self.segment(&pyramids, Request { side: None, wants_scores }, &advance).into_iter();
            // A file that could not be read is a group of its own, with no result.
            for (entry, item) in wave.by_ref().take(results.len().max(1)) {
                let mut result = || results.next().expect("one for each image").map_err(|error| naming(entry, error));
                all.push((entry, item.and_then(|(image, _)| Ok((image, result()?)))));
            }
        }
        all
    }

    /// As many of the first images as suit one canvas, and at least the first.
    fn first_together<'p>(&self, pyramids: impl Iterator<Item = &'p Pyramid>) -> Vec<&'p Pyramid> {
        let (mut together, mut width, mut height) = (Vec::new(), 0, 0);
        // On the CPU, that is about an image for each thread. A larger canvas would only take more memory.
        let room = MAX_CANVAS_PIXELS.min(self.backend.cut_pixels() * rayon::current_num_threads().div_ceil(2));
        let room = room.min(self.scored_pixels());
        for pyramid in pyramids {
            let frame = pyramid.frame();
            width = frame.width.max(width);
            height += self.backend.rows_apart(frame.height);
            let fits = width * height <= room && frame.area() <= self.backend.cut_pixels();
            if fits || together.is_empty() {
                together.push(pyramid);
            }
            if !fits {
                break;
            }
        }
        together
    }
}
