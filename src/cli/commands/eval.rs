//! `holseg eval`.

use std::path::PathBuf;

use holseg::Result;
use holseg::data::ClassScore;
use holseg::jobs::EvaluateJob;

use crate::cli::flags::Masks;
use crate::cli::global::Global;
use crate::cli::report::{aligned, printable};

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
        let Self { predictions, labels, negatives, report, images } = self;
        let job = EvaluateJob { predictions, labels: labels.files(), masks: labels.masks, negatives, report, images };
        let result = global.run(|runner| job.run(runner))?;
        let rows = result.evaluation.figures().into_iter().map(|(name, value)| format!("{name:<16}{value:.4}"));
        let mut lines: Vec<String> =
            [format!("{:<16}{}", "images", result.evaluation.images)].into_iter().chain(rows).collect();
        if let Some(by_class) = &result.evaluation.by_class {
            let row = |score: &ClassScore| [printable(&score.class)].into_iter().chain(score.figures()).collect();
            lines.extend([
                String::new(),
                aligned(&[&["class"][..], &ClassScore::TITLES].concat(), by_class.per_class.iter().map(row)),
            ]);
        }
        global.report(&result, &lines.join("\n"))
    }
}
