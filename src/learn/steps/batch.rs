//! Windows of examples stacked into a canvas, with the loss that judges it.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::backend::{Backend, Canvas, Features};
use crate::data::{FOREGROUND, Mask, Rect, VOID};
use crate::infer::stack;
use crate::learn::Loss;
use crate::learn::augment::Augmented;
use crate::learn::weak::WeakLabel;
use crate::loss::{Fullness, Hamming, Lbc, Margin, Pascal, ZeroOne};
use crate::model::Model;
use crate::unary::FeatureBank;

/// A varied piece whose features are at hand.
pub struct PreparedPiece<B: Backend> {
    features: Features<B>,
    /// Where the mask lies in its image.
    pub rect: Rect,
    pub mask: Mask,
    latent: WeakLabel,
    pub foreground: usize,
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
            foreground: Mask::count(&mask, FOREGROUND),
            mask,
            latent,
        };
        Ok(features.into_iter().zip(pieces).map(piece).collect())
    }
}

/// The constants of the losses of weak labels.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Weak {
    fullness: f64,
    alpha: f64,
}

impl Weak {
    /// For a learner that starts from this model.
    pub fn new(model: &Model, fullness: f64) -> Self {
        Self { fullness, alpha: Lbc::alpha_for(model.pairwise) }
    }
}

pub struct Batch<'a, B: Backend> {
    pub canvas: Canvas<'a, B>,
    /// The positive example.
    pub truth: Vec<u8>,
    pub margin: Box<dyn Margin<B> + Send + Sync>,
}

impl<'a, B: Backend> Batch<'a, B> {
    /// Stacks a rectangle of each mask.
    pub fn new(crops: &[(&'a PreparedPiece<B>, Rect)], loss: Option<Loss>, Weak { fullness, alpha }: Weak) -> Self {
        let (shape, truth, tops) = stack(&crops.iter().map(|(piece, rect)| (&piece.mask, *rect)).collect::<Vec<_>>());
        let margin: Box<dyn Margin<B> + Send + Sync> = match loss {
            // An unlabelled image only asks that its labels score best.
            None => Box::new(Hamming { margin: 0.0 }),
            Some(Loss::Pascal) => Box::new(Pascal::default()),
            Some(Loss::ZeroOne) => Box::new(ZeroOne::default()),
            Some(Loss::Lbc) => {
                let trimaps = crops.iter().map(|&(piece, rect)| match &piece.latent {
                    WeakLabel::Band(trimap) => (trimap, rect),
                    _ => (&piece.mask, rect),
                });
                let mut trimap = stack(&trimaps.collect::<Vec<_>>()).1;
                trimap.iter_mut().zip(&truth).filter(|(_, label)| **label == VOID).for_each(|(known, _)| *known = VOID);
                // The positive example is monotone on the paths of its whole image, which a crop's need not be among.
                let lbc = Lbc::new(shape.width, trimap, &tops, alpha);
                Box::new(Lbc { paths: lbc.paths.monotone_under(&truth), ..lbc })
            }
            Some(Loss::Fullness) if fullness < 1.0 => {
                let mut boxes = Vec::new();
                for (&(piece, crop), top) in crops.iter().zip(&tops) {
                    let WeakLabel::Boxes(all) = &piece.latent else { continue };
                    let parts = all.iter().map(|rect| rect.within(crop)).filter(|part| part.area() > 0);
                    boxes.extend(parts.map(|part| part.relative_to(crop)).map(|part| Rect { y: part.y + top, ..part }));
                }
                Box::new(Fullness::new(shape, boxes, fullness).around(&truth))
            }
            // Full boxes are masks. The log loss takes no hinge steps, and no example is left with `Auto`.
            Some(Loss::Hamming | Loss::Fullness | Loss::Log | Loss::Auto) => Box::new(Hamming::default()),
        };
        let pieces = crops.iter().map(|&(piece, rect)| {
            (&piece.features, Rect { x: piece.rect.x + rect.x, y: piece.rect.y + rect.y, ..rect })
        });
        Self { canvas: Canvas::stack(pieces), truth, margin }
    }
}
