//! How a model's net is handed to the optimiser, and taken back.

use crate::backend::AdamState;
use crate::backend::plan::DEPTH;
use crate::model::Model;

/// The share of a parameter that decays in a step, for each unit of the rate.
const DECAY: f32 = 0.1;

/// The start of steps on a model's net.
pub fn adam_state_for(model: &Model) -> AdamState {
    let mut decays = vec![DECAY; model.net.parameters().len()];
    // A set has few independent samples of a coarse feature, so its weights are held down harder.
    for (decays, map) in decays.chunks_mut(DEPTH * model.net.layers()[0].outputs).zip(model.bank.maps()) {
        decays.fill(DECAY * (1 + map.level * map.level) as f32);
    }
    AdamState::new(model.net.parameters(), &decays)
}

/// A model with the running average of some steps as its net.
pub fn averaged(model: &Model, adam: &AdamState) -> Model {
    let mut model = model.clone();
    model.net.parameters_mut().copy_from_slice(adam.average());
    model
}
