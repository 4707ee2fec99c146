//! A feature computation as a list of kernel calls over two arrays of floats, of *planes* and of *maps*.
//!
//! Features stay at the resolution at which they are computed, in *maps* of [`DEPTH`] values a cell. A pixel's feature
//! vector is the bilinear sample of every map, so it exists only while the pixel is being scored.
//!
//! A plan is for one tile. Its planes begin with a window on each level of the pyramid, wide enough that the tile's
//! features are those of the whole image.

use super::Scaling;
use crate::data::Rect;

/// The values in one cell of a map.
pub const DEPTH: usize = 16;

/// Some planes, or a map: `planes` × `height` × `width` × `depth` floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The index of its first float, among the planes or among the maps.
    pub offset: usize,
    /// Its first column and row, in cells of the whole image.
    pub corner: [usize; 2],
    pub width: usize,
    pub height: usize,
    /// Planes, one after another. A map has one.
    pub planes: usize,
    /// Floats in a cell: 1, or [`DEPTH`] in a map.
    pub depth: usize,
    /// A cell is `2^level` pixels wide.
    pub level: u32,
    /// The kernel calls that lead to it, one after another. Regions of one stage do not depend on each other.
    pub stage: u32,
}

impl Region {
    /// Cells in a plane.
    pub fn pixels(&self) -> usize {
        self.width * self.height
    }

    /// Its cells in the whole image.
    pub fn rect(&self) -> Rect {
        Rect { x: self.corner[0], y: self.corner[1], width: self.width, height: self.height }
    }

    /// A rectangle of the image's pixels, as counted from the region's corner.
    pub fn local(&self, pixels: Rect) -> Rect {
        Rect { x: pixels.x - (self.corner[0] << self.level), y: pixels.y - (self.corner[1] << self.level), ..pixels }
    }

    /// Its floats in its array.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.planes * self.pixels() * self.depth
    }

    /// Its planes, at most `size` at a time.
    pub(crate) fn groups(self, size: usize) -> impl Iterator<Item = Self> {
        let group = move |first| Self {
            offset: self.offset + first * self.pixels(),
            planes: size.min(self.planes - first),
            ..self
        };
        (0..self.planes).step_by(size).map(group)
    }
}

/// The two cells around a pixel on one axis, and the weight of the second.
#[inline(always)]
pub(super) fn around(pixel: usize, level: u32, cells: usize) -> (usize, usize, f32) {
    let half_pixels = (2 * pixel + 1).saturating_sub(1 << level);
    let first = half_pixels >> (level + 1);
    let weight = (half_pixels & ((2 << level) - 1)) as i32 as f32 * f32::from_bits((126 - level) << 23);
    (first, (first + 1).min(cells - 1), weight)
}

/// A feature kernel. Each is a shader and a CPU function of the same name; `docs/model.md` lists their outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kernel {
    /// Up to [`DEPTH`] planes as one map.
    Interleave,
    /// Up to three planes as brightness and two colour differences.
    Opponent,
    /// A binomial blur with σ = 1.
    Smooth,
    /// A map at half the width and height.
    Reduce,
    /// Colour, gradient and curvature.
    Responses,
    /// Brightness along straight lines through the cell.
    Lines,
    /// How far the cell's colour extends in each direction.
    Rays,
    /// Where the cell, and all that has its colour, lie in the frame.
    Layout,
}

impl Kernel {
    pub(super) fn name(self) -> &'static str {
        ["interleave", "opponent", "smooth", "reduce", "responses", "lines", "rays", "layout"][self as usize]
    }
}

/// One kernel call. Its target lies after its sources.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub kernel: Kernel,
    pub source: Region,
    /// A smoother version of it, for the kernels that take two inputs.
    pub smooth: Region,
    pub target: Region,
    /// All the image's cells at the level of the output.
    pub frame: Rect,
}

/// How to compute and sample the features of one tile.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The whole image, in pixels.
    pub frame: Rect,
    /// The scaled channels with which the planes begin. The first is at full resolution.
    pub inputs: Vec<Region>,
    /// Whether the last of them holds extra planes instead.
    pub has_extra: bool,
    pub scaling: Scaling,
    /// What a squared difference between neighbours is multiplied by to give an edge's contrast.
    pub contrast_scale: f32,
    /// The mix of [`Kernel::Opponent`].
    pub brightness: [f32; 3],
    pub steps: Vec<Step>,
    /// The maps that make up a feature vector, in order.
    pub maps: Vec<Region>,
    /// The floats of all planes.
    pub planes_len: usize,
    /// The floats of all maps, those on the way to others included.
    pub maps_len: usize,
}

impl Plan {
    pub(crate) fn new(frame: Rect, scaling: Scaling, contrast_scale: f32, brightness: [f32; 3]) -> Self {
        Self {
            frame,
            inputs: Vec::new(),
            has_extra: false,
            scaling,
            contrast_scale,
            brightness,
            steps: Vec::new(),
            maps: Vec::new(),
            planes_len: 0,
            maps_len: 0,
        }
    }

    /// The plan that holds some scaled pixels of the same image, and no features.
    pub(super) fn pixels_only(&self, pixels: Rect) -> Self {
        let mut plan = Self::new(self.frame, self.scaling.clone(), self.contrast_scale, self.brightness);
        plan.input(0, pixels, self.scaling.channels());
        plan
    }

    /// Asks for some cells of a level. All inputs come before the first step.
    pub(crate) fn input(&mut self, level: u32, cells: Rect, planes: usize) -> Region {
        let Rect { x, y, width, height } = cells.within(self.frame.at_level(level));
        let region = self.place(Region { offset: 0, corner: [x, y], width, height, planes, depth: 1, level, stage: 0 });
        self.inputs.push(region);
        region
    }

    /// The inputs that are the image's channels, and the one that is its extra planes.
    pub(super) fn split_inputs(&self) -> (&[Region], Option<Region>) {
        let (channels, extra) = self.inputs.split_at(self.inputs.len() - usize::from(self.has_extra));
        (channels, extra.first().copied())
    }

    /// Gives a region the next free floats of its array.
    fn place(&mut self, region: Region) -> Region {
        let len = if region.depth == 1 { &mut self.planes_len } else { &mut self.maps_len };
        let placed = Region { offset: *len, ..region };
        *len = placed.range().end;
        placed
    }

    /// The floats of its planes and maps together.
    pub fn arena_len(&self) -> usize {
        self.planes_len + self.maps_len
    }

    /// The length of a feature vector.
    pub fn dimensions(&self) -> usize {
        DEPTH * self.maps.len()
    }

    /// The places among [`Plan::maps`] of the maps that have the same cells, for each such group. The finest is first.
    pub(super) fn map_groups(&self) -> Vec<Vec<usize>> {
        let cells = |column: usize| (self.maps[column].level, self.maps[column].rect());
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for column in 0..self.maps.len() {
            match groups.iter_mut().find(|group| cells(group[0]) == cells(column)) {
                Some(group) => group.push(column),
                None => groups.push(vec![column]),
            }
        }
        groups
    }

    pub(crate) fn step(&mut self, kernel: Kernel, source: Region, smooth: Region) -> Region {
        let like = Region { stage: source.stage.max(smooth.stage) + 1, ..source };
        let target = self.place(match kernel {
            Kernel::Smooth => like,
            Kernel::Opponent => Region { planes: 3, ..like },
            Kernel::Reduce => {
                let Rect { x, y, width, height } = like.rect().at_level(1);
                Region { corner: [x, y], width, height, level: like.level + 1, ..like }
            }
            _ => Region { planes: 1, depth: DEPTH, ..like },
        });
        self.steps.push(Step { kernel, source, smooth, target, frame: self.frame.at_level(target.level) });
        target
    }

    /// A step whose output is part of the feature vector.
    pub(crate) fn feature(&mut self, kernel: Kernel, source: Region, smooth: Region) -> Region {
        let map = self.step(kernel, source, smooth);
        self.maps.push(map);
        map
    }
}
