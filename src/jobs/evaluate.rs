//! Scoring predicted masks against true ones.

use std::path::PathBuf;

use super::Runner;
use crate::Result;
use crate::data::Evaluation;
use crate::io::{Entry, LabelFiles, PredictionFiles, Seal, refuse_inputs};

/// Scores a folder of predictions.
#[derive(Clone, Debug, Default)]
pub struct EvaluateJob {
    /// The predicted masks.
    pub predictions: PathBuf,
    /// The true masks or annotation files.
    pub masks: PathBuf,
    /// How to choose and read them.
    pub labels: LabelFiles,
    /// Whether predictions without a label count as images without foreground: all, or those of the images at a path.
    pub negatives: Option<Option<PathBuf>>,
    /// An HTML page to write, with the metrics and the errors.
    pub report: Option<PathBuf>,
    /// The images that were predicted, to show behind the errors.
    pub images: Option<PathBuf>,
}

/// What an [`EvaluateJob`] has found.
#[derive(serde::Serialize)]
#[non_exhaustive]
pub struct Evaluated {
    /// The scores.
    #[serde(flatten)]
    pub evaluation: Evaluation,
    /// The predictions that have no label, and were not scored.
    pub unlabeled: Vec<String>,
}

impl EvaluateJob {
    /// Pairs the files, scores them, and writes the report.
    pub fn run(&self, runner: &Runner<'_>) -> Result<Evaluated> {
        let mut files = PredictionFiles::with_labels(&self.predictions, &self.masks, &self.labels)?;
        if let Some(images) = &self.negatives {
            files.add_negatives(images.as_deref())?;
        }
        let images = self.images.as_deref().map(|folder| files.find_images(folder)).transpose()?.unwrap_or_default();
        if let Some(path) = &self.report {
            refuse_inputs(path, files.paths().chain(images.iter().flat_map(Entry::paths)))?;
            runner.check_side_output(path, Seal::Markup)?;
        }
        let evaluation = files.evaluate()?;
        files.notes().iter().for_each(|note| runner.note(note));
        #[cfg(feature = "reports")]
        if let Some(path) = &self.report {
            let picture = &|index: usize| {
                let ([predicted, truth], image) = (files.load(index)?, images.get(index).map(Entry::open).transpose()?);
                Ok(crate::io::picture::class_errors(image.as_ref(), &predicted, &truth, files.classes()))
            };
            let page = super::reports::Page {
                title: format!("holseg eval: {}", self.predictions.display()),
                facts: files.notes().iter().map(|note| runner.worded(note)).collect(),
                curves: Vec::new(),
                subject: &format!("Against {}. Void pixels are left out.", self.masks.display()),
                evaluation: &evaluation,
                has_iou: true,
                picture,
            };
            page.write(runner.writer(), path)?;
        }
        Ok(Evaluated { evaluation, unlabeled: files.unlabelled().iter().map(Entry::to_string).collect() })
    }
}
