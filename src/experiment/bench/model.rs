//! Prediction, the cut, and a step of training, on a mosaic of the demo's scenes.

use ndarray::{Array2, Array3};

use super::{Metered, Row, check, median};
use crate::backend::{Backend, Features, Shape, Window};
use crate::data::{Confusion, Example, Image, Mask, Pyramid, Rect};
use crate::experiment::scenes::scene;
use crate::infer::reference::swept_hinge;
use crate::infer::{Field, Pascal, stack};
use crate::learn::subgradient;
use crate::parallel::try_map;
use crate::{Cpu, Model, Result, Settings, predict};

const SCENE: usize = 128;
const SCENES: usize = 16;
const TILE: usize = 512;

/// Some scenes, and a model that was trained on them.
pub struct Scenery {
    scenes: Vec<Example>,
    model: Model,
}

impl Scenery {
    /// Trains the model, which takes a few seconds.
    pub fn new() -> Result<Self> {
        let scenes: Vec<_> = (0..SCENES as u64).map(|seed| scene(SCENE, seed)).collect();
        let model = crate::train(&Cpu, &scenes, &Settings { epochs: Some(1), ..Settings::default() }, &|_| {})?.model;
        Ok(Self { scenes, model })
    }

    /// A square of about this many pixels, and at least one scene.
    fn mosaic(&self, pixels: usize) -> Result<Example> {
        let (side, images) =
            (pixels.isqrt().max(SCENE), self.scenes.iter().map(|scene| scene.image().pixels()).collect::<Vec<_>>());
        let index = |y: usize, x: usize| (x / SCENE + 5 * (y / SCENE)) % SCENES;
        let image = Array3::from_shape_fn((side, side, 3), |(y, x, channel)| {
            images[index(y, x)][[y % SCENE, x % SCENE, channel]]
        });
        let mask = Array2::from_shape_fn((side, side), |(y, x)| {
            self.scenes[index(y, x)].mask().labels()[y % SCENE * SCENE + x % SCENE]
        });
        Example::new("mosaic", Image::new(image)?, Mask::new(mask)?)
    }
}

/// The tiles of an example as one canvas, with their features.
struct Canvas<B: Backend> {
    tiles: Vec<(Features<B>, Rect)>,
    shape: Shape,
    truth: Vec<u8>,
    tops: Vec<usize>,
}

impl<B: Backend> Canvas<B> {
    fn new(backend: &B, model: &Model, example: &Example) -> Result<Self> {
        let (pyramid, rects) = (Pyramid::new(example.image()), example.image().frame().tiles(TILE).collect::<Vec<_>>());
        let (shape, truth, tops) = stack(&rects.iter().map(|&rect| (example.mask(), rect)).collect::<Vec<_>>());
        let tiles = try_map(rects, |rect| Ok((Features::of_tile(backend, model.bank(), &pyramid, rect)?, rect)))?;
        Ok(Self { tiles, shape, truth, tops })
    }

    fn windows(&self) -> Vec<Window<'_, B>> {
        self.tiles
            .iter()
            .zip(&self.tops)
            .map(|((features, rect), &top)| Window { features, rect: *rect, top })
            .collect()
    }

    fn field(&self, backend: &B, model: &Model) -> Result<Field<B>> {
        Field::new(backend, &model.scorer(), model.pairwise(), &self.windows(), self.shape, &self.truth)
    }

    /// The hinge of one step.
    fn step(&self, backend: &B, model: &Model) -> Result<f64> {
        let weights = (&model.scorer(), model.pairwise());
        Ok(subgradient(backend, weights, &Pascal::default(), &self.windows(), self.shape, &self.truth)?.hinge)
    }
}

/// The bytes of an example's features.
fn feature_bytes(model: &Model, example: &Example) -> usize {
    size_of::<f32>() * model.bank().plan(example.image().frame(), example.image().frame()).arena_len()
}

/// Two rows: the minimum cut alone, and all of prediction, which always begins and ends on the host.
pub fn inference<B: Backend>(
    backend: &B,
    gpu: Option<&Metered<'_>>,
    scenery: &Scenery,
    pixels: usize,
) -> Result<Vec<Row>> {
    let (model, example) = (&scenery.model, scenery.mosaic(pixels)?);
    let pixels = example.image().frame().area();
    let exact = Canvas::new(&Cpu, model, &example)?.field(&Cpu, model)?;
    let best = exact.tally(&Cpu, &Cpu.cut(&mut exact.grid(&Cpu)?, &exact.scores)?.labels)?.preference(exact.pairwise);
    let cut = |scores: &B::Floats, contrasts: &B::Floats| {
        backend.cut(&mut backend.grid(exact.shape, contrasts, exact.pairwise)?, scores)
    };
    let (scores, contrasts) = (backend.upload(&exact.scores)?, backend.upload(&exact.contrasts)?);
    let found = cut(&scores, &contrasts)?;
    let value = exact.tally(&Cpu, &backend.download_labels(&found.labels)?)?.preference(exact.pairwise);
    check(best >= 0.0 && value + found.gap >= best - 1e-6 * pixels as f64, "cut", pixels)?;
    let cut_row = Row::new(pixels, "cut", median(|| cut(&scores, &contrasts).map(drop))?);

    let (mask, reference) =
        (predict(backend, model, example.image())?.mask, predict(&Cpu, model, example.image())?.mask);
    let is_right =
        Confusion::between(&mask, &reference)?.iou() >= 0.995 && Confusion::between(&mask, example.mask())?.iou() > 0.3;
    check(is_right, "prediction", pixels)?;
    let seconds = median(|| predict(backend, model, example.image()).map(drop))?;
    let predict_row = Row::new(pixels, "predict", seconds);
    let Some(gpu) = gpu else { return Ok(vec![cut_row, predict_row]) };
    let with_transfer = median(|| {
        backend
            .download_labels(&cut(&backend.upload(&exact.scores)?, &backend.upload(&exact.contrasts)?)?.labels)
            .map(drop)
    })?;
    // A cut reads a score and two contrasts, and writes a label. Prediction writes the features and reads them.
    Ok(vec![
        cut_row.on_gpu(gpu, 16 * pixels, with_transfer),
        predict_row.on_gpu(gpu, 2 * feature_bytes(model, &example), seconds),
    ])
}

/// One loss-augmented step, from features to gradient. With transfer, it begins with the image on the host.
pub fn train<B: Backend>(backend: &B, gpu: Option<&Metered<'_>>, scenery: &Scenery, pixels: usize) -> Result<Row> {
    let (model, example) = (&scenery.model, scenery.mosaic(pixels)?);
    let pixels = example.image().frame().area();
    let swept = swept_hinge(&Canvas::new(&Cpu, model, &example)?.field(&Cpu, model)?, Pascal::default(), 4)?;
    let canvas = Canvas::new(backend, model, &example)?;
    check(canvas.step(backend, model)? >= 0.99 * swept, "training step", pixels)?;
    let row = Row::new(pixels, "step", median(|| canvas.step(backend, model).map(drop))?);
    drop(canvas);
    let Some(gpu) = gpu else { return Ok(row) };
    let with_transfer = median(|| Canvas::new(backend, model, &example)?.step(backend, model).map(drop))?;
    Ok(row.on_gpu(gpu, feature_bytes(model, &example), with_transfer))
}
