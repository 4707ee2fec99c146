//! A feature computation as a list of kernel calls over one array of floats, the *arena*.
//!
//! Features stay at the resolution at which they are computed, in *maps* of [`DEPTH`] values a cell. A pixel's feature
//! vector is the bilinear sample of every map, so it exists only while the pixel is being scored.

/// The values in one cell of a map.
pub const DEPTH: usize = 16;

/// A part of the arena: `planes` × `height` × `width` × `depth` floats. `Region` in `shaders/include/arena.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The index of its first float.
    pub offset: usize,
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
    /// Half the width and height.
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
}

/// How to compute and sample the features of one image.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The scaled channels, with which the arena begins.
    pub image: Region,
    /// What a squared difference between neighbours is multiplied by to give an edge's contrast.
    pub contrast_scale: f32,
    /// The kernel calls, in order.
    pub steps: Vec<Step>,
    /// The maps that make up a feature vector, in order.
    pub maps: Vec<Region>,
}

impl Plan {
    pub(crate) fn new(width: usize, height: usize, planes: usize, contrast_scale: f32) -> Self {
        let image = Region { offset: 0, width, height, planes, depth: 1, level: 0 };
        Self { image, contrast_scale, steps: Vec::new(), maps: Vec::new() }
    }

    /// The floats in the arena.
    pub fn arena_len(&self) -> usize {
        self.steps.last().map_or(self.image, |step| step.target).range().end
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
                Region { width: like.width.div_ceil(2), height: like.height.div_ceil(2), level: like.level + 1, ..like }
            }
            _ => Region { planes: 1, depth: DEPTH, ..like },
        };
        self.steps.push(Step { kernel, source, smooth, target });
        target
    }

    /// A step whose output is part of the feature vector.
    pub(super) fn feature(&mut self, kernel: Kernel, source: Region, smooth: Region) -> Region {
        let map = self.step(kernel, source, smooth);
        self.maps.push(map);
        map
    }

    /// `source` at half the size, computed once however often it is asked for.
    pub(super) fn reduce(&mut self, source: Region) -> Region {
        let done = self.steps.iter().find(|step| step.kernel == Kernel::Reduce && step.source == source).copied();
        done.map_or_else(|| self.step(Kernel::Reduce, source, source), |step| step.target)
    }
}
