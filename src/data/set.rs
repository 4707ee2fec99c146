//! Whole sets: loading them for training, and scoring predictions against them.

use std::path::Path;

use rayon::prelude::*;

use super::files::{Entry, list_images, pair, require_paired};
use super::mask_file::MaskFile;
use super::{BACKGROUND, Coding, Confusion, Evaluation, Image, ImageScore, Mask};
use crate::error::{At, ensure};
use crate::{Error, Result};

/// An image with its true labels.
#[derive(Clone, Debug)]
pub struct Example {
    name: String,
    image: Image,
    mask: Mask,
}

impl Example {
    /// Joins an image and a mask of the same size. Messages call it `name`.
    pub fn new(name: impl Into<String>, image: Image, mask: Mask) -> Result<Self> {
        let name = name.into();
        ensure!(
            (image.width(), image.height()) == (mask.width(), mask.height()),
            "{name}: the image is {}×{} but its mask is {}×{}",
            image.width(),
            image.height(),
            mask.width(),
            mask.height()
        );
        Ok(Self { name, image, mask })
    }

    /// An image that holds no foreground.
    pub fn negative(name: impl Into<String>, image: Image) -> Self {
        let mask = Mask::from_labels(image.width(), vec![BACKGROUND; image.width() * image.height()]);
        Self { name: name.into(), image, mask }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The image.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// The true labels.
    pub fn mask(&self) -> &Mask {
        &self.mask
    }
}

/// Maps in parallel and reports the first failure in order, so that the message does not depend on timing.
fn try_map<T: Send, U: Send>(items: Vec<T>, map: impl Fn(T) -> Result<U> + Send + Sync) -> Result<Vec<U>> {
    items.into_par_iter().map(map).collect::<Vec<_>>().into_iter().collect()
}

fn read_masks(coding: &Coding, entries: &[Entry]) -> Result<Vec<Mask>> {
    coding.read(&entries.iter().map(|entry| entry.path.as_path()).collect::<Vec<_>>())
}

/// Reads every image with the mask of the same name. A file without a partner is an error.
pub fn load_examples(images: &Path, masks: &Path, coding: &Coding) -> Result<Vec<Example>> {
    let pairing = pair(images, masks)?;
    if images.canonicalize().at(images)? == masks.canonicalize().at(masks)? {
        return Err(Error::file(masks, "is given as both the images and the masks; keep them in two folders"));
    }
    require_paired(&pairing.left_only, "mask", masks)?;
    require_paired(&pairing.right_only, "image", images)?;
    let (images, masks): (Vec<_>, Vec<_>) = pairing.pairs.into_iter().unzip();
    try_map(images.iter().zip(read_masks(coding, &masks)?).collect(), |(entry, mask)| {
        Example::new(entry.path.display().to_string(), Image::open(&entry.path)?, mask)
    })
}

/// Reads images that hold no foreground.
pub fn load_negatives(images: &Path) -> Result<Vec<Example>> {
    try_map(list_images(images)?, |entry| {
        Ok(Example::negative(entry.path.display().to_string(), Image::open(&entry.path)?))
    })
}

/// Scores predicted masks against the true ones of the same name. Every true mask needs a prediction.
pub fn evaluate_folders(predictions: &Path, masks: &Path, coding: &Coding) -> Result<Evaluation> {
    let pairing = pair(predictions, masks)?;
    require_paired(&pairing.right_only, "prediction", predictions)?;
    let (predictions, masks): (Vec<_>, Vec<_>) = pairing.pairs.into_iter().unzip();
    let truths = read_masks(coding, &masks)?;
    let scores = try_map(predictions.iter().zip(&truths).collect(), |(entry, truth)| {
        let confusion = Confusion::between(&read_prediction(&entry.path)?, truth).at(&entry.path)?;
        Ok(ImageScore::new(entry.name.display().to_string(), confusion))
    })?;
    Ok(Evaluation::new(scores))
}

fn read_prediction(path: &Path) -> Result<Mask> {
    let file = MaskFile::open(path)?;
    if file.distinct().range(1..).count() > 1 {
        return Err(Error::file(path, "is not a binary mask; a prediction holds 0 and one other value"));
    }
    Ok(Mask::from_labels(file.width, file.values.iter().map(|&value| u8::from(value != 0)).collect()))
}
