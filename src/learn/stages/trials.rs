//! Choosing the features and the augmentation by short runs of the log loss.

use std::rc::Rc;

use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use super::brightness::fit_brightness;
use crate::learn::augment::Augmentation;
use crate::learn::select::{Errors, is_aligned};
use crate::learn::set::{HoldOut, TrainingSet};
use crate::learn::steps::{FeatureSubset, Fitting, Likelihood, TABLES, Table, table_rows};
use crate::learn::{Progress, Random, Trainer};
use crate::unary::{FeatureBank, FeatureKind};
use crate::{Backend, Result};

#[derive(Serialize, Deserialize)]
pub struct Choices {
    /// The winner's run so far, with its features and its augmentation.
    pub fit: Likelihood,
    pub subset: FeatureSubset,
}

#[derive(Clone, PartialEq)]
struct Options {
    bank: FeatureBank,
    subset: FeatureSubset,
    augmentation: Augmentation,
}

/// The best run so far.
struct Trials<'a, B: Backend> {
    trainer: &'a Trainer<'a, B>,
    set: &'a TrainingSet<'a>,
    options: Options,
    fit: Likelihood,
    errors: Errors,
    /// The held-out pixels that have judged it.
    table: Rc<Table<B>>,
}

impl<'a, B: Backend> Trials<'a, B> {
    /// `table` is that of an earlier run with the same features, if there was one.
    fn run(
        trainer: &'a Trainer<'a, B>,
        set: &'a TrainingSet<'a>,
        options: Options,
        table: Option<Rc<Table<B>>>,
    ) -> Result<Self> {
        let (backend, settings, Options { bank, subset, augmentation }) = (trainer.backend, trainer.settings, &options);
        let (train, held, rng) = (&set.train(), &set.held(), Random::seed_from_u64(settings.seed));
        let draw = || {
            let rows = table_rows(4 * held.counts().known(), 2 * bank.dimensions());
            let memory = backend.zeros(rows * bank.dimensions())?;
            Table::draw(backend, held, bank, Augmentation::default(), memory, rows, &mut rng.clone()).map(Rc::new)
        };
        let table = table.map_or_else(draw, Ok)?;
        let mut fitting = Fitting::new(backend, train, bank.clone(), (settings.unary, *subset), *augmentation, rng)?;
        for _ in 0..TABLES {
            trainer.report(Progress::WarmStart(0.0))?;
            fitting.round(train, 1.0)?;
        }
        let (fit, scores) = fitting.fetch()?.zip(fitting.scores(&table)?).wait()?;
        let errors = table.errors(&scores, settings.metric(), |piece| set.split.image_of(piece));
        Ok(Self { trainer, set, options, fit, errors, table })
    }

    /// Makes a change if that is clearly better.
    fn challenge(self, change: impl FnOnce(&mut Options)) -> Result<Self> {
        let mut options = self.options.clone();
        change(&mut options);
        if options == self.options {
            return Ok(self);
        }
        // Jitter slows a short run on all images alike, so their agreement is no evidence against it.
        let drops_jitter = self.options.augmentation.jitter && !options.augmentation.jitter;
        let evidence = |errors: &Errors| if drops_jitter { errors.as_one_image() } else { errors.clone() };
        let table = (options.bank == self.options.bank).then(|| self.table.clone());
        let rival = Self::run(self.trainer, self.set, options, table)?;
        Ok(if evidence(&rival.errors).clearly_beats(&evidence(&self.errors)) { rival } else { self })
    }
}

/// Begins with the options that are safest on a small set, and tries one change after another.
pub fn choose<B: Backend>(trainer: &Trainer<'_, B>, set: &TrainingSet<'_>, bank: FeatureBank) -> Result<Choices> {
    let (holds, settings) = (set.split.holds, trainer.settings);
    let full = Augmentation { jitter: true, mirror: true, turn: true };
    // Raw channels are measurements, which a change of brightness would falsify.
    let has_trials = holds != HoldOut::Nothing && bank.kind != FeatureKind::Raw;
    // With the filters too, a net would learn a few varied photographs by their colours.
    let subset = if has_trials && bank.probe.is_some() { FeatureSubset::Extra } else { FeatureSubset::All };
    // Blocks of a training image cannot tell whether position carries over to other images.
    let may_use_position = has_trials && settings.position && holds == HoldOut::Images;
    let with_position = |options: &mut Options, position: bool| {
        (options.bank.position, options.augmentation.turn) = (position, !position);
    };
    let mut usual = Options { bank: bank.clone(), subset: FeatureSubset::All, augmentation: Augmentation::default() };
    if has_trials {
        usual.augmentation = full;
        with_position(&mut usual, may_use_position && is_aligned(set)?);
    }
    let first = match subset {
        FeatureSubset::All => usual.clone(),
        FeatureSubset::Extra => Options { bank, subset, augmentation: Augmentation::default() },
    };
    let mut best = Trials::run(trainer, set, first, None)?.challenge(|options| *options = usual)?;
    if has_trials && best.options.subset == FeatureSubset::All {
        let rng = &Random::seed_from_u64(settings.seed);
        if let Some(mix) = fit_brightness(&set.train(), &best.options.bank.input, rng)? {
            best = best.challenge(|options| options.bank.brightness = mix)?;
        }
        if may_use_position {
            best = best.challenge(|options| with_position(options, !options.bank.position))?;
        }
        best = best.challenge(|options| (options.augmentation.mirror, options.augmentation.turn) = (false, false))?;
        best = best.challenge(|options| options.augmentation.jitter = false)?;
    }
    Ok(Choices { fit: best.fit, subset: best.options.subset })
}
