//! Progress and time remaining: a bar on a terminal, and an occasional line in a log.

use std::cell::Cell;
use std::fmt::Display;
use std::time::{Duration, Instant};

use holseg::jobs::Event;
use holseg::learn::{Epoch, Progress, Round};
use holseg::unary::Backbone;
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use super::report::note;

const TICKS: u64 = 1000;
const LOG_EVERY: Duration = Duration::from_secs(10);

pub struct Bar {
    bar: ProgressBar,
    /// When the work that `set` reports on began.
    started: Cell<Instant>,
    last: Cell<Instant>,
    logged: Cell<Instant>,
    is_downloading: Cell<bool>,
}

impl Bar {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{prefix:>11} [{bar:32}] {percent:>3}% {msg}").expect("a valid template");
        let bar = ProgressBar::new(TICKS).with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear);
        let now = Cell::new(Instant::now());
        Self { bar, started: now.clone(), last: now.clone(), logged: now, is_downloading: Cell::new(false) }
    }

    /// Shows that `done`, from 0 to 1, of the work is done. A step back begins new work.
    pub fn set(&self, stage: &'static str, done: f64) {
        if ((done * TICKS as f64) as u64) < self.bar.position() {
            self.started.set(self.last.get());
        }
        self.last.set(Instant::now());
        let remaining = self.started.get().elapsed().mul_f64((1.0 - done).max(0.0) / done.max(1e-3));
        let remaining = (done > 0.0).then(|| format!("about {} left", HumanDuration(remaining)));
        self.bar.set_prefix(stage);
        self.bar.set_position((done * TICKS as f64) as u64);
        if self.bar.is_hidden() && self.logged.get().elapsed() >= LOG_EVERY {
            self.logged.set(Instant::now());
            let remaining = remaining.as_ref().map_or(String::new(), |remaining| format!(", {remaining}"));
            note(format_args!("{stage}: {:.0}%{remaining}", 100.0 * done));
        }
        self.bar.set_message(remaining.unwrap_or_default());
    }

    /// Writes a line above the bar.
    fn note(&self, message: impl Display) {
        if self.bar.prefix().is_empty() { note(message) } else { self.bar.suspend(|| note(message)) }
    }

    pub fn show(&self, event: Event<'_>) {
        match event {
            Event::Device(device) => self.note(format_args!("backend: {}", device.describe())),
            Event::Note(text) => self.note(format_args!("note: {text}")),
            Event::Warning(text) => self.note(format_args!("warning: {text}")),
            Event::Failure(text) => self.note(format_args!("error: {text}")),
            Event::Downloading(done) => {
                if !self.is_downloading.replace(true) {
                    self.note(format_args!("downloading {}, once", Backbone::REPOSITORY));
                }
                self.set("downloading", done);
            }
            Event::Working(stage, done) => self.set(stage, done),
            Event::Training(progress) => self.show_training(progress),
            _ => {}
        }
    }

    pub fn show_training(&self, progress: Progress) {
        let tuning = |iou: Option<f64>| iou.map_or(String::new(), |iou| format!(", tuning IoU {iou:.4}"));
        match progress {
            Progress::Reading(done) => self.set("reading", done),
            Progress::Encoding(done) => self.set("encoding", done),
            Progress::WarmStart(done) => self.set("warm start", done),
            Progress::Epochs(done) => self.set("training", done),
            Progress::Unlabeled(done) => self.set("unlabelled", done),
            Progress::Epoch(Epoch { epoch, objective, duality_gap: Some(gap), .. }) if epoch % 10 == 0 => {
                self.note(format_args!("pass {epoch}: objective {objective:.4}, duality gap {:.2}%", 100.0 * gap));
            }
            Progress::Epoch(Epoch { epoch, objective, held_out_iou, duality_gap: None, .. }) => {
                self.note(format_args!("epoch {epoch}: objective {objective:.4}{}", tuning(held_out_iou)));
            }
            Progress::Round(Round {
                round,
                graph_weight,
                cardinality_weight,
                foreground_fraction,
                gap,
                held_out_iou,
                ..
            }) => {
                let weights = format!("graph {graph_weight:.2}, cardinality {cardinality_weight}");
                let gap = gap.map_or(String::new(), |gap| format!(", gap {gap:.1e}"));
                let share = 100.0 * foreground_fraction;
                self.note(format_args!(
                    "round {round}: {weights}, foreground {share:.2}%{gap}{}",
                    tuning(held_out_iou)
                ));
            }
            _ => {}
        }
    }
}
