//! All that a backend computes.

use std::ops::Range;

use super::params::AdamStep;
use super::{
    Activation, Affine, Arrays, Canvas, ClassScores, Comparison, Cut, Effort, Features, LabelBias, Links, Pairwise,
    Params, Perceptron, Pick, Rows, Shape, Tally, Truth,
};
use crate::data::LabelCounts;
use crate::factor::cardinality::Potential;
use crate::{Pending, Result};

/// Where the per-pixel work runs: [`Cpu`](crate::Cpu) or [`Gpu`](crate::Gpu).
///
/// Grid methods work on a [`Canvas`]. Its `contrasts` hold two floats a pixel, for its edges to the right and downward.
pub trait Backend: Arrays {
    /// What to call it in a report.
    fn describe(&self) -> String;
    /// The floats of planes and maps that suit it at one time. Prediction makes its tiles to fit.
    fn arena_floats(&self) -> usize;
    /// The most pixels that prediction gives it to cut in one piece.
    fn cut_pixels(&self) -> usize;
    /// Starts on the work that has been queued, while the host goes on.
    fn submit(&self) -> Result<()>;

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
    /// The same as [`Backend::log_loss_slopes`] under the softmax of several planes, each with its own offset.
    fn softmax_slopes(
        &self,
        scores: &Self::Floats,
        labels: &Self::Labels,
        first: usize,
        offsets: &Self::Floats,
    ) -> Result<Self::Floats>;
    /// Each pixel's score for a class, less its best score for any other.
    fn class_margins(&self, scores: ClassScores<'_, Self>) -> Result<Self::Floats>;
    /// Adds to `slopes`, which has a plane for each class, what follows from `weight` times a slope in those margins.
    fn add_margin_slopes(
        &self,
        scores: ClassScores<'_, Self>,
        margin_slopes: &Self::Floats,
        weight: f32,
        slopes: &mut Self::Floats,
    ) -> Result<()>;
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
    /// For each token and each head of its query, the mean of all values under the softmax of their keys' products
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
    /// Weighs the edges by pairwise weights that are on the backend.
    fn learned_grid(&self, shape: Shape, contrasts: &Self::Floats, pairwise: &Self::Floats) -> Result<Self::Grid>;
    /// Weighs the edges.
    fn grid(&self, shape: Shape, contrasts: &Self::Floats, pairwise: Pairwise) -> Result<Self::Grid> {
        self.learned_grid(shape, contrasts, &self.upload(&pairwise.weights())?)
    }
    /// The same from weights on the host, laid out as contrasts are. None of them exceeds `heaviest`.
    fn weighted_grid(&self, shape: Shape, weights: &[f32], heaviest: f32) -> Result<Self::Grid>;
    /// The same with links between the images of the canvas.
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
    fn add_label_bias(&self, scores: &Self::Floats, truth: &Truth<Self>, bias: LabelBias) -> Result<Self::Floats>;

    // Factors.

    /// The messages of the factor `scale · (1 − IoU)`.
    fn pascal(&self, incoming: &Self::Floats, truth: &Truth<Self>, scale: f32) -> Result<Self::Floats>;
    /// The labelling that maximises that factor plus the incoming messages.
    fn pascal_labels(&self, incoming: &Self::Floats, truth: &Truth<Self>, scale: f32) -> Result<Self::Labels>;
    /// The messages of `1 − IoU`, for arrays of any size on the host. NaN is refused.
    fn pascal_from_host(&self, incoming: &[f32], truth: &[u8], counts: LabelCounts, outgoing: &mut [f32])
    -> Result<()>;
    /// The messages of a cardinality factor in its own units, for finite messages on the host.
    fn cardinality(&self, incoming: &[f32], potential: &Potential) -> Result<Vec<f32>>;
}

impl<B: Backend> Params<B> {
    /// Moves each value by about `rate` against its gradient.
    pub fn step(&mut self, backend: &B, rate: f32) -> Result<()> {
        let step = self.next_step(rate);
        backend.adam(self, step)
    }
}
