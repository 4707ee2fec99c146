//! The experiment of Li & Zemel (2014): four models against the number of labelled images.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use serde::Serialize;

use super::outcome::Outcome;
use super::sets::Set;
use crate::data::{Confusion, Example};
use crate::learn::{Regularizer, Semi, Settings, Trained, train};
use crate::{Backend, Error, Result};

/// The four models, each with its regulariser. The initial one has no unlabelled images.
pub const MODELS: [(&str, Option<Regularizer>); 4] = [
    ("initial", None),
    ("self-training", Some(Regularizer::SelfTraining)),
    ("graph", Some(Regularizer::Graph)),
    ("graph+cardinality", Some(Regularizer::GraphCardinality)),
];
/// Their pixel accuracy on the paper's horses, as read from its plot.
pub const PAPER: [(usize, [f64; 4]); 4] = [
    (5, [0.780, 0.789, 0.797, 0.808]),
    (10, [0.819, 0.822, 0.831, 0.847]),
    (20, [0.838, 0.839, 0.847, 0.861]),
    (40, [0.874, 0.875, 0.888, 0.893]),
];

/// A figure over the draws.
#[derive(Clone, Debug, Serialize)]
pub struct Spread {
    pub mean: f64,
    /// The standard error of that, or 0 for one draw.
    pub error: f64,
    pub draws: Vec<f64>,
}

impl Spread {
    fn of(draws: Vec<f64>) -> Self {
        let (count, values) = (draws.len() as f64, ndarray::aview1(&draws));
        Self {
            mean: values.sum() / count,
            error: if count > 1.0 { values.std(1.0) / count.sqrt() } else { 0.0 },
            draws,
        }
    }
}

/// The test results for one number of labelled images, in the order of [`MODELS`]. One that was not run has none.
#[derive(Clone, Debug)]
pub struct Row {
    pub labeled: usize,
    pub accuracy: [Option<Spread>; 4],
    /// Pooled IoU.
    pub iou: [Option<Spread>; 4],
}

pub struct Domains {
    labelled: Vec<Example>,
    /// Without any, the labelled images that a draw leaves over are used without their labels.
    unlabelled: Option<Vec<Example>>,
    test: Vec<Example>,
}

impl Domains {
    /// Labelled images come from `source`. Unlabelled and test images come from `target`, or else from `source` too.
    pub fn load(source: &Set, target: Option<&Set>, most_labelled: usize) -> Result<Self> {
        let mut unlabelled = target.unwrap_or(source).unlabelled(&["unlabeled"])?;
        if let (None, Some(target)) = (&unlabelled, target) {
            unlabelled = target.unlabelled(&["train", "images"])?;
        }
        let labelled = source.masked("train")?;
        if most_labelled + usize::from(unlabelled.is_none()) > labelled.len() {
            let rest = if unlabelled.is_none() { " and leave some unlabelled" } else { "" };
            let cause = format!("has {} training images, too few to label {most_labelled}{rest}", labelled.len());
            return Err(Error::file(&source.folder, format!("{cause}; choose fewer with the option `labeled`")));
        }
        Ok(Self { labelled, unlabelled, test: target.unwrap_or(source).masked("test")? })
    }

    /// Trains the initial model and those of some regularisers on each draw. `report` hears of each model and draw.
    pub fn run<B: Backend>(
        &self,
        backend: &B,
        [labeled, repeats]: [usize; 2],
        regularizers: &[Regularizer],
        settings: &Settings,
        report: &dyn Fn(&str, usize, &Trained, Confusion),
    ) -> Result<Row> {
        let mut results: [Vec<Confusion>; 4] = Default::default();
        for draw in 0..repeats {
            let (seed, mut examples) = (settings.seed.wrapping_add(draw as u64), self.labelled.clone());
            examples.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
            let rest = examples.split_off(labeled.min(examples.len()));
            let without_labels = |example: &Example| Example::unlabeled(example.name(), example.image().clone());
            examples.extend(self.unlabelled.as_ref().unwrap_or(&rest).iter().map(without_labels));
            for ((name, regularizer), results) in MODELS.into_iter().zip(&mut results) {
                let (examples, semi) = match regularizer {
                    None => (&examples[..labeled], Semi::default()),
                    Some(regularizer) if regularizers.contains(&regularizer) => {
                        let foreground_fraction =
                            settings.semi.foreground_fraction.filter(|_| regularizer.has_cardinality());
                        (&examples[..], Semi { regularizer, foreground_fraction, ..settings.semi })
                    }
                    Some(_) => continue,
                };
                let trained = train(backend, examples, &Settings { seed, semi, ..settings.clone() }, &|_| {})?;
                results.push(Outcome::new(backend, &trained.model, &self.test)?.pooled());
                report(name, draw + 1, &trained, results[draw]);
            }
        }
        let spreads = |figure: fn(&Confusion) -> f64| {
            results
                .each_ref()
                .map(|results| (!results.is_empty()).then(|| Spread::of(results.iter().map(figure).collect())))
        };
        Ok(Row { labeled, accuracy: spreads(Confusion::pixel_accuracy), iou: spreads(Confusion::iou) })
    }
}
