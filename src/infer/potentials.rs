//! The scores and contrasts of whole images, whose features exist only for a few tiles at a time.

use super::{Field, contrasts_of};
use crate::backend::{Backend, Canvas, ClassScores, Features, Pairwise, Shape, Truth, Window};
use crate::data::{Pyramid, Rect, View};
use crate::unary::{FeatureBank, Unary};
use crate::{Error, Model, Result};

/// Tiles are not made smaller than this to save memory.
const MIN_SIDE: usize = 32;

/// Pieces of images, one below another, each in tiles.
pub(crate) struct Tiles<B: Backend> {
    /// Each tile's features, its rectangle, and the index of its piece.
    tiles: Vec<(Features<B>, Rect, usize)>,
    /// Each piece, and its first row in the canvas.
    pub pieces: Vec<(Rect, usize)>,
    pub shape: Shape,
}

impl<B: Backend> Tiles<B> {
    /// The pieces lie far enough apart for each to be cut as it would be alone.
    pub fn new(
        backend: &B,
        pieces: &[(&Pyramid, Rect)],
        side: usize,
        features: impl Fn(&View, Rect) -> Result<Features<B>>,
    ) -> Result<Self> {
        let mut all = Self { tiles: Vec::new(), pieces: Vec::new(), shape: Shape { width: 0, height: 0 } };
        let mut top = 0;
        for (index, &(pyramid, piece)) in pieces.iter().enumerate() {
            let view = View::from(pyramid.clone());
            for tile in piece.tiles(side) {
                all.tiles.push((features(&view, tile)?, tile, index));
            }
            all.pieces.push((piece, top));
            all.shape = Shape { width: all.shape.width.max(piece.width), height: top + piece.height };
            top += backend.rows_apart(piece.height);
        }
        Ok(all)
    }

    pub fn canvas(&self) -> Canvas<'_, B> {
        let windows = self.tiles.iter().map(|(features, rect, index)| {
            let (piece, top) = self.pieces[*index];
            Window { features, rect: *rect, piece, top }
        });
        Canvas { windows: windows.collect(), shape: self.shape }
    }
}

/// The contrasts of a part of an image, as a canvas of its own.
pub(crate) fn contrasts_within<B: Backend>(
    backend: &B,
    bank: &FeatureBank,
    pyramid: &Pyramid,
    rect: Rect,
    side: usize,
) -> Result<B::Floats> {
    let tiles = Tiles::new(backend, &[(pyramid, rect)], side, |view, _| bank.pixels(view))?;
    contrasts_of(backend, &tiles.canvas(), None)
}

/// The same for its scores.
pub(crate) fn scores_within<B: Backend>(
    backend: &B,
    unary: &impl Unary<B>,
    pyramid: &Pyramid,
    rect: Rect,
    side: usize,
) -> Result<B::Floats> {
    let tiles = Tiles::new(backend, &[(pyramid, rect)], side, |view, tile| unary.features(view, tile))?;
    Ok(unary.forward(backend, &tiles.canvas())?.0)
}

/// Does some work again in smaller tiles each time that it runs out of memory.
pub(crate) fn in_shrinking_tiles<T>(mut side: usize, work: impl Fn(usize) -> Result<T>) -> Result<T> {
    loop {
        match work(side) {
            Err(Error::OutOfMemory(_)) if side > MIN_SIDE => side = side.next_power_of_two() / 2,
            result => return result,
        }
    }
}

/// The potentials of a whole image at the model's scale, with an empty truth. Its scores have all the model's planes.
pub fn field_of<B: Backend>(backend: &B, model: &Model, pyramid: &Pyramid) -> Result<Field<B>> {
    field_with(backend, model.bank(), pyramid, scores_of(backend, model, pyramid)?, model.pairwise())
}

/// Just those scores.
pub(crate) fn scores_of<B: Backend>(backend: &B, model: &Model, pyramid: &Pyramid) -> Result<B::Floats> {
    let (unary, side) = (model.unary(backend)?, model.bank().tile_side(backend.arena_floats()));
    in_shrinking_tiles(side, |side| scores_within(backend, &unary, pyramid, pyramid.frame(), side))
}

/// By how much a class leads the best of the others. The one plane of a foreground says that already.
pub(crate) fn margins_of<B: Backend>(backend: &B, scores: &B::Floats, planes: usize, class: u8) -> Result<B::Floats> {
    if planes > 1 {
        backend.class_margins(ClassScores { scores, planes, class })
    } else {
        backend.rescale(scores, 0.0, 1.0)
    }
}

/// The potentials from scores that come from elsewhere.
pub(crate) fn field_with<B: Backend>(
    backend: &B,
    bank: &FeatureBank,
    pyramid: &Pyramid,
    scores: B::Floats,
    pairwise: Pairwise,
) -> Result<Field<B>> {
    let (frame, side) = (pyramid.frame(), bank.tile_side(backend.arena_floats()));
    Ok(Field {
        shape: frame.into(),
        scores,
        contrasts: in_shrinking_tiles(side, |side| contrasts_within(backend, bank, pyramid, frame, side))?,
        pairwise,
        truth: Truth::new(backend, &vec![0; frame.area()])?,
    })
}
