//! Finding the positive examples of weak labels anew.

use super::WeakLabel;
use super::guess::guess_scores;
use super::label::{Claims, by_class};
use crate::backend::{Backend, Pairwise};
use crate::data::{Classes, FOREGROUND, Mask};
use crate::infer::{Field, field_with, margins_of, scores_of};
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

/// The labelling that scores best among those of zero loss. The boxes of each class are filled in by themselves.
pub fn positive<B: Backend>(
    backend: &B,
    loaded: &Loaded,
    classes: &Classes,
    fullness: f64,
    guide: Guide<'_>,
) -> Result<Option<Mask>> {
    let (frame, planes) = (loaded.mask.frame(), classes.planes());
    let learned = match guide {
        Guide::Model(model) => scores_of(backend, model, &loaded.pyramid)?,
        Guide::Guess(_) => backend.zeros(1)?,
    };
    let field_for = |class: u8| -> Result<Option<Field<B>>> {
        let (bank, scores, pairwise) = match guide {
            Guide::Model(model) => (model.bank(), margins_of(backend, &learned, planes, class)?, model.pairwise),
            Guide::Guess(bank) => {
                let Some(scores) = guess_scores(loaded, classes, class, fullness) else { return Ok(None) };
                (bank, backend.upload(&scores)?, Pairwise::default().mix().times(GUESS_SMOOTHING))
            }
        };
        field_with(backend, bank, &loaded.pyramid, scores, pairwise).map(Some)
    };
    match &loaded.latent {
        WeakLabel::None => Ok(None),
        WeakLabel::Band(trimap) => {
            let Some(field) = field_for(FOREGROUND)? else { return Ok(None) };
            let labels = Lbc::new(frame.width, trimap.labels().to_vec(), &[0], 1.0).zero_loss(backend, &field)?;
            Ok(Some(Mask::from_labels(frame.width, labels)))
        }
        WeakLabel::Boxes(boxes) => {
            let mut claims = Claims::new(frame);
            for (class, boxes) in by_class(boxes) {
                let Some(field) = field_for(class)? else { return Ok(None) };
                let labels = Fullness::new(field.shape, boxes, fullness).zero_loss(backend, &field)?;
                let scores = backend.download(&field.scores, frame.area())?;
                claims.add(
                    class,
                    labels.into_iter().zip(scores).map(|(label, score)| (label == FOREGROUND).then_some(score)),
                );
            }
            Ok(Some(claims.into_mask()))
        }
    }
}
