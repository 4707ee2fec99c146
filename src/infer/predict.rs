//! Segmenting images: whole on the backend if they fit there, and else tile by tile.

use std::ops::Deref;

use ndarray::Array2;

use super::contrasts_of;
use super::potentials::{Tiles, contrasts_within, in_shrinking_tiles, scores_within};
use super::tiled_cut::tiled_cut;
use crate::backend::{Backend, Effort};
use crate::data::{BACKGROUND, Image, Mask, Pyramid, Rect, VOID};
use crate::unary::{Mlp, Preprocessor, Unary};
use crate::{Error, Model, Pending, Result, ensure, profile};

/// About this share of the time on a large image goes by before the cut.
const SCORING_SHARE: f64 = 0.85;

/// A large image is scored in blocks of this many tiles a side, which are worked on together, but of no more pixels.
const BLOCK_TILES: usize = 8;
const MAX_BLOCK_SIDE: usize = 2048;

/// The score that is reported where an image has no data: surely background, and still a number.
const GAP_SCORE: f32 = -100.0;

/// A model's answer for one image.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prediction {
    /// The labelling that the model scores highest.
    pub mask: Mask,
    /// Each pixel's unary score before smoothing, as height × width. Positive favours foreground.
    pub scores: Array2<f32>,
    /// No labelling scores more than this above `mask`. 0 on the CPU, whose cut is exact.
    pub energy_gap: f64,
}

/// Segments an image, in tiles of a size that suits the backend. They get smaller if a GPU runs out of memory.
///
/// ```
/// use holseg::model::{FeatureKind, UnaryKind};
/// use holseg::{Cpu, Model, experiment::scenes::scene};
///
/// let example = scene(32, 0);
/// // `Model::load` reads a trained one.
/// let model = Model::untrained(example.image(), FeatureKind::Filters, UnaryKind::Mlp, 0).with_bias(100.0)?;
/// assert_eq!(holseg::predict(&Cpu, &model, example.image())?.mask.objects(), [32 * 32]);
/// # Ok::<(), holseg::Error>(())
/// ```
pub fn predict<B: Backend>(backend: &B, model: &Model, image: &Image) -> Result<Prediction> {
    predict_in_tiles(backend, model, image, None, &|_| {})
}

/// Segments an image, holding the features of squares of `side` pixels at a time, if it is given. The result does not
/// depend on it. `progress` hears the share that is done.
pub fn predict_in_tiles<B: Backend>(
    backend: &B,
    model: &Model,
    image: &Image,
    side: Option<usize>,
    progress: &dyn Fn(f64),
) -> Result<Prediction> {
    Predictor::new(backend, model)?.predict(image, side, progress)
}

/// Segments parts of an image whose pyramid is ready. Each part is a rectangle at the model's scale, and the one of
/// the image's own size that its mask is enlarged to.
pub(crate) fn predict_parts<B: Backend>(
    backend: &B,
    model: &Model,
    pyramid: &Pyramid,
    parts: &[[Rect; 2]],
) -> Result<Vec<Mask>> {
    let predictor = Predictor::with_preprocessor(backend, model, Preprocessor::none())?;
    let pieces: Vec<_> = parts.iter().map(|&[own, _]| (pyramid, own)).collect();
    let side = model.bank().tile_side(backend.arena_floats());
    let segmented = in_shrinking_tiles(side, |side| predictor.segment_whole(&pieces, side, false))?;
    let mask = |(part, [_, full]): (Segmented, &[Rect; 2])| part.at_size(Rect::whole(full.width, full.height)).mask;
    Ok(segmented.into_iter().zip(parts).map(mask).collect())
}

/// A model that is ready to segment many images. It holds its backend as `H`: a reference or an `Arc`.
pub struct Predictor<B: Backend, H> {
    pub(super) backend: H,
    model: Model,
    unary: Mlp<B>,
    pub(super) preprocessor: Preprocessor<B>,
    white: Option<f32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Request {
    /// The side of the tiles, if not the one that suits the backend.
    pub side: Option<usize>,
    pub wants_scores: bool,
}

/// A model's answer at its own scale.
pub(crate) struct Segmented {
    frame: Rect,
    labels: Vec<u8>,
    scores: Option<Vec<f32>>,
    gap: f64,
}

impl Segmented {
    /// The answer at the size of the image, with its gaps as background.
    pub fn into_prediction(self, image: &Image) -> Prediction {
        let Prediction { mask, mut scores, energy_gap } = self.at_size(image.frame());
        let in_gaps =
            scores.iter_mut().zip(image.gaps().map_or(&[][..], Mask::labels)).filter(|(_, gap)| **gap == VOID);
        in_gaps.for_each(|(score, _)| *score = GAP_SCORE);
        Prediction { mask: mask.with_gaps_as(BACKGROUND, image.gaps()), scores, energy_gap }
    }

    fn at_size(self, full: Rect) -> Prediction {
        let Self { frame, mut labels, mut scores, gap } = self;
        if frame != full {
            let enlarged = |values: Vec<f32>| Image::from_values(frame.width, 1, values).resized(full).into_values();
            let shares = enlarged(labels.into_iter().map(f32::from).collect());
            labels = shares.into_iter().map(|share| u8::from(share > 0.5)).collect();
            scores = scores.map(enlarged);
        }
        let as_array = |scores| Array2::from_shape_vec((full.height, full.width), scores).expect("a score a pixel");
        Prediction {
            mask: Mask::from_labels(full.width, labels),
            scores: scores.map(as_array).unwrap_or_default(),
            energy_gap: gap,
        }
    }
}

/// The values of some rectangles of a canvas. One that is the whole canvas takes them without a copy.
fn split<T: Copy>(values: Vec<T>, stride: usize, places: &[Rect]) -> Vec<Vec<T>> {
    if let [_] = places {
        return vec![values];
    }
    places.iter().map(|place| place.of(&values, stride).collect::<Vec<_>>().concat()).collect()
}

impl<B: Backend, H: Deref<Target = B>> Predictor<B, H> {
    /// Puts a model on a backend.
    pub fn new(backend: H, model: &Model) -> Result<Self> {
        let preprocessor = Preprocessor::new(&*backend, model.bank())?;
        Self::with_preprocessor(backend, model, preprocessor)
    }

    fn with_preprocessor(backend: H, model: &Model, preprocessor: Preprocessor<B>) -> Result<Self> {
        Ok(Self { unary: model.unary(&*backend)?, backend, model: model.clone(), preprocessor, white: None })
    }

    /// States the units of every image that it is given, as [`Image::with_white`] does.
    pub fn with_white(self, white: Option<f32>) -> Self {
        Self { white, ..self }
    }

    /// All that the model's features are computed from: the image at its scale, and its extra planes.
    pub fn pyramid(&self, image: &Image, progress: &dyn Fn(f64)) -> Result<Pyramid> {
        self.pyramid_of_converted(&self.convert(image)?, progress)
    }

    /// An image in the model's channels and units.
    pub(crate) fn convert(&self, image: &Image) -> Result<Image> {
        let stated = self.white.map(|white| image.clone().with_white(white)).transpose()?;
        self.model.bank().input().convert(stated.as_ref().unwrap_or(image))
    }

    pub(crate) fn pyramid_of_converted(&self, image: &Image, progress: &dyn Fn(f64)) -> Result<Pyramid> {
        self.preprocessor.pyramid(&*self.backend, &image.resized(self.model.scale().apply(image.frame())), progress)
    }

    /// Segments an image, as [`predict_in_tiles`] does.
    pub fn predict(&self, image: &Image, side: Option<usize>, progress: &dyn Fn(f64)) -> Result<Prediction> {
        ensure!(
            side.is_none_or(|side| side >= 8),
            "a tile must have at least 8 pixels a side, but has {}",
            side.unwrap_or(0)
        );
        let encoding = self.preprocessor.share_of_time();
        let image = self.convert(image)?;
        let pyramid = self.pyramid_of_converted(&image, &|done| progress(encoding * done))?;
        let rest = |done: f64| progress(encoding + (1.0 - encoding) * done);
        let segmented = self.segment(&[&pyramid], Request { side, wants_scores: true }, &rest).remove(0)?;
        Ok(segmented.into_prediction(&image))
    }

    /// A result for each image, up to the first that the GPU fails on.
    pub(crate) fn segment(
        &self,
        pyramids: &[&Pyramid],
        request: Request,
        progress: &dyn Fn(f64),
    ) -> Vec<Result<Segmented>> {
        let _stage = profile::stage("segmenting");
        let side = request.side.unwrap_or_else(|| self.model.bank().tile_side(self.backend.arena_floats()));
        let most = request.side.map_or(self.backend.cut_pixels(), |side| side.saturating_mul(side).saturating_mul(4));
        if !pyramids.is_empty() && pyramids.iter().all(|pyramid| pyramid.frame().area() <= most) {
            let wholes: Vec<_> = pyramids.iter().map(|&pyramid| (pyramid, pyramid.frame())).collect();
            match self.segment_whole(&wholes, side, request.wants_scores) {
                Ok(all) => {
                    progress(1.0);
                    return all.into_iter().map(Ok).collect();
                }
                Err(Error::OutOfMemory(_)) => {}
                Err(error) => return vec![Err(error)],
            }
        }
        let mut results = Vec::new();
        for (index, pyramid) in pyramids.iter().enumerate() {
            let advance = |done: f64| progress((index as f64 + done) / pyramids.len() as f64);
            results.push(self.segment_in_tiles(pyramid, side, request.wants_scores, &advance));
            if let Some(Err(Error::Gpu(_))) = results.last() {
                break;
            }
        }
        results
    }

    /// Scores and cuts pieces of images as one canvas, which stays on the backend.
    fn segment_whole(&self, pieces: &[(&Pyramid, Rect)], side: usize, wants_scores: bool) -> Result<Vec<Segmented>> {
        let backend = &*self.backend;
        let tiles = Tiles::new(backend, pieces, side, |view, tile| self.unary.features(view, tile))?;
        let (canvas, shape) = (tiles.canvas(), tiles.shape);
        let (scores, _) = self.unary.forward(backend, &canvas)?;
        let fetched = wants_scores.then(|| backend.fetch(&scores, shape.pixels())).transpose()?;
        let mut grid = backend.grid(shape, &contrasts_of(backend, &canvas, None)?, self.model.pairwise())?;
        let labels = backend.cut_and_read(&mut grid, &scores, Effort::Close, |labels| backend.fetch_labels(labels))?;

        let places: Vec<Rect> = tiles.pieces.iter().map(|&(frame, top)| Rect { x: 0, y: top, ..frame }).collect();
        let scores = fetched.map(Pending::wait).transpose()?.map(|scores| split(scores, shape.width, &places));
        let mut scores = scores.into_iter().flatten();
        let of_image = |(place, labels): (&Rect, Vec<u8>)| Segmented {
            frame: Rect::whole(place.width, place.height),
            labels,
            scores: scores.next(),
            gap: backend.gap(&grid, place.rows()),
        };
        Ok(places.iter().zip(split(labels, shape.width, &places)).map(of_image).collect())
    }

    /// Holds an image's scores on the host, and gives the backend a few tiles at a time.
    fn segment_in_tiles(
        &self,
        pyramid: &Pyramid,
        side: usize,
        wants_scores: bool,
        progress: &dyn Fn(f64),
    ) -> Result<Segmented> {
        let (backend, frame, pairwise) = (&*self.backend, pyramid.frame(), self.model.pairwise());
        let bank = self.model.bank();
        let side = side.min(frame.width.max(frame.height).max(8));
        let scores = in_shrinking_tiles(side, |side| {
            self.scores_on_host(pyramid, side, &|done| progress(SCORING_SHARE * done))
        })?;
        let cut = in_shrinking_tiles(side, |side| {
            let grid = |rect: Rect| {
                backend.grid(rect.into(), &contrasts_within(backend, bank, pyramid, rect, 3 * side)?, pairwise)
            };
            tiled_cut(backend, frame, &scores, pairwise, &grid, 2 * side)
        })?;
        Ok(Segmented { frame, labels: cut.labels, scores: wants_scores.then_some(scores), gap: cut.gap })
    }

    fn scores_on_host(&self, pyramid: &Pyramid, side: usize, progress: &dyn Fn(f64)) -> Result<Vec<f32>> {
        let (backend, frame) = (&*self.backend, pyramid.frame());
        let mut scores = vec![0.0; frame.area()];
        for block in frame.tiles(side * BLOCK_TILES.min(MAX_BLOCK_SIDE.div_ceil(side))) {
            let found = backend.download(&scores_within(backend, &self.unary, pyramid, block, side)?, block.area())?;
            let rows = block.of_mut(&mut scores, frame.width).zip(found.chunks(block.width));
            rows.for_each(|(row, found)| row.copy_from_slice(found));
            progress((block.y * frame.width + block.height * block.columns().end) as f64 / frame.area() as f64);
        }
        Ok(scores)
    }
}
