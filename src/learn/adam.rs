//! The Adam optimiser (Kingma & Ba, 2015), and the descent that every learner by steps shares.

use serde::{Deserialize, Serialize};

use crate::model::Model;
use crate::model::plan::DEPTH;

const MOMENTUM: f32 = 0.9;
const MEMORY: f32 = 0.995;
/// The share of a parameter that decays in a step, for each unit of the rate.
const DECAY: f32 = 0.1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Adam {
    mean: Vec<f32>,
    square: Vec<f32>,
    steps: i32,
}

impl Adam {
    pub fn new(len: usize) -> Self {
        Self { mean: vec![0.0; len], square: vec![0.0; len], steps: 0 }
    }

    /// Moves each parameter by about `rate` against its gradient.
    pub fn step(&mut self, parameters: &mut [f32], gradient: &[f32], rate: f32) {
        self.steps += 1;
        let unbiased = rate * (1.0 - MEMORY.powi(self.steps)).sqrt() / (1.0 - MOMENTUM.powi(self.steps));
        for (((parameter, gradient), mean), square) in
            parameters.iter_mut().zip(gradient).zip(&mut self.mean).zip(&mut self.square)
        {
            // The tiny constants keep the moments of dead units out of the slow subnormal range.
            *mean = MOMENTUM * *mean + (1.0 - MOMENTUM) * gradient + 1e-25;
            *square = MEMORY * *square + (1.0 - MEMORY) * gradient * gradient + 1e-25;
            *parameter -= unbiased * *mean / (square.sqrt() + 1e-6);
        }
    }
}

/// Adam steps with a warm-up and weight decay, and a running average that is steadier than the last step.
#[derive(Clone, Serialize, Deserialize)]
pub struct Descent {
    adam: Adam,
    pub average: Vec<f32>,
    /// The steps that the average remembers.
    span: i32,
    decays: Vec<f32>,
}

impl Descent {
    pub fn new(parameters: &[f32], decays: Vec<f32>, span: i32) -> Self {
        Self { adam: Adam::new(parameters.len()), average: parameters.to_vec(), span, decays }
    }

    /// For a model's net.
    pub fn of_net(model: &Model, span: i32) -> Self {
        let mut decays = vec![DECAY; model.net.parameters().len()];
        // A set has few independent samples of a coarse feature, so its weights are held down harder.
        for (decays, map) in decays.chunks_mut(DEPTH * model.net.layers()[0].outputs).zip(model.bank.maps()) {
            decays.fill(DECAY * (1 + map.level * map.level) as f32);
        }
        Self::new(model.net.parameters(), decays, span)
    }

    pub fn step(&mut self, parameters: &mut [f32], gradient: &[f32], rate: f32) {
        let warm_up = ((self.adam.steps + 1) as f32 / 10.0).min(1.0);
        self.adam.step(parameters, gradient, rate * warm_up);
        for (parameter, decay) in parameters.iter_mut().zip(&self.decays) {
            *parameter *= 1.0 - rate * decay;
        }
        let weight = 1.0 / (1 + self.adam.steps / 4).min(self.span) as f32;
        for (average, parameter) in self.average.iter_mut().zip(parameters) {
            *average += weight * (*parameter - *average);
        }
    }

    /// Takes a step with a gradient with respect to a model's scorer.
    pub fn step_net(&mut self, model: &mut Model, mut gradient: Vec<f32>, rate: f32) {
        model.standardiser.unfold(&model.net, &mut gradient);
        self.step(model.net.parameters_mut(), &gradient, rate);
    }

    /// A model with the running average as its net.
    pub fn averaged(&self, model: &Model) -> Model {
        let mut model = model.clone();
        model.net.parameters_mut().copy_from_slice(&self.average);
        model
    }
}
