//! The arguments and results of the kernels on a grid of pixels.

use super::{Arrays, EDGE_TERMS, Pairwise, Shape, Truth};

/// The rounds of [`Backend::mean_field`].
pub(super) const MEAN_FIELD_ROUNDS: usize = 5;
/// Turns its starting labels into log odds.
pub(super) const CERTAIN: LabelBias = LabelBias { background: -20.0, foreground: 20.0, void: 0.0 };

/// How closely a cut is solved where it is not exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// For a step of training, which takes the labels of `Backend::start_cut` as they are.
    Rough,
    /// To a gap of about 10⁻⁴ of the weight of the edges that are cut.
    Normal,
    /// To 10⁻⁶, for when the labels matter and not only their score: two distant labellings may score nearly alike.
    Close,
    /// The same, but the CPU gives up on a cut that takes many times the usual work, and reports an infinite gap.
    Bounded,
}

/// What [`Backend::fetch_tally`] compares.
#[doc(hidden)]
pub struct Comparison<'a, B: Arrays> {
    pub shape: Shape,
    pub scores: &'a B::Floats,
    pub contrasts: &'a B::Floats,
    pub truth: &'a Truth<B>,
    /// Another labelling.
    pub labels: &'a B::Labels,
}

/// The scores of several classes, one plane after another, and the class that a kernel sets against the others.
pub struct ClassScores<'a, B: Arrays> {
    /// The scores.
    pub scores: &'a B::Floats,
    /// Their planes: at least two.
    pub planes: usize,
    /// The plane of that class.
    pub class: u8,
}

/// What to add to the scores of background, foreground and void pixels.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct LabelBias {
    /// Added where the truth is background.
    pub background: f32,
    /// Added where the truth is foreground.
    pub foreground: f32,
    /// Added where the truth is void.
    pub void: f32,
}

impl LabelBias {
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
