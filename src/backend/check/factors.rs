//! The PASCAL and cardinality factors.

use rand::RngExt;

use super::Checker;
use super::case::random_truth;
use crate::Result;
use crate::backend::gpu::pascal::Factor;
use crate::backend::{Arrays, Backend, Cpu, Truth};
use crate::data::LabelCounts;
use crate::factor::cardinality::Potential;
use crate::factor::pascal::Solution;
use crate::factor::pascal::fixed::ONE;

impl Checker<'_> {
    /// The stages are compared in their order, so the first that fails has the fault.
    pub(super) fn pascal(&mut self, len: usize) -> Result<()> {
        const SCALE: f32 = 4096.0;
        let (gpu, labels) = (self.gpu, random_truth(&mut self.rng, len));
        let (truth, counts) = (Truth::new(gpu, &labels)?, LabelCounts::of(&labels));
        let unit = SCALE / counts.foreground as f32;
        let draw = |&label: &u8| self.rng.random_range(-0.1..1.1) * if label == 1 { unit } else { -unit };
        let mut incoming: Vec<f32> = labels.iter().map(draw).collect();
        incoming[..4].copy_from_slice(&[f32::INFINITY, f32::NEG_INFINITY, 0.0, -0.0]);
        let on_device = gpu.upload(&incoming)?;
        let found = Factor::new(gpu, &on_device, &truth, SCALE).solve()?;
        let expected = Solution::new(&incoming, &labels, counts, SCALE);

        self.equal("pascal_histogram", &gpu.read(&found.pruned.totals)?, &expected.layout.histogram.totals);
        self.equal("pascal_window", &gpu.read(&found.pruned.places)?, &expected.layout.places);
        let keys: Vec<u32> = expected.window.iter().map(|pair| pair.0).collect();
        self.equal("pascal_compact", &gpu.fetch(&found.keys, 0..keys.len())?.wait()?, &keys);
        let items = 0..expected.items.paid.len();
        self.equal("pascal_items", &gpu.fetch(&found.paid, items.clone())?.wait()?, &expected.items.paid);
        let profile = [("pascal_profile", &found.profile, &expected.items.pascal_profile(counts))];
        let terms =
            found.terms.iter().zip(&expected.terms.0).map(|(found, expected)| ("pascal_terms", found, expected));
        for (name, found, expected) in profile.into_iter().chain(terms) {
            let found = gpu.fetch(found, items.clone())?.wait()?;
            let errors = found.iter().zip(expected).map(|(found, expected)| found.abs_diff(*expected));
            self.record(name, errors.max().unwrap_or(0) as f64 / ONE as f64, 1e-6);
        }
        let on_cpu = Truth::new(&Cpu, &labels)?;
        let messages = gpu.read(&gpu.pascal(&on_device, &truth, SCALE)?)?;
        self.close("pascal_answers", &messages, &Cpu.pascal(&incoming, &on_cpu, SCALE)?, 1e-5);
        let labels = gpu.download_labels(&gpu.pascal_labels(&on_device, &truth, SCALE)?)?;
        self.equal("pascal_labels", &labels, &Cpu.pascal_labels(&incoming, &on_cpu, SCALE)?);
        Ok(())
    }

    /// Inputs of every size, so that each branch of the rounding is taken.
    pub(super) fn cardinality(&mut self) -> Result<()> {
        for len in [3, 20_011] {
            let mut draw = |_| self.rng.random_range(-1.0..1.0) * self.rng.random_range(-90f32..0.0).exp2();
            let incoming: Vec<f32> = (0..len).map(&mut draw).collect();
            let potential = Potential::new(&incoming, &(0..=len).map(draw).map(f64::from).collect::<Vec<_>>());
            let [found, expected] =
                [self.gpu.cardinality(&incoming, &potential)?, Cpu.cardinality(&incoming, &potential)?];
            let ratio = |(&found, &expected): (&f32, &f32)| if found == expected { 1.0 } else { found / expected };
            let ratios = found.iter().zip(&expected).map(ratio);
            self.close("cardinality", &ratios.collect::<Vec<_>>(), &vec![1.0; len], 1e-6);
        }
        Ok(())
    }
}
