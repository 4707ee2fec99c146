//! The per-pixel work behind one interface, so that models, inference and learning are written once.
//!
//! A backend offers operations on arrays and the kernels of a random field on the pixel grid. It knows no model and no
//! loss but the factors. Its arrays stay where it computes, and its methods only queue their work. The host waits in
//! the few that return plain values, and in [`Pending::wait`]. All trust their callers to pass matching sizes.

mod affine;
mod canvas;
pub mod check;
mod cpu;
mod crf;
mod device;
mod gpu;
mod links;
mod pairwise;
mod params;
mod perceptron;
pub mod plan;
mod scaling;

use std::ops::Range;
use std::sync::Arc;

pub use affine::{Activation, Affine, HEAD};
pub use canvas::{Canvas, Features, Pick, Shape, Truth, Window};
pub use cpu::Cpu;
pub use crf::{Comparison, Cut, Effort, Tally, Tilt};
pub use device::{Device, Job};
pub use gpu::all_shaders;
pub(crate) use gpu::pascal::Resident;
pub use links::{Link, Links, MOST_LINKS};
pub use pairwise::{EDGE_TERMS, NO_EDGE, Pairwise, edge_terms};
pub use params::{AdamStep, Descent, Params};
pub use perceptron::{Layer, Perceptron, Rows};
pub use scaling::Scaling;
pub(crate) use scaling::luma;

use crate::factor::cardinality::Potential;
use crate::factor::pascal::Sides;
use crate::{Pending, Result};

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Cpu {}
    impl Sealed for crate::Gpu {}
}

/// Where the per-pixel work runs: [`Cpu`] or [`Gpu`](crate::Gpu).
///
/// Grid methods work on a [`Canvas`]. Its `contrasts` hold two floats a pixel, for its edges to the right and downward.
pub trait Backend: sealed::Sealed + Sized + Sync {
    /// An array of `f32`.
    type Floats: Send + Sync;
    /// An array of labels, a byte each.
    type Labels: Send + Sync;
    /// An array of `f32` that never changes.
    type Constants: Send + Sync;
    /// The feature maps of a tile.
    type Maps: Send + Sync;
    /// The outputs of a perceptron's hidden layers, which its backward pass needs.
    type Hidden;
    /// A vector for each of some tokens.
    type Tokens;
    /// Edge weights, and the flow that the last cut left, from which the next one starts.
    type Grid;

    /// What to call it in a report.
    fn describe(&self) -> String;
    /// The floats of planes and maps that suit it at one time. Prediction makes its tiles to fit.
    fn arena_floats(&self) -> usize;
    /// The most pixels that prediction gives it to cut in one piece.
    fn cut_pixels(&self) -> usize;
    /// Starts on the work that has been queued, while the host goes on.
    fn submit(&self) -> Result<()>;

    // Arrays.

    /// An array of one value.
    fn filled(&self, value: f32, len: usize) -> Result<Self::Floats>;
    /// An array of zeros.
    fn zeros(&self, len: usize) -> Result<Self::Floats> {
        self.filled(0.0, len)
    }
    /// A copy of `values`.
    fn upload(&self, values: &[f32]) -> Result<Self::Floats>;
    /// A copy of `labels`.
    fn upload_labels(&self, labels: &[u8]) -> Result<Self::Labels>;
    /// `values` themselves, or a copy where they must be on a device.
    fn constants(&self, values: Arc<Vec<f32>>) -> Result<Self::Constants>;
    /// The first `len` values, as the work so far leaves them.
    fn fetch(&self, values: &Self::Floats, len: usize) -> Result<Pending<'_, Vec<f32>>>;
    /// All the labels, likewise.
    fn fetch_labels(&self, labels: &Self::Labels) -> Result<Pending<'_, Vec<u8>>>;
    /// Waits for the first `len` values.
    fn download(&self, values: &Self::Floats, len: usize) -> Result<Vec<f32>> {
        self.fetch(values, len)?.wait()
    }
    /// Waits for all the labels.
    fn download_labels(&self, labels: &Self::Labels) -> Result<Vec<u8>> {
        self.fetch_labels(labels)?.wait()
    }
    /// The sum of two arrays, such as scores and messages.
    fn add(&self, first: &Self::Floats, second: &Self::Floats) -> Result<Self::Floats>;
    /// `(values + shift) · factor`.
    fn rescale(&self, values: &Self::Floats, shift: f32, factor: f32) -> Result<Self::Floats>;

    // Features, and layers on them.

    /// Computes the maps of some tiles once, for all operations that follow.
    fn keep(&self, tiles: &mut [Features<Self>]) -> Result<()>;
    /// Writes the feature vectors of some pixels of a canvas into a table. The picks are in the order of their pixels.
    fn gather(&self, canvas: &Canvas<'_, Self>, picks: &[Pick], table: &mut Self::Floats) -> Result<()>;
    /// A plane of scores for each output of a perceptron, on rows of a table.
    fn forward_rows(&self, net: Perceptron<'_, Self>, rows: &Rows<'_, Self>) -> Result<(Self::Floats, Self::Hidden)>;
    /// Adds to the gradient of its weights, given the slope of a loss in each of those scores.
    fn backward_rows(
        &self,
        net: Perceptron<'_, Self>,
        rows: &Rows<'_, Self>,
        hidden: Self::Hidden,
        slopes: &Self::Floats,
        gradient: &mut Self::Floats,
    ) -> Result<()>;
    /// A plane of scores for each output, on every pixel of a canvas. Those outside its windows score 0.
    fn forward_canvas(&self, net: Perceptron<'_, Self>, canvas: &Canvas<'_, Self>) -> Result<Self::Floats>;
    /// Adds to the gradient, given the slope in each of those. Pixels without a slope cost next to nothing, and those
    /// outside the windows must have none.
    fn backward_canvas(
        &self,
        net: Perceptron<'_, Self>,
        canvas: &Canvas<'_, Self>,
        slopes: &Self::Floats,
        gradient: &mut Self::Floats,
    ) -> Result<()>;

    // Learning.

    /// The slope of the log loss in each score, for the labels from `first` on, with `offset` added to every score.
    fn log_loss_slopes(
        &self,
        scores: &Self::Floats,
        labels: &Self::Labels,
        first: usize,
        offset: f32,
    ) -> Result<Self::Floats>;
    /// The slope of [`Tally::unary`] in each score: 1 on a false positive and −1 on a false negative.
    fn error_slopes(&self, truth: &Truth<Self>, labels: &Self::Labels) -> Result<Self::Floats>;
    /// The kernel of [`Params::step`].
    fn adam(&self, params: &mut Params<Self>, step: AdamStep) -> Result<()>;

    // Tokens.

    /// Vectors of `width` values, one token after another.
    fn upload_tokens(&self, values: &[f32], width: usize) -> Result<Self::Tokens>;
    /// Waits for them, in the same order.
    fn download_tokens(&self, tokens: &Self::Tokens) -> Result<Vec<f32>>;
    /// An affine map of each token.
    fn affine(&self, map: &Affine<Self::Constants>, tokens: &Self::Tokens, then: Activation) -> Result<Self::Tokens>;
    /// Adds an affine map of each token to `sums`.
    fn add_affine(&self, map: &Affine<Self::Constants>, tokens: &Self::Tokens, sums: &mut Self::Tokens) -> Result<()>;
    /// Standardises each token. `norm` has a gain for each of its values, and then a bias.
    fn layer_norm(&self, norm: &Self::Constants, tokens: &Self::Tokens) -> Result<Self::Tokens>;
    /// For each token and each [`HEAD`] of its query, the mean of all values under the softmax of their keys' products
    /// with it. A token of `split` is its query, its key and its value.
    fn attention(&self, split: &Self::Tokens) -> Result<Self::Tokens>;

    // The random field.

    /// Writes the contrasts of the windows' pixels. Pixels that are void in `detach` get no edges.
    fn contrast(
        &self,
        canvas: &Canvas<'_, Self>,
        detach: Option<&Truth<Self>>,
        contrasts: &mut Self::Floats,
    ) -> Result<()>;
    /// Weighs the edges by [`EDGE_TERMS`] weights that are on the backend.
    fn learned_grid(&self, shape: Shape, contrasts: &Self::Floats, pairwise: &Self::Floats) -> Result<Self::Grid>;
    /// Weighs the edges.
    fn grid(&self, shape: Shape, contrasts: &Self::Floats, pairwise: Pairwise) -> Result<Self::Grid> {
        self.learned_grid(shape, contrasts, &self.upload(&pairwise.weights())?)
    }
    /// The same from weights on the host, with links between the images of the canvas.
    fn linked_grid(&self, shape: Shape, weights: &[f32], links: &Links) -> Result<Self::Grid>;
    /// The rows to give an image of some height in a canvas, so that it is cut as it would be alone.
    fn rows_apart(&self, height: usize) -> usize;
    /// Seeks the labelling that maximises its sum of `scores` less the weight of the edges that it cuts, and gives the
    /// best that a fixed amount of work finds. On the CPU that is exact.
    fn start_cut(&self, grid: &mut Self::Grid, scores: &Self::Floats, effort: Effort) -> Result<Self::Labels>;
    /// Waits for that cut, and goes on until its gap is small enough. Gives its new labels if it had to go on.
    fn finish_cut(&self, grid: &mut Self::Grid, scores: &Self::Floats) -> Result<Option<Self::Labels>>;
    /// The part of a finished cut's [gap](Cut::gap) that belongs to the image in some rows.
    fn gap(&self, grid: &Self::Grid, rows: Range<usize>) -> f64;
    /// A whole cut, with what `read` asks of its labels. Most take a single wait.
    fn cut_and_read<'a, T: 'a>(
        &self,
        grid: &mut Self::Grid,
        scores: &Self::Floats,
        effort: Effort,
        read: impl Fn(&Self::Labels) -> Result<Pending<'a, T>>,
    ) -> Result<T> {
        let early = read(&self.start_cut(grid, scores, effort)?)?;
        self.finish_cut(grid, scores)?.map_or(Ok(early), |labels| read(&labels))?.wait()
    }
    /// A whole cut with [`Effort::Normal`].
    fn cut(&self, grid: &mut Self::Grid, scores: &Self::Floats) -> Result<Cut<Self::Labels>> {
        let early = self.start_cut(grid, scores, Effort::Normal)?;
        let labels = self.finish_cut(grid, scores)?.unwrap_or(early);
        Ok(Cut { labels, gap: self.gap(grid, 0..usize::MAX) })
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
    /// Compares a labelling with the truth. The slope of [`Tally::preference`] in the pairwise weights is added to
    /// `gradient`, if one is given.
    fn fetch_tally(
        &self,
        comparison: Comparison<'_, Self>,
        gradient: Option<&mut Self::Floats>,
    ) -> Result<Pending<'_, Tally>>;
    /// Waits for such a comparison.
    fn tally(
        &self,
        shape: Shape,
        scores: &Self::Floats,
        contrasts: &Self::Floats,
        truth: &Truth<Self>,
        labels: &Self::Labels,
    ) -> Result<Tally> {
        self.fetch_tally(Comparison { shape, scores, contrasts, truth, labels }, None)?.wait()
    }
    /// Scores plus a constant for each true label.
    fn tilt(&self, scores: &Self::Floats, truth: &Truth<Self>, tilt: Tilt) -> Result<Self::Floats>;

    // Factors.

    /// The messages of the factor `scale · (1 − IoU)`.
    fn pascal(&self, incoming: &Self::Floats, truth: &Truth<Self>, scale: f32) -> Result<Self::Floats>;
    /// The labelling that maximises that factor plus the incoming messages.
    fn pascal_labels(&self, incoming: &Self::Floats, truth: &Truth<Self>, scale: f32) -> Result<Self::Labels>;
    /// The messages of `1 − IoU`, for arrays of any size on the host. NaN is refused.
    fn pascal_from_host(&self, incoming: &[f32], truth: &[u8], sides: Sides, outgoing: &mut [f32]) -> Result<()>;
    /// The messages of a cardinality factor in its own units, for finite messages on the host.
    fn cardinality(&self, incoming: &[f32], potential: &Potential) -> Result<Vec<f32>>;
}
