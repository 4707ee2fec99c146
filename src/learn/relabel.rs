//! Finding the positive examples of weak labels anew.

use super::guess::guess_scores;
use super::latent::Latent;
use super::store::Loaded;
use crate::Result;
use crate::backend::Backend;
use crate::data::Mask;
use crate::infer::{Fullness, Lbc, field_of, field_with};
use crate::model::{Bank, EDGE_TERMS, Model, Pairwise};

/// The pairwise weights of the first guess: enough to quiet the colours' noise, too little to cut thin parts off.
const GUESS_SMOOTHING: [f32; EDGE_TERMS] = [0.2, 1.2, 1.8, 0.8];

/// What decides among the labellings of zero loss.
#[derive(Clone, Copy)]
pub enum Guide<'a> {
    /// The shape of the labels and the image's colours. Labels whose shape says nothing are left as they are.
    Guess(&'a Bank),
    Model(&'a Model),
}

/// The labelling that scores best among those of zero loss.
pub fn positive<B: Backend>(backend: &B, loaded: &Loaded, fullness: f64, guide: Guide<'_>) -> Result<Option<Mask>> {
    let frame = loaded.mask.frame();
    let field = match guide {
        Guide::Model(model) => field_of(backend, model, &loaded.pyramid)?,
        Guide::Guess(bank) => match guess_scores(loaded, fullness) {
            Some(scores) => field_with(
                backend,
                bank,
                &loaded.pyramid,
                backend.upload(&scores)?,
                Pairwise::projected(GUESS_SMOOTHING),
            )?,
            None => return Ok(None),
        },
    };
    let labels = match &loaded.latent {
        Latent::None => return Ok(None),
        Latent::Band(trimap) => {
            Lbc::new(frame.width, trimap.labels().to_vec(), &[0], 1.0).zero_loss(backend, &field)?
        }
        Latent::Boxes(boxes) => Fullness::new(field.shape, boxes.clone(), fullness).zero_loss(backend, &field)?,
    };
    Ok(Some(Mask::from_labels(frame.width, labels)))
}
