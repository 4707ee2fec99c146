//! Which features a model reads, as a plan that either backend can carry out.

use serde::{Deserialize, Serialize};

use super::Input;
use crate::backend::plan::{DEPTH, Kernel, Plan, Region};
use crate::backend::{Backend, Features};
use crate::data::{Rect, View};
use crate::unary::Probe;
use crate::unary::dinov2::extra_planes;
use crate::{Result, ensure};

/// The most pyramid levels that a bank has.
pub(crate) const MAX_LEVELS: u32 = 8;
/// Position features are computed on the first level with at most this many pixels.
const LAYOUT_PIXELS: usize = 48_000;

/// The brightness of a bank that has not learned its own.
pub(crate) const LUMINANCE: [f32; 3] = [0.25, 0.5, 0.25];

/// The family of per-pixel features.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FeatureKind {
    /// Colour, edges, lines and texture at several scales
    #[default]
    Filters,
    /// The image's channels as they are
    Raw,
    /// The patch features of the pretrained DINOv2-small, beside the filters
    Dinov2Small,
}

/// The recipe for a model's features.
#[derive(Clone, Debug, PartialEq)]
pub struct FeatureBank {
    pub(crate) kind: FeatureKind,
    pub(crate) levels: u32,
    pub(crate) position: bool,
    pub(crate) brightness: [f32; 3],
    pub(crate) input: Input,
    /// With [`FeatureKind::Dinov2Small`], once it has been fitted.
    pub(crate) probe: Option<Probe>,
}

impl FeatureBank {
    /// A bank without position features for images whose shorter side is about `side`.
    pub(crate) fn new(kind: FeatureKind, input: Input, side: usize) -> Self {
        let levels = (side / 5).max(1).ilog2().clamp(2, MAX_LEVELS);
        Self { kind, levels, position: false, brightness: LUMINANCE, input, probe: None }
    }

    /// The scaling of the image's channels.
    pub fn input(&self) -> &Input {
        &self.input
    }

    /// What is made of a backbone's features, if the bank has them.
    pub fn probe(&self) -> Option<&Probe> {
        self.probe.as_ref()
    }

    /// The mix of red, green and blue in which edges, lines and texture are looked for.
    pub fn brightness(&self) -> [f32; 3] {
        self.brightness
    }

    /// Whether the features tell where a pixel is in the frame.
    pub fn has_position(&self) -> bool {
        self.position
    }

    /// The number of features of a pixel.
    pub fn dimensions(&self) -> usize {
        self.maps().len() * DEPTH
    }

    /// The number of planes that a backbone adds. They are the last features, padded to whole maps.
    pub(crate) fn extra_planes(&self) -> usize {
        self.probe.as_ref().map_or(0, |probe| extra_planes(probe.planes))
    }

    /// The maps of a single pixel.
    pub(crate) fn maps(&self) -> Vec<Region> {
        self.plan(Rect::whole(1, 1), Rect::whole(1, 1)).maps
    }

    /// The side of the largest square tile whose arena has at most this many floats, as a power of two.
    pub fn tile_side(&self, floats: usize) -> usize {
        let frame = Rect::whole(1 << 13, 1 << 13);
        let fits = |side: &usize| self.plan(frame, frame.around([1 << 12; 2], [*side; 2])).arena_len() <= floats;
        [1024, 512, 256, 128, 64].into_iter().find(fits).unwrap_or(32)
    }

    /// The features of a tile of a view.
    pub fn features<B: Backend>(&self, view: &View, tile: Rect) -> Result<Features<B>> {
        let level = view.extra_level();
        ensure!(level.is_some() || self.probe.is_none(), "these features need a pyramid from `Predictor::pyramid`");
        self.input.scaling.check_channels(view.channels())?;
        Ok(Features::new(self.plan_with(view.frame(), tile, level.unwrap_or(0)), view.clone()))
    }

    /// Enough of a view for [`Backend::contrast`], which needs no extra planes.
    pub(crate) fn pixels<B: Backend>(&self, view: &View) -> Result<Features<B>> {
        self.input.scaling.check_channels(view.channels())?;
        Ok(Features::new(self.empty_plan(view.frame()), view.clone()))
    }

    fn empty_plan(&self, frame: Rect) -> Plan {
        Plan::new(frame, self.input.scaling.clone(), self.input.contrast_scale, self.brightness)
    }

    /// The steps that compute the features of a tile of an image.
    pub fn plan(&self, frame: Rect, tile: Rect) -> Plan {
        self.plan_with(frame, tile, 0)
    }

    /// The same for an image whose extra planes, if the bank reads any, are on some level.
    fn plan_with(&self, frame: Rect, tile: Rect, extra_level: u32) -> Plan {
        let (mut plan, channels) = (self.empty_plan(frame), self.input.channels());
        if self.kind == FeatureKind::Raw {
            for channels in plan.input(0, tile.grown(1, frame), channels).groups(DEPTH) {
                plan.feature(Kernel::Interleave, channels, channels);
            }
            return plan;
        }
        let levels: Vec<_> =
            (0..self.levels).map(|level| plan.input(level, surroundings(tile, level), channels)).collect();
        let layout = self.position.then(|| {
            let level = (0..).find(|&level| frame.at_level(level).area() <= LAYOUT_PIXELS).expect("levels shrink");
            let own = tile.at_level(level).grown(1, frame);
            [plan.input(level, own, channels), plan.input(level + 2, frame, channels)]
        });
        plan.has_extra = self.probe.is_some();
        let extra_cells = tile.at_level(extra_level).grown(1, frame);
        let extra = plan.has_extra.then(|| plan.input(extra_level, extra_cells, self.extra_planes()));
        for channels in levels.into_iter().flat_map(|level| level.groups(3)) {
            let colours = plan.step(Kernel::Opponent, channels, channels);
            add_filters(&mut plan, colours);
        }
        if let Some(inputs) = layout {
            let [own, peers] = inputs
                .map(|input| Region { planes: channels.min(3), ..input })
                .map(|input| plan.step(Kernel::Opponent, input, input));
            plan.feature(Kernel::Layout, own, peers);
        }
        for planes in extra.into_iter().flat_map(|extra| extra.groups(DEPTH)) {
            plan.feature(Kernel::Interleave, planes, planes);
        }
        plan
    }
}

/// The cells of a level on which a tile's features depend, in whole blocks of those that are pooled.
fn surroundings(tile: Rect, level: u32) -> Rect {
    let (reach, block) = match level {
        0..2 => (16, 4),
        2 => (12, 4),
        _ => (4, 1),
    };
    tile.at_level(level)
        .map(|span| (span.start / block * block).saturating_sub(reach)..span.end.next_multiple_of(block) + reach)
}

fn add_filters(plan: &mut Plan, sharp: Region) {
    let smooth = plan.step(Kernel::Smooth, sharp, sharp);
    let responses = plan.feature(Kernel::Responses, sharp, smooth);
    if sharp.level < 3 {
        add_pooled(plan, responses);
        let lines = plan.feature(Kernel::Lines, sharp, smooth);
        if sharp.level < 2 {
            add_pooled(plan, lines);
        }
    }
    if (1..3).contains(&sharp.level) {
        plan.feature(Kernel::Rays, sharp, smooth);
    }
}

/// Texture: a map's local averages, two levels up.
fn add_pooled(plan: &mut Plan, map: Region) {
    let halved = plan.step(Kernel::Reduce, map, map);
    plan.feature(Kernel::Reduce, halved, halved);
}
