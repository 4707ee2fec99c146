//! Windows of examples stacked into a canvas, with the loss that judges it.

use std::sync::Arc;

use crate::Result;
use crate::backend::{Backend, Canvas, Features};
use crate::data::{BACKGROUND, ClassCounts, Mask, Rect, VOID, against_the_rest, boxes_of};
use crate::infer::stack;
use crate::learn::augment::Augmented;
use crate::learn::trainer::SharedMargin;
use crate::learn::weak::WeakLabel;
use crate::learn::{Loss, Trainer};
use crate::loss::{ClassTerm, Fullness, Hamming, Lbc, Pascal, ZeroOne};
use crate::unary::FeatureBank;

/// A varied piece whose features are at hand.
pub struct PreparedPiece<B: Backend> {
    features: Features<B>,
    /// Where the mask lies in its image.
    pub rect: Rect,
    pub mask: Mask,
    latent: WeakLabel,
    pub counts: ClassCounts,
}

impl<B: Backend> PreparedPiece<B> {
    /// Computes the features of some pieces together.
    pub fn all(backend: &B, bank: &FeatureBank, pieces: Vec<Augmented>) -> Result<Vec<Self>> {
        let mut features =
            pieces.iter().map(|piece| bank.features(&piece.view, piece.rect)).collect::<Result<Vec<_>>>()?;
        backend.keep(&mut features)?;
        let piece = |(features, Augmented { rect, mask, latent, .. })| Self {
            features,
            rect,
            counts: ClassCounts::of([Mask::labels(&mask)]),
            mask,
            latent,
        };
        Ok(features.into_iter().zip(pieces).map(piece).collect())
    }
}

/// A rectangle of each of some pieces, one below another.
pub struct Batch<'a, B: Backend> {
    crops: Vec<(&'a PreparedPiece<B>, Rect)>,
    pub canvas: Canvas<'a, B>,
    /// The positive example.
    pub truth: Vec<u8>,
}

impl<'a, B: Backend> Batch<'a, B> {
    pub fn new(crops: Vec<(&'a PreparedPiece<B>, Rect)>) -> Self {
        let (_, truth, _) = stack(&crops.iter().map(|(piece, rect)| (&piece.mask, *rect)).collect::<Vec<_>>());
        let pieces = crops.iter().map(|&(piece, rect)| {
            (&piece.features, Rect { x: piece.rect.x + rect.x, y: piece.rect.y + rect.y, ..rect })
        });
        Self { canvas: Canvas::stack(pieces), truth, crops }
    }

    /// The hinge of one class against the rest, with a weight of 1. `alpha` is that of the LBC loss.
    pub fn term(&self, trainer: &Trainer<'_, B>, class: u8, loss: Option<Loss>, alpha: f64) -> ClassTerm<B> {
        let (fullness, shape, truth) =
            (trainer.settings.fullness, self.canvas.shape, against_the_rest(&self.truth, class));
        let tops: Vec<usize> = self.canvas.windows.iter().map(|window| window.top).collect();
        let margin: SharedMargin<B> = match loss {
            Some(Loss::Pascal | Loss::Hamming | Loss::ZeroOne) if let Some(own) = &trainer.margin => own.clone(),
            // An unlabelled image only asks that its labels score best.
            None => Arc::new(Hamming { margin: 0.0 }),
            Some(Loss::Pascal) => Arc::new(Pascal::default()),
            Some(Loss::ZeroOne) => Arc::new(ZeroOne::default()),
            Some(Loss::Lbc) => {
                let trimaps = self.crops.iter().map(|&(piece, rect)| match &piece.latent {
                    WeakLabel::Band(trimap) => (trimap, rect),
                    _ => (&piece.mask, rect),
                });
                let mut trimap = stack(&trimaps.collect::<Vec<_>>()).1;
                trimap.iter_mut().zip(&truth).filter(|(_, label)| **label == VOID).for_each(|(known, _)| *known = VOID);
                // The positive example is monotone on the paths of its whole image, which a crop's need not be among.
                let lbc = Lbc::new(shape.width, trimap, &tops, alpha);
                Arc::new(Lbc { paths: lbc.paths.monotone_under(&truth), ..lbc })
            }
            Some(Loss::Fullness) if fullness < 1.0 && class != BACKGROUND => {
                let mut boxes = Vec::new();
                for (&(piece, crop), top) in self.crops.iter().zip(&tops) {
                    let WeakLabel::Boxes(all) = &piece.latent else { continue };
                    let parts =
                        boxes_of(all, class).into_iter().map(|rect| rect.within(crop)).filter(|part| part.area() > 0);
                    boxes.extend(parts.map(|part| part.relative_to(crop)).map(|part| Rect { y: part.y + top, ..part }));
                }
                Arc::new(Fullness::new(shape, boxes, fullness).around(&truth))
            }
            // Full boxes are masks. The log loss takes no hinge steps, and no example is left with `Auto`.
            Some(Loss::Hamming | Loss::Fullness | Loss::Log | Loss::Auto) => Arc::new(Hamming::default()),
        };
        ClassTerm { class, truth, margin, weight: 1.0 }
    }
}
