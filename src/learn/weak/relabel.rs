//! Finding the positive examples of weak labels anew.

use super::WeakLabel;
use super::guess::guess_scores;
use crate::backend::{Backend, Pairwise};
use crate::data::Mask;
use crate::infer::{field_of, field_with};
use crate::learn::set::Loaded;
use crate::loss::{Fullness, Lbc};
use crate::unary::FeatureBank;
use crate::{Model, Result};

/// The smoothing of the first guess: enough to quiet the colours' noise, too little to cut thin parts off.
const GUESS_SMOOTHING: f32 = 4.0;
/// How often weak labels and a convex fit to them, of a probe or a linear model, are each found anew from the other.
pub const RELABELLINGS: usize = 2;

/// What decides among the labellings of zero loss.
#[derive(Clone, Copy)]
pub enum Guide<'a> {
    /// The shape of the labels and the image's colours. Labels whose shape says nothing are left as they are.
    Guess(&'a FeatureBank),
    Model(&'a Model),
}

/// The labelling that scores best among those of zero loss.
pub fn positive<B: Backend>(backend: &B, loaded: &Loaded, fullness: f64, guide: Guide<'_>) -> Result<Option<Mask>> {
    let frame = loaded.mask.frame();
    let field = match guide {
        Guide::Model(model) => field_of(backend, model, &loaded.pyramid)?,
        Guide::Guess(bank) => match guess_scores(loaded, fullness) {
            Some(scores) => {
                let pairwise = Pairwise::default().mix().times(GUESS_SMOOTHING);
                field_with(backend, bank, &loaded.pyramid, backend.upload(&scores)?, pairwise)?
            }
            None => return Ok(None),
        },
    };
    let labels = match &loaded.latent {
        WeakLabel::None => return Ok(None),
        WeakLabel::Band(trimap) => {
            Lbc::new(frame.width, trimap.labels().to_vec(), &[0], 1.0).zero_loss(backend, &field)?
        }
        WeakLabel::Boxes(boxes) => Fullness::new(field.shape, boxes.clone(), fullness).zero_loss(backend, &field)?,
    };
    Ok(Some(Mask::from_labels(frame.width, labels)))
}
