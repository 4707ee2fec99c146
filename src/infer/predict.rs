//! Segmenting one image.

use ndarray::Array2;

use crate::Result;
use crate::backend::{Backend, Features, Shape, Window};
use crate::data::{Image, Mask, Rect};
use crate::model::Model;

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

/// Segments an image.
pub fn predict<B: Backend>(backend: &B, model: &Model, image: &Image) -> Result<Prediction> {
    let shape = Shape { width: image.width(), height: image.height() };
    let features = Features::new(backend, model.bank(), image)?;
    let window = Window { features: &features, rect: Rect::whole(shape.width, shape.height), top: 0 };
    let (mut scores, mut contrasts) = (backend.zeros(shape.pixels())?, backend.zeros(2 * shape.pixels())?);
    backend.score_window(&model.scorer(), window, shape.width, &mut scores)?;
    backend.contrast(window, shape.width, None, &mut contrasts)?;
    drop(features);
    let cut = backend.cut(&mut backend.grid(shape, &contrasts, model.pairwise())?, &scores)?;
    let scores = backend.download(&scores, shape.pixels())?;
    Ok(Prediction {
        mask: Mask::from_labels(shape.width, backend.download_labels(&cut.labels)?),
        scores: Array2::from_shape_vec((shape.height, shape.width), scores).expect("a score a pixel"),
        energy_gap: cut.gap,
    })
}
