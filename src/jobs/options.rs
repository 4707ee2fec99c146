//! From what a user has asked for to checked settings.

use std::path::PathBuf;

use super::{Event, Runner};
use crate::infer::Distance;
use crate::learn::{Learner, Loss, Settings};
use crate::unary::{Backbone, FeatureKind, UnaryKind};
use crate::{Error, Result};

/// Settings, and the options that have a use only beside certain others. Giving one where it has none is an error.
#[derive(Clone, Debug, Default)]
pub struct TrainOptions {
    /// The settings that the other fields complete.
    pub settings: Settings,
    /// [`Settings::unary`]. Without it, the cutting-plane learner takes a linear one.
    pub unary: Option<UnaryKind>,
    /// [`Settings::cost`], for the cutting-plane learner.
    pub cost: Option<f64>,
    /// [`Settings::fullness`], for a loss that does not take boxes as masks.
    pub fullness: Option<f64>,
    /// [`Semi::distance`](crate::learn::Semi::distance), for a regulariser that has the graph.
    pub graph_distance: Option<Distance>,
    /// For pretrained features: the folder of their weights, if not the Hugging Face cache.
    pub weights: Option<PathBuf>,
}

impl TrainOptions {
    /// The checked settings, as yet without a backbone.
    pub fn complete(&self) -> Result<Settings> {
        let mut settings = self.settings.clone();
        let is_solved = settings.learner == Learner::CuttingPlane;
        settings.unary = self.unary.unwrap_or(if is_solved { UnaryKind::Linear } else { settings.unary });
        settings.cost = self.cost.unwrap_or(settings.cost);
        settings.fullness = self.fullness.unwrap_or(settings.fullness);
        settings.semi.distance = self.graph_distance.unwrap_or(settings.semi.distance);
        settings.check()?;
        Error::usage_if(self.cost.is_some() && !is_solved, "the option `cost` goes with `learner=cutting-plane`")?;
        Error::usage_if(
            self.fullness.is_some() && !matches!(settings.loss, Loss::Auto | Loss::Lbc | Loss::Fullness),
            "the option `fullness` does not go with this loss, which takes boxes as masks",
        )?;
        let message = "the option `graph_distance` goes with a regularizer that has the graph";
        Error::usage_if(self.graph_distance.is_some() && !settings.semi.regularizer.has_graph(), message)?;
        let message = "the option `weights` goes with `features=dinov2-small`";
        Error::usage_if(self.weights.is_some() && !self.has_backbone(), message)?;
        Ok(settings)
    }

    /// Whether the features are pretrained ones.
    pub fn has_backbone(&self) -> bool {
        self.settings.features == FeatureKind::Dinov2Small
    }

    /// The same settings with their backbone. It may be downloaded, so all that can be refused should come first.
    pub fn complete_with_backbone(&self, runner: &Runner<'_>) -> Result<Settings> {
        let mut settings = self.complete()?;
        if let Some(folder) = &self.weights {
            settings.backbone = Some(Backbone::open(folder)?);
        } else if self.has_backbone() && settings.backbone.is_none() {
            settings.backbone = Some(Backbone::fetch(&|done| runner.tell(Event::Downloading(done)))?);
        }
        Ok(settings)
    }
}
