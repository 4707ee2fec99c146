//! One example as training sees it: always as a summary, and loaded while it is needed.

use serde::{Deserialize, Serialize};

use crate::data::{ClassCounts, Classes, Mask, Pyramid, Rect};
use crate::learn::Loss;
use crate::learn::weak::WeakLabel;
use crate::unary::Moments;

/// The longest and shortest side of a block.
pub const MAX_BLOCK_SIDE: usize = 256;
const MIN_BLOCK_SIDE: usize = 8;
/// An image has at least this many blocks each way, if they are long enough.
const MIN_BLOCKS: usize = 4;

/// A rectangle of an example, with the counts of its labels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Piece {
    pub example: usize,
    pub rect: Rect,
    pub counts: ClassCounts,
}

/// What is known of an example without loading it.
pub struct Summary {
    pub name: String,
    pub moments: Moments,
    pub classes: Classes,
    /// None for an image without labels.
    pub loss: Option<Loss>,
    /// Of its image, and of its labels.
    pub fingerprints: [u64; 2],
    /// Its least and greatest value, unless it has 8 bits.
    pub range: Option<[f32; 2]>,
    pub is_trimap: bool,
    pub has_full_mask: bool,
    /// Whether its first labels cover at least a quarter of it, as strokes do not.
    pub has_outlines: bool,
    /// Whether its labels leave something open.
    pub is_latent: bool,
    pub whole: Piece,
    pub blocks: Vec<Piece>,
}

impl Summary {
    /// Whether it has labels that training may see.
    pub fn is_learned_from(&self) -> bool {
        self.loss.is_some() && self.whole.counts.known() > 0
    }

    /// Zero, unless the values lie in a sliver far from it. A gain about zero would then move them out of sight.
    pub fn black(&self) -> f32 {
        let range = self.range.filter(|[low, high]| low < high);
        let sliver = range.filter(|[low, high]| low.max(-high) > high - low);
        sliver.map_or(0.0, |[low, high]| 0f32.clamp(low - (high - low) / 4.0, high + (high - low) / 4.0))
    }

    /// Its share of the memory. Grey counts as colour, since a mask and a pyramid come with it.
    pub fn values(&self) -> usize {
        self.whole.rect.area() * self.moments.channels().max(3)
    }
}

/// An example at the model's scale.
#[derive(Clone)]
pub struct Loaded {
    pub pyramid: Pyramid,
    /// The labels to train on. For weak labels they are the latest positive example.
    pub mask: Mask,
    pub latent: WeakLabel,
    /// The value about which its brightness is varied.
    pub black: f32,
    /// The share of the usual range by which its colours are varied.
    pub tint_share: f64,
    /// What it is compared with other images by, if it has pretrained features.
    pub descriptor: Option<Vec<f32>>,
}

/// The rectangle of an example as one piece, and as blocks.
pub fn pieces_of(example: usize, mask: &Mask) -> (Piece, Vec<Piece>) {
    let spans = |len: usize| {
        let count = len.div_ceil(MAX_BLOCK_SIDE).max(MIN_BLOCKS.min(len / MIN_BLOCK_SIDE));
        (0..count).map(move |index| index * len / count..(index + 1) * len / count)
    };
    let piece = |rect| Piece { example, rect, counts: ClassCounts::of(mask.window(rect)) };
    let blocks = spans(mask.height())
        .flat_map(|rows| spans(mask.width()).map(move |columns| Rect::spanning(columns, rows.clone())));
    (piece(mask.frame()), blocks.map(piece).collect())
}

/// The labels of some pieces together.
pub fn counts_of<'a>(pieces: impl IntoIterator<Item = &'a Piece>) -> ClassCounts {
    pieces.into_iter().map(|piece| &piece.counts).sum()
}

/// The examples of some pieces that are in the order of their examples.
pub fn examples_of(pieces: &[Piece]) -> Vec<usize> {
    pieces.chunk_by(|a, b| a.example == b.example).map(|pieces| pieces[0].example).collect()
}
