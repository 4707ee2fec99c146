//! Progress and time remaining: a bar on a terminal, and an occasional line in a log.

use std::cell::Cell;
use std::fmt::Display;
use std::time::{Duration, Instant};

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
}

impl Bar {
    pub fn start() -> Self {
        let style =
            ProgressStyle::with_template("{prefix:>11} [{bar:32}] {percent:>3}% {msg}").expect("a valid template");
        let bar = ProgressBar::new(TICKS).with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear);
        let now = Cell::new(Instant::now());
        Self { bar, started: now.clone(), last: now.clone(), logged: now }
    }

    /// Shows that `done`, from 0 to 1, of the work is done. A step back begins new work.
    pub fn set(&self, stage: &'static str, done: f64) {
        if ((done * TICKS as f64) as u64) < self.bar.position() {
            self.started.set(self.last.get());
        }
        self.last.set(Instant::now());
        let remaining = format!(
            "about {} left",
            HumanDuration(self.started.get().elapsed().mul_f64((1.0 - done).max(0.0) / done.max(1e-3)))
        );
        self.bar.set_prefix(stage);
        self.bar.set_position((done * TICKS as f64) as u64);
        if self.bar.is_hidden() && self.logged.get().elapsed() >= LOG_EVERY {
            self.logged.set(Instant::now());
            note(format_args!("{stage}: {:.0}%, {remaining}", 100.0 * done));
        }
        self.bar.set_message(if done > 0.0 { remaining } else { String::new() });
    }

    /// Writes a line above the bar.
    pub fn note(&self, message: impl Display) {
        self.bar.suspend(|| note(message));
    }
}
