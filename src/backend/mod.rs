//! The per-pixel work behind one interface, so that inference and learning are written once.
//!
//! A backend keeps its arrays where it computes. Only what a method returns in plain Rust types has left the device.
//! The methods trust their callers to pass arrays of matching sizes.

mod canvas;
pub mod check;
mod cpu;
mod encoder;
mod gpu;
mod links;

use std::ops::Range;

pub use canvas::{Features, Shape, Truth, Window};
pub use cpu::Cpu;
pub use encoder::{Encoder, MOST_PATCHES, Tokens};
pub use gpu::all_shaders;
pub(crate) use gpu::pascal::Resident;
pub use links::{Link, Links, MOST_LINKS};

use crate::Result;
use crate::factor::cardinality::Potential;
use crate::factor::pascal::Sides;
use crate::model::plan::Plan;
use crate::model::{Backbone, EDGE_TERMS, Net, Pairwise};

/// A pixel of a canvas and the row of a table that its features go to.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Pick {
    /// The pixel's index, row by row.
    pub pixel: u32,
    /// The row of the table.
    pub row: u32,
}

/// What to add to the scores of background, foreground and void pixels.
#[derive(Clone, Copy, Debug)]
pub struct Tilt {
    /// Added where the truth is background.
    pub background: f32,
    /// Added where the truth is foreground.
    pub foreground: f32,
    /// Added where the truth is void.
    pub void: f32,
}

impl Tilt {
    /// The same everywhere.
    pub fn uniform(bias: f32) -> Self {
        Self { background: bias, foreground: bias, void: bias }
    }

    /// A reward for each false negative and one for each false positive.
    pub fn rewarding([missed, spurious]: [f64; 2]) -> Self {
        Self { background: spurious as f32, foreground: -missed as f32, void: 0.0 }
    }
}

/// A labelling of a grid, with a certificate of its quality.
pub struct Cut<L> {
    /// 0 or 1 for each pixel.
    pub labels: L,
    /// No labelling scores more than this above it. 0 for an exact cut.
    pub gap: f64,
}

/// How a labelling differs from the truth, on the pixels that are not void.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// False negatives.
    pub missed: u64,
    /// False positives.
    pub spurious: u64,
    /// Its sum of unary scores, less the truth's.
    pub unary: f64,
    /// Its sum of each edge term over the edges that it cuts, less the truth's.
    pub edges: [f64; EDGE_TERMS],
}

impl Tally {
    /// Its false negatives and false positives.
    pub fn errors(&self) -> [f64; 2] {
        [self.missed as f64, self.spurious as f64]
    }

    /// `f(x, y) − f(x, y*)`: by how much the model prefers the labelling to the truth.
    pub fn preference(&self, pairwise: Pairwise) -> f64 {
        self.unary - self.edges.iter().zip(pairwise.weights()).map(|(sum, weight)| sum * f64::from(weight)).sum::<f64>()
    }
}

/// Where the per-pixel work runs.
///
/// Grid methods work on a *canvas*: windows of images stacked one below another, with no edges between them.
/// A canvas's `contrasts` hold two floats a pixel, for its edges to the right and downward.
pub trait Backend: Sized + Sync {
    /// An array of `f32`.
    type Floats: Send + Sync;
    /// An array of labels.
    type Labels: Send + Sync;
    /// Edge weights, and the flow that the last cut left, from which the next one starts.
    type Grid;
    /// The weights of a [`Backbone`].
    type Transformer: Send + Sync;

    /// What to call it in a report.
    fn describe(&self) -> String;

    /// The size of a feature arena that suits it. Prediction makes its tiles to fit.
    fn arena_floats(&self) -> usize;

    /// An array of zeros.
    fn zeros(&self, len: usize) -> Result<Self::Floats>;
    /// A copy of `values`.
    fn upload(&self, values: &[f32]) -> Result<Self::Floats>;
    /// The first `len` values.
    fn download(&self, values: &Self::Floats, len: usize) -> Result<Vec<f32>>;
    /// A copy of `labels`.
    fn upload_labels(&self, labels: &[u8]) -> Result<Self::Labels>;
    /// All the labels.
    fn download_labels(&self, labels: &Self::Labels) -> Result<Vec<u8>>;

    /// Carries out a plan on its inputs and returns the arena.
    fn filter(&self, plan: &Plan, planes: &[f32]) -> Result<Self::Floats>;
    /// Writes the feature vectors of chosen pixels of a window into a table. The window is the whole canvas.
    fn gather(&self, window: Window<'_, Self>, picks: &[Pick], table: &mut Self::Floats) -> Result<()>;

    /// The score of each row of a table.
    fn score_table(&self, net: &Net, table: &Self::Floats) -> Result<Self::Floats>;
    /// Writes a window's scores into its canvas, which is `stride` pixels wide.
    fn score_window(&self, net: &Net, window: Window<'_, Self>, stride: usize, scores: &mut Self::Floats)
    -> Result<()>;
    /// The gradient of the log loss summed over some rows of a table, with `offset` added to every score.
    fn logistic_gradient(
        &self,
        net: &Net,
        table: &Self::Floats,
        labels: &Self::Labels,
        rows: Range<usize>,
        offset: f32,
    ) -> Result<Vec<f32>>;
    /// The gradient of [`Tally::unary`].
    fn hinge_gradient(
        &self,
        net: &Net,
        windows: &[Window<'_, Self>],
        stride: usize,
        truth: &Truth<Self>,
        labels: &Self::Labels,
    ) -> Result<Vec<f32>>;

    /// Writes the contrasts of a window's rows into its canvas. Pixels that are void in `detach` get no edges.
    fn contrast(
        &self,
        window: Window<'_, Self>,
        stride: usize,
        detach: Option<&Truth<Self>>,
        contrasts: &mut Self::Floats,
    ) -> Result<()>;
    /// Weighs the edges.
    fn grid(&self, shape: Shape, contrasts: &Self::Floats, pairwise: Pairwise) -> Result<Self::Grid>;
    /// The same from weights on the host, with links between the images of the canvas.
    fn linked_grid(&self, shape: Shape, weights: &[f32], links: &Links) -> Result<Self::Grid>;
    /// The labelling that maximises its sum of `scores` less the weight of the edges that it cuts.
    fn cut(&self, grid: &mut Self::Grid, scores: &Self::Floats) -> Result<Cut<Self::Labels>>;
    /// The same with a far smaller gap, for when the labels matter and not only their score: two distant labellings
    /// may score nearly alike.
    fn cut_closely(&self, grid: &mut Self::Grid, scores: &Self::Floats) -> Result<Cut<Self::Labels>> {
        self.cut(grid, scores)
    }
    /// The log odds of each pixel after some rounds of mean-field inference, which start from a labelling.
    fn mean_field(
        &self,
        shape: Shape,
        contrasts: &Self::Floats,
        pairwise: Pairwise,
        scores: &Self::Floats,
        start: &Self::Labels,
    ) -> Result<Self::Floats>;
    /// Compares a labelling with the truth.
    fn tally(
        &self,
        shape: Shape,
        scores: &Self::Floats,
        contrasts: &Self::Floats,
        truth: &Truth<Self>,
        labels: &Self::Labels,
    ) -> Result<Tally>;

    /// Scores plus a constant for each true label.
    fn tilt(&self, scores: &Self::Floats, truth: &Truth<Self>, tilt: Tilt) -> Result<Self::Floats>;
    /// Scores plus messages.
    fn add(&self, scores: &Self::Floats, messages: &Self::Floats) -> Result<Self::Floats>;
    /// The messages of the factor `scale · (1 − IoU)`.
    fn pascal(&self, incoming: &Self::Floats, truth: &Truth<Self>, scale: f32) -> Result<Self::Floats>;
    /// The labelling that maximises that factor plus the incoming messages.
    fn pascal_labels(&self, incoming: &Self::Floats, truth: &Truth<Self>, scale: f32) -> Result<Self::Labels>;
    /// The messages of `1 − IoU`, for arrays of any size on the host. NaN is refused.
    fn pascal_from_host(&self, incoming: &[f32], truth: &[u8], sides: Sides, outgoing: &mut [f32]) -> Result<()>;
    /// The messages of a cardinality factor in its own units, for finite messages on the host.
    fn cardinality(&self, incoming: &[f32], potential: &Potential) -> Result<Vec<f32>>;

    /// Puts a backbone's weights where they are used.
    fn transformer(&self, backbone: &Backbone) -> Result<Self::Transformer>;
    /// The last hidden state of each token in turn. [`Encoder`] makes the tokens.
    fn encode(&self, transformer: &Self::Transformer, tokens: &Tokens) -> Result<Vec<f32>>;
}

/// The rounds of [`Backend::mean_field`].
const MEAN_FIELD_ROUNDS: usize = 5;
/// Turns its starting labels into log odds.
const CERTAIN: Tilt = Tilt { background: -20.0, foreground: 20.0, void: 0.0 };
