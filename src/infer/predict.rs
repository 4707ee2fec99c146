//! Segmenting one image, tile by tile.

use ndarray::Array2;

use super::tiled_cut::tiled_cut;
use crate::Result;
use crate::backend::{Backend, Features, Shape, Window};
use crate::data::{Image, Mask, Pyramid, Rect};
use crate::error::ensure;
use crate::model::Model;
use crate::parallel::stream;

/// About this share of the time goes by before the cut.
const SCORING_SHARE: f64 = 0.85;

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

/// Segments an image, in tiles of a size that suits the backend.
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
    let side = side.unwrap_or_else(|| model.bank().tile_side(backend.arena_floats()));
    ensure!(side >= 8, "a tile must have at least 8 pixels a side, but has {side}");
    let (full, frame) = (image.frame(), model.scale().apply(image.frame()));
    let (pyramid, net) = (Pyramid::new(&image.resized(frame)), model.scorer());
    let side = side.min(frame.width.max(frame.height).max(8));
    let score = |&rect: &Rect| {
        let (features, mut scores) =
            (Features::of_tile(backend, model.bank(), &pyramid, rect)?, backend.zeros(rect.area())?);
        backend.score_window(&net, Window { features: &features, rect, top: 0 }, rect.width, &mut scores)?;
        backend.download(&scores, rect.area())
    };
    let mut scores = vec![0.0; frame.area()];
    stream(&frame.tiles(side).collect::<Vec<_>>(), score, |rect, tile| {
        rect.of_mut(&mut scores, frame.width)
            .zip(tile.chunks(rect.width))
            .for_each(|(row, tile)| row.copy_from_slice(tile));
        progress(
            SCORING_SHARE * (rect.y * frame.width + rect.height * rect.columns().end) as f64 / frame.area() as f64,
        );
        Ok(())
    })?;

    let grid = |rect: Rect| {
        let (pixels, mut contrasts) =
            (Features::pixels_only(backend, model.bank(), &pyramid, rect)?, backend.zeros(2 * rect.area())?);
        backend.contrast(Window { features: &pixels, rect, top: 0 }, rect.width, None, &mut contrasts)?;
        backend.grid(Shape { width: rect.width, height: rect.height }, &contrasts, model.pairwise())
    };
    let cut = tiled_cut(backend, frame, &scores, model.pairwise(), &grid, 2 * side)?;

    let mut labels = cut.labels;
    if frame != full {
        let enlarged = |values: Vec<f32>| Image::from_values(frame.width, 1, values).resized(full).window(full);
        labels = enlarged(labels.into_iter().map(f32::from).collect())
            .into_iter()
            .map(|share| u8::from(share > 0.5))
            .collect();
        scores = enlarged(scores);
    }
    Ok(Prediction {
        mask: Mask::from_labels(full.width, labels),
        scores: Array2::from_shape_vec((full.height, full.width), scores).expect("a score a pixel"),
        energy_gap: cut.gap,
    })
}
