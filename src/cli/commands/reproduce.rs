//! `holseg reproduce`.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use holseg::experiment::comparisons::{Comparison, LOSS_PICTURES, PAPER_CLASSES, Row, WEAK_PICTURES};
use holseg::experiment::landmarks;
use holseg::experiment::landmarks::Criterion;
use holseg::experiment::sets::Set;
use holseg::io::Seal;
use holseg::io::picture::save_sealed;
use holseg::{Result, Settings, with_backend};
use serde_json::json;

use super::reproduce_semi::SemiExperiment;
use crate::cli::flags::{OnSets, prepare};
use crate::cli::global::Global;
use crate::cli::progress::Bar;
use crate::cli::report::{aligned, note, percent};

#[derive(clap::Subcommand)]
pub enum Experiment {
    /// Three landmarks under a pixel loss and an order loss
    #[command(after_help = "Example: holseg reproduce synthetic")]
    Synthetic {
        /// Fixes the generated cases
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
        /// How many draws of the cases to average over
        #[arg(long, value_name = "N", default_value = "10")]
        repeats: NonZeroUsize,
    },
    /// The 0-1, Hamming, PASCAL and log losses, each with and without pairwise terms
    #[command(after_help = "Example: holseg reproduce losses --data horses")]
    Losses(OnSets),
    /// Trimaps with the band ignored and under LBC, and boxes of several fullnesses
    #[command(after_help = "Example: holseg reproduce weak --data voc/cow")]
    Weak(OnSets),
    /// Learning from unlabelled images, against the number of labelled ones
    #[command(after_help = "Example: holseg reproduce semi --data horses32 --labeled 10 --repeats 5")]
    Semi(SemiExperiment),
}

fn synthetic(global: Global, seed: u64, repeats: NonZeroUsize) -> Result<()> {
    let (started, bar) = (Instant::now(), Bar::new());
    global.cpu_for("the landmark model");
    let rows = landmarks::run(seed, repeats, &|done| bar.set("training", done))?;
    drop(bar);
    let titles = ["alpha", "trained on", "pixel error %", "paper", "least", "order error %", "paper", "least"];
    let cells = |row: &landmarks::Row| {
        let loss = if row.trained_on == Criterion::Pixel { "pixel" } else { "order" };
        let errors = [row.pixel_error, row.paper[0], row.least[0], row.order_error, row.paper[1], row.least[1]];
        [row.alpha.to_string(), loss.into()].into_iter().chain(errors.map(percent)).collect()
    };
    let text = aligned(&titles, rows.iter().map(cells))
        + "\n`least` is the lowest test error among the mixes of a landmark's own two detectors.";
    global.report(&json!({"rows": rows, "seconds": started.elapsed().as_secs_f64()}), &text)
}

/// One line for each way to train, with a column for each set. `rows` holds one set after another.
fn table(sets: &[Set], rows: &[Row]) -> String {
    let (ways, several) = (rows.len() / sets.len(), usize::from(sets.len() > 1));
    let titles = ["pooled test IoU %".into()].into_iter().chain(sets.iter().map(|set| set.name.clone()));
    let mut paper = PAPER_CLASSES.map(String::from);
    paper[0].insert_str(0, "paper: ");
    let titles: Vec<String> = titles.chain(std::iter::repeat_n("mean".into(), several)).chain(paper).collect();
    let line = |(way, row): (usize, &Row)| {
        let found = || rows[way..].iter().step_by(ways).map(|row| row.iou);
        let mean = found().sum::<Option<f64>>().map(|sum| sum / sets.len() as f64);
        let paper = (0..PAPER_CLASSES.len()).map(|class| row.paper.get(class).copied());
        let figures = found().chain(std::iter::repeat_n(mean, several)).chain(paper);
        [row.training.clone()].into_iter().chain(figures.map(|figure| figure.map_or("-".into(), percent))).collect()
    };
    aligned(&titles, rows[..ways].iter().enumerate().map(line))
}

impl OnSets {
    fn picture_path(&self, set: &Set, name: &str) -> PathBuf {
        self.out.join(format!("{}-{name}.png", set.name))
    }

    fn compare(&self, global: Global, is_weak: bool) -> Result<()> {
        let (started, options) =
            (Instant::now(), self.training.options(Settings { test: false, ..Settings::default() }));
        options.complete()?;
        let (sets, rows, mut written) = (self.find(&self.data)?, RefCell::new(Vec::new()), Vec::new());
        let names = if is_weak { &WEAK_PICTURES[..] } else { &LOSS_PICTURES };
        for (set, name) in sets.iter().flat_map(|set| names.iter().map(move |name| (set, name))) {
            global.writer().check(&self.picture_path(set, name), Seal::Png)?;
        }
        let (device, settings) = &prepare(global, &options, true)?;
        let report = &|row: &Row| {
            let result = row.iou.map_or("the labels hold no foreground".into(), |iou| format!("IoU {iou:.3}"));
            note(format_args!("{}, {}: {result}", row.set, row.training));
            rows.borrow_mut().push(row.clone());
        };
        for set in &sets {
            let pictures = with_backend!(*device, |backend| {
                let comparison = Comparison { backend, set, settings, report };
                if is_weak { comparison.weak() } else { comparison.losses() }
            })?;
            for (name, picture) in pictures {
                let path = self.picture_path(set, name);
                save_sealed(global.writer(), &picture.into(), &path)?;
                written.push(path.display().to_string());
            }
        }
        let rows = rows.into_inner();
        let text = format!(
            "{}\nThe paper's figures are for its own, larger split of VOC.\n\
             pictures in {}: image, Hamming result, high-order result; \
             the largest gains above, the worst failures below",
            table(&sets, &rows),
            self.out.display()
        );
        let seconds = started.elapsed().as_secs_f64();
        global.report(&json!({"rows": rows, "pictures": written, "backend": device.name(), "seconds": seconds}), &text)
    }
}

impl Experiment {
    pub(crate) fn run(self, global: Global) -> Result<()> {
        match self {
            Self::Synthetic { seed, repeats } => synthetic(global, seed, repeats),
            Self::Losses(sets) => sets.compare(global, false),
            Self::Weak(sets) => sets.compare(global, true),
            Self::Semi(experiment) => experiment.run(global),
        }
    }
}
