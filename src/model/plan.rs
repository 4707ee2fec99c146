//! A feature computation as a list of kernel calls over one array of floats, the *arena*.
//!
//! Features stay at the resolution at which they are computed, in *maps* of [`DEPTH`] values a cell. A pixel's feature
//! vector is the bilinear sample of every map, so it exists only while the pixel is being scored.
//!
//! A plan is for one tile. Its arena begins with a window on each level of the pyramid, wide enough that the tile's
//! features are those of the whole image.

use crate::data::Rect;

/// The values in one cell of a map.
pub const DEPTH: usize = 16;

/// A part of the arena: `planes` × `height` × `width` × `depth` floats. `Region` in `shaders/include/arena.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The index of its first float.
    pub offset: usize,
    /// Its first column and row, in cells of the whole image.
    pub corner: [usize; 2],
    /// Cells in a row.
    pub width: usize,
    /// Rows in a plane.
    pub height: usize,
    /// Planes, one after another. A map has one.
    pub planes: usize,
    /// Floats in a cell: 1, or [`DEPTH`] in a map.
    pub depth: usize,
    /// A cell is `2^level` pixels wide.
    pub level: u32,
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

    /// Its floats in the arena.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.planes * self.pixels() * self.depth
    }

    /// Its planes, at most `size` at a time.
    pub(super) fn groups(self, size: usize) -> impl Iterator<Item = Self> {
        let group = move |first| Self {
            offset: self.offset + first * self.pixels(),
            planes: size.min(self.planes - first),
            ..self
        };
        (0..self.planes).step_by(size).map(group)
    }
}

/// A feature kernel. Each is a shader and a CPU function of the same name; `docs/model.md` lists their outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// One kernel call. Its target lies after its sources.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// What to compute.
    pub kernel: Kernel,
    /// The main input.
    pub source: Region,
    /// A smoother version of it, for the kernels that take two inputs.
    pub smooth: Region,
    /// The output.
    pub target: Region,
    /// All the image's cells at the level of the output.
    pub frame: Rect,
}

/// How to compute and sample the features of one tile.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The whole image, in pixels.
    pub frame: Rect,
    /// The scaled channels with which the arena begins. The first is at full resolution.
    pub inputs: Vec<Region>,
    /// Whether the last of them holds hints instead.
    pub has_hints: bool,
    /// What a squared difference between neighbours is multiplied by to give an edge's contrast.
    pub contrast_scale: f32,
    /// The mix of [`Kernel::Opponent`].
    pub brightness: [f32; 3],
    /// The kernel calls, in order.
    pub steps: Vec<Step>,
    /// The maps that make up a feature vector, in order.
    pub maps: Vec<Region>,
}

impl Plan {
    pub(super) fn new(frame: Rect, contrast_scale: f32, brightness: [f32; 3]) -> Self {
        Self {
            frame,
            inputs: Vec::new(),
            has_hints: false,
            contrast_scale,
            brightness,
            steps: Vec::new(),
            maps: Vec::new(),
        }
    }

    /// Asks for some cells of a level. All inputs come before the first step.
    pub(super) fn input(&mut self, level: u32, cells: Rect, planes: usize) -> Region {
        let Rect { x, y, width, height } = cells.within(self.frame.at_level(level));
        let region = Region { offset: self.arena_len(), corner: [x, y], width, height, planes, depth: 1, level };
        self.inputs.push(region);
        region
    }

    /// The floats in the arena.
    pub fn arena_len(&self) -> usize {
        self.steps.last().map(|step| &step.target).or(self.inputs.last()).map_or(0, |last| last.range().end)
    }

    /// The length of a feature vector.
    pub fn dimensions(&self) -> usize {
        DEPTH * self.maps.len()
    }

    pub(crate) fn step(&mut self, kernel: Kernel, source: Region, smooth: Region) -> Region {
        let like = Region { offset: self.arena_len().next_multiple_of(DEPTH), ..source };
        let target = match kernel {
            Kernel::Smooth => like,
            Kernel::Opponent => Region { planes: 3, ..like },
            Kernel::Reduce => {
                let Rect { x, y, width, height } = like.rect().at_level(1);
                Region { corner: [x, y], width, height, level: like.level + 1, ..like }
            }
            _ => Region { planes: 1, depth: DEPTH, ..like },
        };
        self.steps.push(Step { kernel, source, smooth, target, frame: self.frame.at_level(target.level) });
        target
    }

    /// A step whose output is part of the feature vector.
    pub(super) fn feature(&mut self, kernel: Kernel, source: Region, smooth: Region) -> Region {
        let map = self.step(kernel, source, smooth);
        self.maps.push(map);
        map
    }
}
