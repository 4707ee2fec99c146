//! Segmenting images: whole on the backend if they fit there, and else tile by tile.

use std::ops::Deref;

use super::potentials::{Tiles, contrasts_within, in_shrinking_tiles, scores_within};
use super::prediction::Segmented;
use super::tiled_cut::tiled_cut;
use super::{Cutter, Labelling, Potts, Prediction, contrasts_of};
use crate::backend::{Backend, Effort, Shape};
use crate::data::{Image, MAX_SCORES, MAX_VALUES, Mask, Pyramid, Rect};
use crate::unary::{Mlp, Preprocessor, Unary};
use crate::{Error, Model, Pending, Result, ensure, profile};

/// About this share of the time on a large image goes by before the cut.
const SCORING_SHARE: f64 = 0.85;

/// A large image is scored in blocks of this many tiles a side, which are worked on together, but of no more pixels.
const BLOCK_TILES: usize = 8;
const MAX_BLOCK_SIDE: usize = 2048;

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
    let mask = |(part, [_, full]): (Segmented, &[Rect; 2])| part.mask.enlarged(Rect::whole(full.width, full.height));
    Ok(segmented.into_iter().zip(parts).map(mask).collect())
}

/// A model that is ready to segment many images. It holds its backend as `H`: a reference or an `Arc`.
pub struct Predictor<B: Backend, H> {
    pub(super) backend: H,
    pub(super) model: Model,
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

/// The values of some rectangles of a canvas, in all its planes. One that is the whole canvas takes them without a copy.
fn split<T: Copy>(values: Vec<T>, shape: Shape, places: &[Rect]) -> Vec<Vec<T>> {
    if let [_] = places {
        return vec![values];
    }
    let rows =
        |place: &Rect| values.chunks(shape.pixels()).flat_map(|plane| place.of(plane, shape.width)).collect::<Vec<_>>();
    places.iter().map(|place| rows(place).concat()).collect()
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
        let planes = self.unary.planes();
        ensure!(
            image.frame().area() <= MAX_VALUES / planes,
            "the image has {} pixels; with {planes} classes, at most {} are supported",
            image.frame().area(),
            MAX_VALUES / planes
        );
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
        Ok(segmented.into_prediction(&image, self.model.classes()))
    }

    /// The most pixels whose scores the backend holds at one time.
    pub(super) fn scored_pixels(&self) -> usize {
        MAX_SCORES / self.unary.planes()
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
        let most = most.min(self.scored_pixels());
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

    /// Scores and cuts pieces of images as one canvas. That of one class stays on the backend.
    fn segment_whole(&self, pieces: &[(&Pyramid, Rect)], side: usize, wants_scores: bool) -> Result<Vec<Segmented>> {
        let (backend, planes, pairwise) = (&*self.backend, self.unary.planes(), self.model.pairwise());
        let tiles = Tiles::new(backend, pieces, side, |view, tile| self.unary.features(view, tile))?;
        let (canvas, shape) = (tiles.canvas(), tiles.shape);
        let places: Vec<Rect> = tiles.pieces.iter().map(|&(frame, top)| Rect { x: 0, y: top, ..frame }).collect();
        let (scores, _) = self.unary.forward(backend, &canvas)?;
        let fetched = match wants_scores || planes > 1 {
            true => backend.fetch(&scores, planes * shape.pixels())?,
            false => Pending::ready(Vec::new()),
        };
        let contrasts = contrasts_of(backend, &canvas, None)?;
        let (Labelling { labels, gaps }, scores) = if planes == 1 {
            let mut grid = backend.grid(shape, &contrasts, pairwise)?;
            let labels =
                backend.cut_and_read(&mut grid, &scores, Effort::Close, |labels| backend.fetch_labels(labels))?;
            let gaps = places.iter().map(|place| backend.gap(&grid, place.rows())).collect();
            (Labelling { labels, gaps }, fetched.wait()?)
        } else {
            let (scores, contrasts) = fetched.zip(backend.fetch(&contrasts, 2 * shape.pixels())?).wait()?;
            (self.label_classes(shape, &scores, contrasts, &places, None)?, scores)
        };
        let scores = split(if wants_scores { scores } else { Vec::new() }, shape, &places);
        let images = places.iter().zip(split(labels, shape, &places)).zip(scores).zip(gaps);
        Ok(images
            .map(|(((place, labels), scores), gap)| Segmented {
                mask: Mask::from_labels(place.width, labels),
                scores,
                gap,
            })
            .collect())
    }

    /// Labels a canvas of several classes, whole or in tiles of some side.
    fn label_classes(
        &self,
        shape: Shape,
        scores: &[f32],
        contrasts: Vec<f32>,
        images: &[Rect],
        side: Option<usize>,
    ) -> Result<Labelling> {
        let (pairwise, cutter) =
            (self.model.pairwise(), Cutter { backend: &*self.backend, effort: Effort::Close, side });
        let potts = Potts { shape, scores, weights: &pairwise.weigh(contrasts), heaviest: pairwise.strength() };
        potts.solve(&cutter, &images.iter().map(Rect::rows).collect::<Vec<_>>())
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
        let side = side.min(frame.width.max(frame.height).max(8));
        let scores = in_shrinking_tiles(side, |side| {
            self.scores_on_host(pyramid, side, &|done| progress(SCORING_SHARE * done))
        })?;
        let (labels, gap) = if self.unary.planes() == 1 {
            let cut = in_shrinking_tiles(side, |side| {
                let bank = self.model.bank();
                let contrasts = |rect| contrasts_within(backend, bank, pyramid, rect, 3 * side);
                let grid = |rect: Rect| backend.grid(rect.into(), &contrasts(rect)?, pairwise);
                tiled_cut(backend, frame, &scores, pairwise.strength(), &grid, 2 * side)
            })?;
            (cut.labels, cut.gap)
        } else {
            let contrasts = in_shrinking_tiles(side, |side| self.contrasts_on_host(pyramid, side))?;
            let found = self.label_classes(frame.into(), &scores, contrasts, &[frame], Some(2 * side))?;
            (found.labels, found.gaps[0])
        };
        let scores = if wants_scores { scores } else { Vec::new() };
        Ok(Segmented { mask: Mask::from_labels(frame.width, labels), scores, gap })
    }

    /// The blocks of a frame that the backend takes one at a time.
    fn blocks(&self, frame: Rect, side: usize) -> impl Iterator<Item = Rect> {
        let most = MAX_BLOCK_SIDE.min(self.scored_pixels().isqrt() / 2);
        frame.tiles(side * BLOCK_TILES.min(most.div_ceil(side)))
    }

    fn scores_on_host(&self, pyramid: &Pyramid, side: usize, progress: &dyn Fn(f64)) -> Result<Vec<f32>> {
        let (backend, frame, planes) = (&*self.backend, pyramid.frame(), self.unary.planes());
        let mut scores = vec![0.0; planes * frame.area()];
        for block in self.blocks(frame, side) {
            let found = scores_within(backend, &self.unary, pyramid, block, side)?;
            let found = backend.download(&found, planes * block.area())?;
            let rows = scores.chunks_mut(frame.area()).flat_map(|plane| block.of_mut(plane, frame.width));
            rows.zip(found.chunks(block.width)).for_each(|(row, found)| row.copy_from_slice(found));
            progress((block.y * frame.width + block.height * block.columns().end) as f64 / frame.area() as f64);
        }
        Ok(scores)
    }

    fn contrasts_on_host(&self, pyramid: &Pyramid, side: usize) -> Result<Vec<f32>> {
        let (backend, frame) = (&*self.backend, pyramid.frame());
        let mut contrasts = vec![[0.0; 2]; frame.area()];
        for block in self.blocks(frame, side) {
            // The edges of a block's last row and column end outside it.
            let wider = block.grown(1, frame);
            let found = contrasts_within(backend, self.model.bank(), pyramid, wider, side)?;
            let found = backend.download(&found, 2 * wider.area())?;
            let rows = block.of_mut(&mut contrasts, frame.width);
            rows.zip(block.relative_to(wider).of(found.as_chunks().0, wider.width))
                .for_each(|(row, found)| row.copy_from_slice(found));
        }
        Ok(contrasts.into_flattened())
    }
}
