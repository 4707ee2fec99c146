//! Weights that are being learned, with their gradient and the state of Adam (Kingma & Ba, 2015), on a backend.

use serde::{Deserialize, Serialize};

use super::Arrays;
use crate::{Pending, Result};

/// Also in `shaders/nn/adam.wgsl`.
pub(super) const MOMENTUM: f32 = 0.9;
pub(super) const MEMORY: f32 = 0.995;
/// The steps over which the rate rises to its full size.
const WARM_UP_STEPS: f32 = 10.0;

/// What [`Params`] are made from and saved as, on the host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AdamState {
    values: Vec<f32>,
    average: Vec<f32>,
    /// Three planes: the mean of the gradient, that of its square, and each value's decay.
    state: Vec<f32>,
    schedule: Schedule,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Schedule {
    steps: i32,
    floor: f32,
}

impl AdamState {
    /// Starts from some values. `decays` has the share of each that is lost in a step, for each unit of the rate. A
    /// running average remembers about the last quarter of the steps, and is steadier than the last one.
    pub fn new(values: &[f32], decays: &[f32]) -> Self {
        let state = [&vec![0.0; 2 * values.len()], decays].concat();
        let schedule = Schedule { steps: 0, floor: f32::MIN };
        Self { values: values.to_vec(), average: values.to_vec(), state, schedule }
    }

    /// Starts from some values, with no decay.
    pub fn plain(values: &[f32]) -> Self {
        Self::new(values, &vec![0.0; values.len()])
    }

    /// The same where a step that would take a value below 0 ends there.
    pub fn non_negative(self) -> Self {
        Self { schedule: Schedule { floor: 0.0, ..self.schedule }, ..self }
    }

    /// The values after the last step.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Their running average.
    pub fn average(&self) -> &[f32] {
        &self.average
    }
}

/// The constants of one step. `Parameters` in `shaders/nn/adam.wgsl`.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct AdamStep {
    /// The rate, with the warm-up and Adam's correction of its bias.
    pub(super) step_size: f32,
    /// What each value's decay is multiplied by.
    pub(super) decay_rate: f32,
    /// The share of the way that the running average moves to the new value.
    pub(super) average_weight: f32,
    /// The least that a value may be.
    pub(super) floor: f32,
}

/// Weights, their gradient and Adam's moments. Steps on them never leave the backend.
pub struct Params<B: Arrays> {
    /// The weights.
    pub values: B::Floats,
    /// Backward passes add to it, and a step clears it.
    pub gradient: B::Floats,
    /// The running average of the weights.
    pub average: B::Floats,
    pub(super) state: B::Floats,
    len: usize,
    schedule: Schedule,
}

impl<B: Arrays> Params<B> {
    /// Puts a state on a backend.
    pub fn new(backend: &B, adam: &AdamState) -> Result<Self> {
        let len = adam.values.len();
        Ok(Self {
            values: backend.upload(&adam.values)?,
            gradient: backend.zeros(len)?,
            average: backend.upload(&adam.average)?,
            state: backend.upload(&adam.state)?,
            len,
            schedule: adam.schedule,
        })
    }

    /// Counts a step at some rate, and gives its constants.
    pub(super) fn next_step(&mut self, rate: f32) -> AdamStep {
        self.schedule.steps += 1;
        let Schedule { steps, floor } = self.schedule;
        let warm_up = (steps as f32 / WARM_UP_STEPS).min(1.0);
        let step_size = rate * warm_up * (1.0 - MEMORY.powi(steps)).sqrt() / (1.0 - MOMENTUM.powi(steps));
        let average_weight = 1.0 / (1 + steps / 4) as f32;
        AdamStep { step_size, decay_rate: rate, average_weight, floor }
    }

    /// The gradient so far, on the host.
    pub fn download_gradient(&self, backend: &B) -> Result<Vec<f32>> {
        backend.download(&self.gradient, self.len)
    }

    /// The state after the steps so far, whatever steps follow before it is waited for.
    pub fn fetch<'a>(&self, backend: &'a B) -> Result<Pending<'a, AdamState>> {
        let weights = backend.fetch(&self.values, self.len)?.zip(backend.fetch(&self.average, self.len)?);
        let (arrays, schedule) = (weights.zip(backend.fetch(&self.state, 3 * self.len)?), self.schedule);
        Ok(arrays.map(move |((values, average), state)| AdamState { values, average, state, schedule }))
    }
}
