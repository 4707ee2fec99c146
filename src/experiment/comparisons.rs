//! The segmentation experiments of Tarlow & Zemel (2012): losses on full masks, and weak labels.

use image::RgbImage;
use serde::Serialize;

use super::outcome::Outcome;
use super::sets::Set;
use super::weaken::{boxed, eroded};
use crate::data::{Example, FOREGROUND};
use crate::learn::{Loss, Metric, Settings, train};
use crate::{Backend, Result};

/// The classes of the paper's figures, in their order.
pub const PAPER_CLASSES: [&str; 4] = ["aeroplane", "car", "cow", "dog"];
const FULLNESSES: [f64; 4] = [1.0, 0.8, 0.6, 0.4];

/// One way to train, and how it did.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub set: String,
    /// What the table calls it.
    pub training: String,
    pub loss: Loss,
    pub pairwise: bool,
    pub fullness: Option<f64>,
    /// The pooled test IoU, unless the labels held no foreground.
    pub iou: Option<f64>,
    /// The paper's, for as many of [`PAPER_CLASSES`] as it gives.
    pub paper: &'static [f64],
}

/// Experiments on one set, and what they have given.
pub struct Comparison<'a, B: Backend> {
    pub backend: &'a B,
    pub set: &'a Set,
    /// The settings that the experiments do not vary.
    pub settings: &'a Settings,
    /// Hears of each row when it is done.
    pub report: &'a dyn Fn(&Row),
}

/// The names of the pictures that the comparison of losses may give.
pub const LOSS_PICTURES: [&str; 1] = ["losses"];
/// Those of the comparison of weak labels.
pub const WEAK_PICTURES: [&str; 2] = ["trimaps", "boxes"];

pub type Pictures = Vec<(&'static str, RgbImage)>;

impl<B: Backend> Comparison<'_, B> {
    fn run(
        &self,
        training: &str,
        settings: Settings,
        [examples, test]: [&[Example]; 2],
        paper: &'static [f64],
    ) -> Result<Option<Outcome>> {
        let is_empty =
            settings.loss != Loss::Fullness && examples.iter().all(|example| example.mask().count(FOREGROUND) == 0);
        let run = || Outcome::new(self.backend, &train(self.backend, examples, &settings, &|_| {})?.model, test);
        let outcome = (!is_empty).then(run).transpose()?;
        (self.report)(&Row {
            set: self.set.name.clone(),
            training: training.to_owned(),
            loss: settings.loss,
            pairwise: settings.pairwise,
            fullness: (settings.loss == Loss::Fullness).then_some(settings.fullness),
            iou: outcome.as_ref().map(|outcome| outcome.pooled().iou()),
            paper,
        });
        Ok(outcome)
    }

    fn with(&self, loss: Loss) -> Settings {
        Settings { loss, ..self.settings.clone() }
    }

    /// Four losses on full masks, each with and without pairwise terms.
    pub fn losses(&self) -> Result<Pictures> {
        let (examples, test) = (self.set.masked("train")?, self.set.masked("test")?);
        let tuned = Settings { tune_for: Some(Metric::Iou), learner: Default::default(), ..self.with(Loss::Log) };
        let runs: [(_, _, &[f64]); 4] = [
            ("0-1", self.with(Loss::ZeroOne), &[0.288]),
            ("Hamming", self.with(Loss::Hamming), &[0.541, 0.067, 0.233, 0.166]),
            ("PASCAL", self.with(Loss::Pascal), &[0.584, 0.370, 0.481, 0.383]),
            ("log, tuned threshold", tuned, &[]),
        ];
        let mut outcomes = Vec::new();
        for (name, settings, paper) in runs {
            outcomes.push(self.run(name, settings.clone(), [&examples, &test], paper)?);
            let unsmoothed = Settings { pairwise: false, ..settings };
            self.run(&format!("{name}, no pairwise"), unsmoothed, [&examples, &test], &[])?;
        }
        Ok(picture(LOSS_PICTURES[0], &outcomes[1], &outcomes[2], &test).collect())
    }

    /// Trimaps as the paper made them, and boxes of several fullnesses.
    ///
    /// A set's own boxes are tested on all of its masks. Without any, boxes are drawn around the training masks.
    pub fn weak(&self) -> Result<Pictures> {
        let (examples, mut test, own_boxes) = (self.set.masked("train")?, self.set.masked("test")?, self.set.boxed()?);
        let trimaps = examples.iter().map(eroded).collect::<Result<Vec<_>>>()?;
        let sets = [&trimaps[..], &test];
        let ignored = self.run("trimaps, band ignored", self.with(Loss::Hamming), sets, &[0.364, 0.0, 0.156, 0.0])?;
        let tuned = Settings { tune_for: Some(Metric::Iou), ..self.with(Loss::Hamming) };
        self.run("trimaps, band ignored, tuned for IoU", tuned, sets, &[])?;
        let lbc = self.run("trimaps, LBC", self.with(Loss::Lbc), sets, &[0.381, 0.053, 0.323, 0.242])?;
        let mut pictures: Pictures = picture(WEAK_PICTURES[0], &ignored, &lbc, &test).collect();

        let boxes = match own_boxes {
            Some(boxes) => {
                test.extend(examples);
                boxes
            }
            None => examples.iter().map(boxed).collect::<Result<_>>()?,
        };
        let mut full = None;
        for fullness in FULLNESSES {
            let settings = Settings { fullness, ..self.with(Loss::Fullness) };
            let outcome = self.run(&format!("boxes, fullness {fullness:.1}"), settings, [&boxes, &test], &[])?;
            if fullness == 1.0 {
                full = outcome;
            } else if fullness == Settings::default().fullness {
                pictures.extend(picture(WEAK_PICTURES[1], &full, &outcome, &test));
            }
        }
        Ok(pictures)
    }
}

fn picture(
    name: &'static str,
    baseline: &Option<Outcome>,
    outcome: &Option<Outcome>,
    test: &[Example],
) -> impl Iterator<Item = (&'static str, RgbImage)> + use<> {
    let both = baseline.as_ref().zip(outcome.as_ref());
    both.map(|(baseline, outcome)| (name, outcome.picture(baseline, test))).into_iter()
}
