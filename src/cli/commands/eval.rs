//! `holseg eval`.

use std::path::PathBuf;

use holseg::Result;
use holseg::io::picture::errors;
use holseg::io::{Entry, PredictionFiles, Seal, refuse_inputs};
use serde_json::json;

use crate::cli::Global;
use crate::cli::flags::Masks;
use crate::cli::page::{Page, figures};
use crate::cli::report::note;

#[derive(clap::Args)]
pub struct Eval {
    /// The masks written by `predict`
    #[arg(long, value_name = "DIR")]
    predictions: PathBuf,
    #[command(flatten)]
    labels: Masks,
    /// Also score predictions that have no label, as images without foreground: all, or those of the images at PATH
    #[arg(long, value_name = "PATH")]
    negatives: Option<Option<PathBuf>>,
    /// Also write an HTML page with the metrics, and the errors on the best and worst images
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// The images that were predicted, to show behind the errors
    #[arg(long, value_name = "PATH", requires = "report")]
    images: Option<PathBuf>,
}

impl Eval {
    pub(crate) fn run(self, global: Global) -> Result<()> {
        let mut files = PredictionFiles::with_labels(&self.predictions, &self.labels.masks, &self.labels.files())?;
        if let Some(images) = &self.negatives {
            files.add_negatives(images.as_deref())?;
        }
        let images = self.images.as_deref().map(|folder| files.find_images(folder)).transpose()?.unwrap_or_default();
        if let Some(path) = &self.report {
            refuse_inputs(path, files.paths().chain(images.iter().flat_map(Entry::paths)))?;
            global.check_side_output(path, Seal::Markup)?;
        }
        let evaluation = &files.evaluate()?;
        files.notes().iter().for_each(|text| note(format_args!("note: {text}")));
        if let Some(path) = &self.report {
            let picture = &|index: usize| {
                let ([predicted, truth], image) = (files.load(index)?, images.get(index).map(Entry::open).transpose()?);
                Ok(errors(image.as_ref(), &predicted, &truth))
            };
            let title = format!("holseg eval: {}", self.predictions.display());
            let subject = &format!("Against {}. Void pixels are left out.", self.labels.masks.display());
            Page { title, facts: files.notes(), curves: Vec::new(), subject, evaluation, has_iou: true, picture }
                .write(global.writer(), path)?;
        }
        let rows = figures(evaluation).map(|(name, value)| format!("{name:<16}{value:.4}"));
        let mut json = json!(evaluation);
        json["unlabeled"] = files.unlabelled().iter().map(Entry::to_string).collect();
        global.report(&json, &format!("{:<16}{}\n{}", "images", evaluation.images, rows.join("\n")))
    }
}
