//! `holseg eval`.

use std::path::PathBuf;

use holseg::Result;
use holseg::data::evaluate_folders;

use super::Global;
use super::labels::Masks;

#[derive(clap::Args)]
pub struct Eval {
    /// The masks written by `predict`
    #[arg(long, value_name = "DIR")]
    predictions: PathBuf,
    #[command(flatten)]
    labels: Masks,
}

impl Eval {
    pub(super) fn run(self, global: Global) -> Result<()> {
        let result = evaluate_folders(&self.predictions, &self.labels.masks, &self.labels.coding())?;
        let figures = [
            ("pooled IoU", result.iou),
            ("mean IoU", result.mean_iou),
            ("Dice", result.dice),
            ("precision", result.precision),
            ("recall", result.recall),
            ("pixel accuracy", result.pixel_accuracy),
        ];
        let rows = figures.map(|(name, value)| format!("{name:<16}{value:.4}"));
        global.report(&result, &format!("{:<16}{}\n{}", "images", result.images, rows.join("\n")))
    }
}
