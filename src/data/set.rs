//! Sets of images with their labels, in memory or read from files as they are needed.

use std::path::{Path, PathBuf};

use super::files::{list_images, pair, require_paired};
use super::{BACKGROUND, Coding, Image, Legend, Mask};
use crate::error::{At, ensure};
use crate::parallel::try_map;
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

    pub(crate) fn into_parts(self) -> (String, Image, Mask) {
        (self.name, self.image, self.mask)
    }
}

/// A training set. Training asks for each example several times, and holds only a few at once.
pub trait Examples: Sync {
    /// The number of examples.
    fn count(&self) -> usize;
    /// One example, the same each time.
    fn load(&self, index: usize) -> Result<Example>;
}

impl<T: AsRef<[Example]> + Sync + ?Sized> Examples for T {
    fn count(&self) -> usize {
        self.as_ref().len()
    }

    fn load(&self, index: usize) -> Result<Example> {
        Ok(self.as_ref()[index].clone())
    }
}

/// Image files with their mask files.
pub struct ExampleFiles {
    /// An image without a mask holds no foreground.
    files: Vec<(PathBuf, Option<PathBuf>)>,
    legend: Legend,
}

impl ExampleFiles {
    /// Pairs every image with the mask of the same name. A file without a partner is an error.
    pub fn open(images: &Path, masks: &Path, coding: &Coding) -> Result<Self> {
        let pairing = pair(images, masks)?;
        if images.canonicalize().at(images)? == masks.canonicalize().at(masks)? {
            return Err(Error::file(masks, "is given as both the images and the masks; keep them in two folders"));
        }
        require_paired(&pairing.left_only, "mask", masks)?;
        require_paired(&pairing.right_only, "image", images)?;
        let legend = coding.legend(&pairing.right_paths())?;
        Ok(Self {
            files: pairing.pairs.into_iter().map(|(image, mask)| (image.path, Some(mask.path))).collect(),
            legend,
        })
    }

    /// Adds images that hold no foreground.
    pub fn add_negatives(&mut self, images: &Path) -> Result<()> {
        self.files.extend(list_images(images)?.into_iter().map(|entry| (entry.path, None)));
        Ok(())
    }

    /// Every file of the set.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().flat_map(|(image, mask)| [image].into_iter().chain(mask)).map(PathBuf::as_path)
    }

    /// Reads the whole set into memory.
    pub fn load_all(&self) -> Result<Vec<Example>> {
        try_map(0..self.count(), |index| self.load(index))
    }
}

impl Examples for ExampleFiles {
    fn count(&self) -> usize {
        self.files.len()
    }

    fn load(&self, index: usize) -> Result<Example> {
        let (path, mask) = &self.files[index];
        let (name, image) = (path.display().to_string(), Image::open(path)?);
        match mask {
            Some(mask) => Example::new(name, image, self.legend.read(mask)?),
            None => Ok(Example::negative(name, image)),
        }
    }
}
