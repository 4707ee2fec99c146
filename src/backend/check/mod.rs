//! Every shader against its CPU twin, on inputs made here. `holseg devices --check` and the tests both run this.

mod case;
mod factors;
mod grid;
mod layers;
mod primitives;
mod tokens;

use rand::SeedableRng;
use serde::Serialize;

use self::case::{Case, Random};
use self::grid::{Cuts, LinkedCut, Pixelwise, Rivals};
use self::layers::{Learning, Scene};
use self::tokens::TokenOperations;
use super::{Cpu, Job};
use crate::Result;
use crate::gpu::{Fault, Gpu};

/// What reordered `f32` sums may differ by, relative to the largest value.
const ROUNDING: f64 = 2e-4;

/// One comparison of the device with the CPU.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub name: String,
    /// The largest difference, relative to the largest value. For integers, the share that differ.
    pub error: f64,
    /// The most that `error` may be.
    pub tolerance: f64,
    pub passed: bool,
}

struct Checker<'a> {
    gpu: &'a Gpu,
    rng: Random,
    checks: Vec<Check>,
}

/// Runs every kernel on the device and on the CPU, and compares them.
///
/// From then on the device fills each new array with NaN, so that a kernel fails if it reads what none has written.
pub fn check_kernels(gpu: &Gpu) -> Result<Vec<Check>> {
    let mut checker = Checker::new(gpu);
    gpu.inject(Fault::Junk);
    gpu.compile(&super::all_shaders())?;
    checker.scans()?;
    checker.folded_dispatches()?;
    checker.pascal(200_003)?;
    checker.cardinality()?;
    for scene in Scene::all(&mut checker.rng)? {
        checker.compare(&scene)?;
        checker.compare(&Learning(&scene))?;
    }
    let pixelwise = Pixelwise::new(&mut checker.rng);
    checker.compare(&pixelwise)?;
    checker.compare(&Cuts(&pixelwise))?;
    checker.compare(&Rivals(&pixelwise))?;
    checker.compare(&LinkedCut(&pixelwise))?;
    for tokens in TokenOperations::all(&mut checker.rng) {
        checker.compare(&tokens)?;
    }
    Ok(checker.checks)
}

/// The same for the kernels that a job needs most, on small inputs.
pub(super) fn check_quickly(gpu: &Gpu, job: Job) -> Result<Vec<Check>> {
    let mut checker = Checker::new(gpu);
    let (scene, pixelwise) = (Scene::usual(&mut checker.rng)?, Pixelwise::new(&mut checker.rng));
    checker.compare(&scene)?;
    checker.compare(&Cuts(&pixelwise))?;
    if job.learns() {
        checker.compare(&Learning(&scene))?;
        checker.pascal(5003)?;
    }
    if job.has_backbone() {
        let tokens = TokenOperations::few(&mut checker.rng);
        checker.compare(&tokens)?;
    }
    Ok(checker.checks)
}

impl<'a> Checker<'a> {
    fn new(gpu: &'a Gpu) -> Self {
        Self { gpu, rng: Random::seed_from_u64(0), checks: Vec::new() }
    }

    /// Keeps the worst error under each name.
    fn record(&mut self, name: &str, error: f64, tolerance: f64) {
        let check = Check { name: name.to_owned(), error, tolerance, passed: error <= tolerance };
        match self.checks.iter_mut().find(|earlier| earlier.name == name) {
            Some(earlier) if earlier.error < error => *earlier = check,
            Some(_) => {}
            None => self.checks.push(check),
        }
    }

    fn equal<T: PartialEq>(&mut self, name: &str, found: &[T], expected: &[T]) {
        let same = found.iter().zip(expected).filter(|(found, expected)| found == expected).count();
        self.record(name, 1.0 - same as f64 / found.len().max(expected.len()) as f64, 0.0);
    }

    fn close(&mut self, name: &str, found: &[f32], expected: &[f32], tolerance: f64) {
        let largest = expected.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        // `min` turns a NaN into the worst error rather than losing it.
        let errors = found.iter().zip(expected).map(|(found, expected)| ((found - expected).abs() / largest).min(1.0));
        self.record(name, errors.fold(f32::from(found.len() != expected.len()), f32::max).into(), tolerance);
    }

    fn compare(&mut self, case: &impl Case) -> Result<()> {
        for ((name, found), (_, expected)) in case.run(self.gpu)?.into_iter().zip(case.run(&Cpu)?) {
            self.close(name, &found, &expected, ROUNDING);
        }
        Ok(())
    }
}
