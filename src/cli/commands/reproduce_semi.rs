//! `holseg reproduce semi`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use holseg::data::Confusion;
use holseg::experiment::semi::{Domains, MODELS, PAPER, Row, Spread};
use holseg::experiment::semi_plot::plot;
use holseg::io::Seal;
use holseg::learn::Regularizer;
use holseg::{Error, Result, Settings, Trained, with_backend};
use serde_json::{Value, json};

use crate::cli::flags::{OnSets, SemiFlags, prepare};
use crate::cli::global::Global;
use crate::cli::report::{aligned, note, percent};

#[derive(clap::Args)]
pub struct SemiExperiment {
    #[command(flatten)]
    sets: OnSets,
    /// Another set, from which the unlabelled and the test images come
    #[arg(long, value_name = "DIR")]
    target: Option<PathBuf>,
    /// The numbers of labelled images
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "5,10,20,40")]
    labeled: Vec<NonZeroUsize>,
    /// The draws of each number
    #[arg(long, value_name = "N", default_value = "5")]
    repeats: NonZeroUsize,
    /// The models to train besides the initial one
    #[arg(
        long,
        value_enum,
        value_name = "R,...",
        value_delimiter = ',',
        default_value = "self-training,graph,graph+cardinality"
    )]
    regularizers: Vec<Regularizer>,
    #[command(flatten)]
    semi: SemiFlags,
}

fn paper(row: &Row) -> Option<[f64; 4]> {
    PAPER.iter().find(|(labeled, _)| *labeled == row.labeled).map(|(_, figures)| *figures)
}

fn table(rows: &[Row]) -> String {
    let titles: Vec<_> = ["labelled", "%"].into_iter().chain(MODELS.map(|(name, _)| name)).collect();
    let cell = |spread: &Option<Spread>| {
        spread.as_ref().map_or("-".into(), |spread| match spread.draws.len() {
            1 => percent(spread.mean),
            _ => format!("{} ± {}", percent(spread.mean), percent(spread.error)),
        })
    };
    let lines = |row: &Row| {
        let line =
            |what: &str, cells: [String; 4]| [row.labeled.to_string(), what.into()].into_iter().chain(cells).collect();
        let ours = [
            line("pixel accuracy", row.accuracy.each_ref().map(cell)),
            line("pooled IoU", row.iou.each_ref().map(cell)),
        ];
        ours.into_iter().chain(paper(row).map(|figures| line("paper's accuracy", figures.map(percent))))
    };
    aligned(&titles, rows.iter().flat_map(lines))
}

fn json_row(row: &Row) -> Value {
    let mut fields = json!({"labeled": row.labeled, "paper": paper(row), "accuracy": {}, "iou": {}});
    for (model, key) in MODELS.iter().map(|(name, _)| name.replace(['-', '+'], "_")).enumerate() {
        fields[&key] = json!(row.accuracy[model].as_ref().map(|spread| spread.mean));
        (fields["accuracy"][&key], fields["iou"][&key]) = (json!(row.accuracy[model]), json!(row.iou[model]));
    }
    fields
}

impl SemiExperiment {
    pub(crate) fn run(mut self, global: Global) -> Result<()> {
        let (started, semi) = (Instant::now(), self.semi.semi(Regularizer::default()));
        let options = self.sets.training.options(Settings { semi, test: false, ..Settings::default() });
        options.complete()?;
        let has = |is_so: fn(Regularizer) -> bool| self.regularizers.iter().copied().any(is_so);
        let message = "the experiment has no model with the cardinality regularizer alone";
        Error::usage_if(self.regularizers.contains(&Regularizer::Cardinality), message)?;
        let message = "--graph-distance goes with a regularizer that has the graph";
        Error::usage_if(self.semi.graph_distance.is_some() && !has(Regularizer::has_graph), message)?;
        let message = "--foreground-fraction goes with a regularizer that has cardinality";
        Error::usage_if(semi.foreground_fraction.is_some() && !has(Regularizer::has_cardinality), message)?;
        let one = |folder: &Path| match &self.sets.find(folder)?[..] {
            [set] => Ok(set.clone()),
            _ => Err(Error::file(folder, "holds several sets; name one of them")),
        };
        let (source, target) = (one(&self.sets.data)?, self.target.as_deref().map(one).transpose()?);
        let path = self.sets.out.join(format!("{}-semi.svg", source.name));
        global.writer().check(&path, Seal::Markup)?;
        self.labeled.sort_unstable();
        self.labeled.dedup();
        let domains = Domains::load(&source, target.as_ref(), self.labeled.last().map_or(0, |most| most.get()))?;
        let (device, settings) = prepare(global, &options, false)?;
        let mut rows = Vec::new();
        for labeled in self.labeled.iter().map(|labeled| labeled.get()) {
            let report = |name: &str, draw: usize, trained: &Trained, result: Confusion| {
                let is_initial = name == MODELS[0].0;
                let kept = if is_initial {
                    String::new()
                } else {
                    format!(" (round {} on {} images)", trained.kept_round, trained.unlabeled)
                };
                let (accuracy, iou) = (result.pixel_accuracy(), result.iou());
                note(format_args!(
                    "{labeled} labelled, draw {draw}, {name}{kept}: accuracy {accuracy:.4}, IoU {iou:.4}"
                ));
            };
            let (counts, models) = ([labeled, self.repeats.get()], &self.regularizers);
            rows.push(with_backend!(device, |backend| domains.run(backend, counts, models, &settings, &report))?);
        }
        global.writer().write(&path, Seal::Markup, &[plot(&rows).as_bytes()])?;
        let (plot, draws) = (path.display().to_string(), self.repeats);
        let key = format!("Means and standard errors; draws: {draws}. The paper's figures are for its own horses.");
        let text = format!("{}\n{key}\nplot in {plot}", table(&rows));
        let rows: Vec<_> = rows.iter().map(json_row).collect();
        let seconds = started.elapsed().as_secs_f64();
        global.report(&json!({"rows": rows, "plot": plot, "backend": device.name(), "seconds": seconds}), &text)
    }
}
