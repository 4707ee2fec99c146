//! Segmenting one image, tile by tile.

use ndarray::Array2;

use super::tiled_cut::tiled_cut;
use super::{Field, patches_of, with_hints};
use crate::backend::{Backend, Encoder, Features, Shape, Truth, Window};
use crate::data::{Image, Mask, Pyramid, Rect, Source};
use crate::error::ensure;
use crate::model::{Bank, Model, Pairwise, Probe};
use crate::parallel::stream;
use crate::{Error, Result};

/// About this share of the time goes to a backbone, if there is one, and this share of the rest goes by before the cut.
const ENCODING_SHARE: f64 = 0.75;
const SCORING_SHARE: f64 = 0.85;

/// Tiles are not made smaller than this to save memory.
const LEAST_SIDE: usize = 32;

/// A model's answer for one image.
#[derive(Clone, Debug)]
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

/// A model that is ready to segment many images. Its backbone, if it has one, is fetched and uploaded only once.
pub struct Predictor<'a, B: Backend> {
    backend: &'a B,
    model: &'a Model,
    pretrained: Option<(&'a Probe, Encoder<B>)>,
}

impl<'a, B: Backend> Predictor<'a, B> {
    /// Makes a model ready.
    pub fn new(backend: &'a B, model: &'a Model) -> Result<Self> {
        let ready = |probe: &'a Probe| {
            let backbone = model.backbone.clone().map_or_else(|| probe.fetch_backbone(&|_| {}), Ok)?;
            probe.check(&backbone)?;
            Ok((probe, Encoder::new(backend, &backbone)?))
        };
        Ok(Self { backend, model, pretrained: model.bank().probe().map(ready).transpose()? })
    }

    /// All that the model's features are computed from: the image at its scale, and its backbone's hints.
    pub fn pyramid(&self, image: &Image, progress: &dyn Fn(f64)) -> Result<Pyramid> {
        self.model.bank().input().check_channels(image.channels())?;
        let image = &image.resized(self.model.scale().apply(image.frame()));
        let Some((probe, encoder)) = &self.pretrained else { return Ok(Pyramid::new(image)) };
        let scores = patches_of((self.backend, encoder), image, probe.exposure, &|all| probe.scores(all), progress)?;
        Ok(with_hints(Pyramid::new(image), &scores, probe.exposure))
    }

    /// Segments an image, as [`predict_in_tiles`] does.
    pub fn predict(&self, image: &Image, side: Option<usize>, progress: &dyn Fn(f64)) -> Result<Prediction> {
        let Self { backend, model, .. } = *self;
        let side = side.unwrap_or_else(|| model.bank().tile_side(backend.arena_floats()));
        ensure!(side >= 8, "a tile must have at least 8 pixels a side, but has {side}");
        let encoding = if self.pretrained.is_some() { ENCODING_SHARE } else { 0.0 };
        let pyramid = self.pyramid(image, &|done| progress(encoding * done))?;
        let (full, frame) = (image.frame(), pyramid.frame());
        let side = side.min(frame.width.max(frame.height).max(8));
        let scoring = |done: f64| progress(encoding + (1.0 - encoding) * SCORING_SHARE * done);
        let mut scores = in_shrinking_tiles(side, |side| score_tiles(backend, model, &pyramid, side, &scoring))?;
        let grid = |rect: Rect| {
            let shape = Shape { width: rect.width, height: rect.height };
            backend.grid(shape, &contrasts(backend, model.bank(), &pyramid, rect)?, model.pairwise())
        };
        let cut =
            in_shrinking_tiles(side, |side| tiled_cut(backend, frame, &scores, model.pairwise(), &grid, 2 * side))?;
        let mut labels = cut.labels;
        if frame != full {
            let enlarged = |values: Vec<f32>| Image::from_values(frame.width, 1, values).resized(full).into_values();
            let shares = enlarged(labels.into_iter().map(f32::from).collect());
            labels = shares.into_iter().map(|share| u8::from(share > 0.5)).collect();
            scores = enlarged(scores);
        }
        Ok(Prediction {
            mask: Mask::from_labels(full.width, labels),
            scores: Array2::from_shape_vec((full.height, full.width), scores).expect("a score a pixel"),
            energy_gap: cut.gap,
        })
    }
}

/// Does some work again in smaller tiles each time that it runs out of memory.
fn in_shrinking_tiles<T>(mut side: usize, work: impl Fn(usize) -> Result<T>) -> Result<T> {
    loop {
        match work(side) {
            Err(Error::OutOfMemory(_)) if side > LEAST_SIDE => side = side.next_power_of_two() / 2,
            result => return result,
        }
    }
}

/// The unary scores of a whole image.
fn score_tiles<B: Backend>(
    backend: &B,
    model: &Model,
    pyramid: &Pyramid,
    side: usize,
    progress: &dyn Fn(f64),
) -> Result<Vec<f32>> {
    let (frame, net) = (pyramid.frame(), model.scorer());
    let score = |&rect: &Rect| {
        let (features, mut scores) =
            (Features::of_tile(backend, model.bank(), pyramid, rect)?, backend.zeros(rect.area())?);
        backend.score_window(&net, Window { features: &features, rect, top: 0 }, rect.width, &mut scores)?;
        backend.download(&scores, rect.area())
    };
    let mut scores = vec![0.0; frame.area()];
    stream(&frame.tiles(side).collect::<Vec<_>>(), score, |rect, tile| {
        rect.of_mut(&mut scores, frame.width)
            .zip(tile.chunks(rect.width))
            .for_each(|(row, tile)| row.copy_from_slice(tile));
        progress((rect.y * frame.width + rect.height * rect.columns().end) as f64 / frame.area() as f64);
        Ok(())
    })?;
    Ok(scores)
}

fn contrasts<B: Backend>(backend: &B, bank: &Bank, pyramid: &Pyramid, rect: Rect) -> Result<B::Floats> {
    let (pixels, mut contrasts) =
        (Features::pixels_only(backend, bank, pyramid, rect)?, backend.zeros(2 * rect.area())?);
    backend.contrast(Window { features: &pixels, rect, top: 0 }, rect.width, None, &mut contrasts)?;
    Ok(contrasts)
}

/// The potentials of a whole image at the model's scale, with an empty truth. Its features are never held all at once.
pub fn field_of<B: Backend>(backend: &B, model: &Model, pyramid: &Pyramid) -> Result<Field<B>> {
    let side = model.bank().tile_side(backend.arena_floats());
    let scores = in_shrinking_tiles(side, |side| score_tiles(backend, model, pyramid, side, &|_| {}))?;
    field_with(backend, model.bank(), pyramid, &scores, model.pairwise())
}

/// The same from scores that come from elsewhere.
pub(crate) fn field_with<B: Backend>(
    backend: &B,
    bank: &Bank,
    pyramid: &Pyramid,
    scores: &[f32],
    pairwise: Pairwise,
) -> Result<Field<B>> {
    let frame = pyramid.frame();
    Ok(Field {
        shape: Shape { width: frame.width, height: frame.height },
        scores: backend.upload(scores)?,
        contrasts: contrasts(backend, bank, pyramid, frame)?,
        pairwise,
        truth: Truth::new(backend, &vec![0; frame.area()])?,
    })
}
