//! Which features a model reads, as a plan that either backend can carry out.

use serde::{Deserialize, Serialize};

use super::Input;
use super::plan::{DEPTH, Kernel, Plan, Region};

/// The most pyramid levels that a bank has.
pub(super) const MAX_LEVELS: u32 = 8;
/// Position features are computed on the first level with at most this many pixels.
const LAYOUT_PIXELS: usize = 48_000;

/// The family of per-pixel features.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum FeatureKind {
    /// Colour, edges, lines and texture at several scales
    #[default]
    Filters,
    /// The image's channels as they are
    Raw,
}

/// The recipe for a model's features.
#[derive(Clone, Debug, PartialEq)]
pub struct Bank {
    pub(crate) kind: FeatureKind,
    pub(crate) levels: u32,
    pub(crate) position: bool,
    pub(crate) input: Input,
}

impl Bank {
    /// A bank without position features for images whose shorter side is about `side`.
    pub(crate) fn new(kind: FeatureKind, input: Input, side: usize) -> Self {
        let levels = (side / 5).max(1).ilog2().clamp(2, MAX_LEVELS);
        Self { kind, levels, position: false, input }
    }

    /// The scaling of the image's channels.
    pub fn input(&self) -> &Input {
        &self.input
    }

    /// Whether the features tell where a pixel is in the frame.
    pub fn has_position(&self) -> bool {
        self.position
    }

    /// The number of features of a pixel.
    pub fn dimensions(&self) -> usize {
        self.plan(1, 1).dimensions()
    }

    /// The steps that compute the features of an image of this size.
    pub fn plan(&self, width: usize, height: usize) -> Plan {
        let mut plan = Plan::new(width, height, self.input.channels(), self.input.contrast_scale);
        let image = plan.image;
        match self.kind {
            FeatureKind::Raw => {
                for channels in image.groups(DEPTH) {
                    plan.feature(Kernel::Interleave, channels, channels);
                }
            }
            FeatureKind::Filters => {
                for (group, channels) in image.groups(3).enumerate() {
                    let colours = plan.step(Kernel::Opponent, channels, channels);
                    self.add_filters(&mut plan, colours);
                    if self.position && group == 0 {
                        add_layout(&mut plan, colours);
                    }
                }
            }
        }
        plan
    }

    fn add_filters(&self, plan: &mut Plan, mut sharp: Region) {
        for level in 0..self.levels {
            if level > 0 {
                sharp = plan.reduce(sharp);
            }
            let smooth = plan.step(Kernel::Smooth, sharp, sharp);
            let responses = plan.feature(Kernel::Responses, sharp, smooth);
            if level < 3 {
                add_pooled(plan, responses);
                let lines = plan.feature(Kernel::Lines, sharp, smooth);
                if level < 2 {
                    add_pooled(plan, lines);
                }
            }
            if (1..3).contains(&level) {
                plan.feature(Kernel::Rays, sharp, smooth);
            }
        }
    }
}

/// Texture: a map's local averages, two levels up.
fn add_pooled(plan: &mut Plan, map: Region) {
    let halved = plan.reduce(map);
    plan.feature(Kernel::Reduce, halved, halved);
}

fn add_layout(plan: &mut Plan, mut colours: Region) {
    while colours.pixels() > LAYOUT_PIXELS {
        colours = plan.reduce(colours);
    }
    let halved = plan.reduce(colours);
    let peers = plan.reduce(halved);
    plan.feature(Kernel::Layout, colours, peers);
}
