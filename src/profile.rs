//! Where the time goes: by stage on the host, and by kernel on the backend.
//!
//! Nothing is measured until [`start`], which holds for the whole process. A GPU must be opened after it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use serde::Serialize;

use crate::parallel::lock;

static IS_ON: AtomicBool = AtomicBool::new(false);
static TOTALS: Mutex<BTreeMap<(Kind, &'static str), Total>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// For each kind, the seconds of the spans that have ended on this thread. A span leaves out those inside it.
    static ENDED: [Cell<f64>; 2] = const { [Cell::new(0.0), Cell::new(0.0)] };
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Stage,
    Kernel,
}

/// The time of one stage or kernel. Where several threads run it at once, their times add up.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Total {
    pub name: &'static str,
    pub calls: u64,
    /// For how long, without the stages or kernels that it called.
    pub seconds: f64,
}

/// The totals so far, longest first.
#[derive(Clone, Debug, Serialize)]
pub struct Profile {
    /// The host's work. On the CPU, each stage includes its kernels.
    pub stages: Vec<Total>,
    /// The backend's work: by the GPU's timestamps, or by the clock of the thread that called the kernel.
    pub kernels: Vec<Total>,
}

pub fn start() {
    IS_ON.store(true, Ordering::Relaxed);
}

pub(crate) fn is_on() -> bool {
    IS_ON.load(Ordering::Relaxed)
}

/// The totals so far. Call [`Gpu::finish_profile`](crate::Gpu::finish_profile) first, for the last of its kernels.
pub fn totals() -> Profile {
    let all = lock(&TOTALS);
    let of_kind = |wanted: Kind| {
        let mut totals: Vec<Total> =
            all.iter().filter(|((kind, _), _)| *kind == wanted).map(|(_, total)| *total).collect();
        totals.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        totals
    };
    Profile { stages: of_kind(Kind::Stage), kernels: of_kind(Kind::Kernel) }
}

fn add(kind: Kind, name: &'static str, seconds: f64) {
    let mut all = lock(&TOTALS);
    let total = all.entry((kind, name)).or_insert(Total { name, calls: 0, seconds: 0.0 });
    total.calls += 1;
    total.seconds += seconds;
}

pub(crate) fn add_kernel(name: &'static str, seconds: f64) {
    add(Kind::Kernel, name, seconds);
}

/// Measures until it is dropped.
pub struct Span {
    kind: Kind,
    name: &'static str,
    started: Instant,
    ended_before: f64,
}

fn span(kind: Kind, name: &'static str) -> Option<Span> {
    let ended_before = || ENDED.with(|ended| ended[kind as usize].get());
    is_on().then(|| Span { kind, name, started: Instant::now(), ended_before: ended_before() })
}

/// Measures a stage of the host's work.
#[must_use]
pub fn stage(name: &'static str) -> Option<Span> {
    span(Kind::Stage, name)
}

/// Measures a kernel of the CPU backend.
#[must_use]
pub(crate) fn kernel(name: &'static str) -> Option<Span> {
    span(Kind::Kernel, name)
}

impl Drop for Span {
    fn drop(&mut self) {
        let seconds = self.started.elapsed().as_secs_f64();
        let ended = ENDED.with(|ended| ended[self.kind as usize].replace(self.ended_before + seconds));
        add(self.kind, self.name, seconds - (ended - self.ended_before));
    }
}
