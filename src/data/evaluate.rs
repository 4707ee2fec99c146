//! Scoring a folder of predictions.

use std::path::Path;

use super::files::{pair, require_paired};
use super::mask_file::MaskFile;
use super::{Coding, Confusion, Evaluation, ImageScore, Mask};
use crate::error::At;
use crate::parallel::try_map;
use crate::{Error, Result};

/// Scores predicted masks against the true ones of the same name. Every true mask needs a prediction.
pub fn evaluate_folders(predictions: &Path, masks: &Path, coding: &Coding) -> Result<Evaluation> {
    let pairing = pair(predictions, masks)?;
    require_paired(&pairing.right_only, "prediction", predictions.display())?;
    let legend = coding.legend(&pairing.right_paths())?;
    let scores = try_map(&pairing.pairs, |(predicted, truth)| {
        let confusion = Confusion::between(&read_prediction(&predicted.path)?, &legend.read(&truth.path)?);
        Ok(ImageScore::new(predicted.name.display().to_string(), confusion.at(&predicted.path)?))
    })?;
    if scores.iter().all(|score| score.confusion == Confusion::default()) {
        return Err(Error::file(masks, "every pixel is void, so there is nothing to score"));
    }
    Ok(Evaluation::new(scores))
}

fn read_prediction(path: &Path) -> Result<Mask> {
    let file = MaskFile::open(path)?;
    if file.distinct().range(1..).count() > 1 {
        return Err(Error::file(path, "is not a binary mask; a prediction holds 0 and one other value"));
    }
    Ok(Mask::from_labels(file.width, file.values.iter().map(|&value| u8::from(value != 0)).collect()))
}
