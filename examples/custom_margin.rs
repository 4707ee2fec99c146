//! Trains holseg's own model under a loss of one's own.
//!
//!     cargo run --release --example custom_margin
//!
//! The loss gives a missed pixel and a false alarm different costs, so the model trades precision for recall.

use holseg::backend::LabelBias;
use holseg::data::Confusion;
use holseg::experiment::scenes::scene;
use holseg::infer::Field;
use holseg::loss::{Margin, Violation};
use holseg::{Backend, Cpu, Result, Settings, Trainer};

/// The cost of each kind of wrong pixel.
pub struct Costs {
    /// Of a pixel of foreground that is missed.
    pub missed: f64,
    /// Of a pixel of background that is taken for foreground.
    pub spurious: f64,
}

impl<B: Backend> Margin<B> for Costs {
    /// This loss is a sum over pixels. Once it is added to their scores, one cut finds the worst rival.
    fn most_violating(&self, backend: &B, field: &Field<B>) -> Result<Violation<B>> {
        let rewards = LabelBias::rewarding([self.missed, self.spurious]);
        let scores = backend.add_label_bias(&field.scores, &field.truth, rewards)?;
        let labels = backend.cut(&mut field.grid(backend)?, &scores)?.labels;
        let tally = field.tally(backend, &labels)?;
        let [missed, spurious] = tally.errors();
        let hinge = tally.preference(field.pairwise) + self.missed * missed + self.spurious * spurious;
        Ok(Violation { labels, tally, hinge })
    }
}

/// How a model that is trained under some costs does on new scenes.
pub fn outcome(costs: Costs) -> Result<Confusion> {
    let [train, test] = [0..8, 8..16].map(|seeds| seeds.map(|seed| scene(64, seed)).collect::<Vec<_>>());
    let settings = Settings { test: false, ..Settings::default() };
    let model = Trainer::new(&Cpu, &settings).with_margin(costs).train(&train)?.model;
    test.iter().map(|scene| Confusion::between(&holseg::predict(&Cpu, &model, scene.image())?.mask, scene.mask())).sum()
}

fn main() -> Result<()> {
    for (missed, spurious) in [(16.0, 1.0), (1.0, 16.0)] {
        let result = outcome(Costs { missed, spurious })?;
        let (precision, recall) = (result.precision(), result.recall());
        println!("a miss costs {missed}, a false alarm {spurious}: precision {precision:.2}, recall {recall:.2}");
    }
    Ok(())
}
