//! Prediction, the cut, and a step of training, on a mosaic of the demo's scenes.

use ndarray::{Array2, Array3};

use super::{Metered, Row, check, median};
use crate::backend::{AdamState, Backend, Canvas, Cpu, Features, Params, Window};
use crate::data::{Confusion, Example, Image, Mask, Pyramid, Rect, View};
use crate::experiment::scenes::scene;
use crate::experiment::swept_hinge;
use crate::infer::{Field, predict};
use crate::learn::Settings;
use crate::loss::{Pascal, add_hinge_gradient, subgradient};
use crate::unary::Unary;
use crate::{Model, Result};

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
        let model =
            crate::train(&Cpu, &scenes, &Settings { epochs: Some(1), test: false, ..Settings::default() }, &|_| {})?
                .model;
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

/// An example with its features kept on a backend, and a model to learn on it.
struct Kept<'a, B: Backend> {
    backend: &'a B,
    model: &'a Model,
    example: &'a Example,
    features: Vec<Features<B>>,
    tiles: Vec<Rect>,
}

impl<'a, B: Backend> Kept<'a, B> {
    fn new(backend: &'a B, model: &'a Model, example: &'a Example) -> Result<Self> {
        let (view, tiles) =
            (View::from(Pyramid::new(example.image())), example.image().frame().tiles(TILE).collect::<Vec<_>>());
        let mut features = tiles.iter().map(|&tile| model.bank().features(&view, tile)).collect::<Result<Vec<_>>>()?;
        backend.keep(&mut features)?;
        Ok(Self { backend, model, example, features, tiles })
    }

    fn canvas(&self) -> Canvas<'_, B> {
        let piece = self.example.image().frame();
        let windows =
            self.features.iter().zip(&self.tiles).map(|(features, &rect)| Window { features, rect, piece, top: 0 });
        Canvas { windows: windows.collect(), shape: piece.into() }
    }

    fn field(&self) -> Result<Field<B>> {
        let (scores, ()) = self.model.unary(self.backend)?.forward(self.backend, &self.canvas())?;
        Field::new(self.backend, &self.canvas(), scores, self.model.pairwise(), self.example.mask().labels())
    }

    /// A step as training takes it, to the new weights. Gives its hinge.
    fn step(&self) -> Result<f64> {
        let (backend, truth) = (self.backend, self.example.mask().labels());
        let mut unary = self.model.unary(backend)?;
        let mut pairwise = Params::new(backend, &AdamState::plain(&self.model.pairwise().weights()))?;
        let hinge =
            add_hinge_gradient(backend, (&mut unary, &mut pairwise), &Pascal::default(), &self.canvas(), truth)?;
        [unary.params(), &mut pairwise].into_iter().try_for_each(|params| params.step(backend, 1e-3))?;
        backend.download(&pairwise.values, 1)?;
        hinge.wait()
    }

    /// The whole search for the most violating labelling, to its gradient. Gives its hinge.
    fn search(&self) -> Result<f64> {
        let (backend, truth) = (self.backend, self.example.mask().labels());
        let mut unary = self.model.unary(backend)?;
        let found =
            subgradient(backend, (&mut unary, self.model.pairwise()), &Pascal::default(), &self.canvas(), truth)?;
        unary.params().download_gradient(backend).map(|_| found.hinge)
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
    let exact = Kept::new(&Cpu, model, &example)?.field()?;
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
        cut_row.on_gpu(gpu, 13 * pixels, with_transfer),
        predict_row.on_gpu(gpu, 2 * feature_bytes(model, &example), seconds),
    ])
}

/// Two rows: a step of training, which takes one cut, and the same with the search that a bound needs. Both begin with
/// the features. With transfer, they begin with the image on the host.
pub fn train<B: Backend>(backend: &B, gpu: Option<&Metered<'_>>, scenery: &Scenery, pixels: usize) -> Result<Vec<Row>> {
    let (model, example) = (&scenery.model, &scenery.mosaic(pixels)?);
    let pixels = example.image().frame().area();
    let exact = Kept::new(&Cpu, model, example)?;
    let (one_cut, swept) = (exact.step()?, swept_hinge(&exact.field()?, Pascal::default(), 4)?);
    drop(exact);
    let row = |name: &str, least: f64, work: &dyn Fn(&Kept<'_, B>) -> Result<f64>| {
        let kept = Kept::new(backend, model, example)?;
        check(work(&kept)? >= 0.99 * least, "training step", pixels)?;
        let row = Row::new(pixels, name, median(|| work(&kept).map(drop))?);
        drop(kept);
        let Some(gpu) = gpu else { return Ok(row) };
        let with_transfer = median(|| work(&Kept::new(backend, model, example)?).map(drop))?;
        Ok(row.on_gpu(gpu, feature_bytes(model, example), with_transfer))
    };
    Ok(vec![row("step", one_cut, &|kept| kept.step())?, row("search", swept, &|kept| kept.search())?])
}
