//! A model's masks for a test set, and the picture that compares two models.

use image::RgbImage;
use image::imageops::{FilterType, resize};

use crate::data::{Confusion, Example, Mask};
use crate::infer::predict;
use crate::io::picture::{one_below_another, overlay, render, side_by_side};
use crate::{Backend, Model, Result};

/// The picture's rows of each kind, and the most that a panel measures each way.
const ROWS: usize = 3;
const PANEL: f64 = 280.0;

/// A mask for each test example.
pub struct Outcome(Vec<(Mask, Confusion)>);

impl Outcome {
    pub fn new<B: Backend>(backend: &B, model: &Model, test: &[Example]) -> Result<Self> {
        let one = |example: &Example| {
            let mask = predict(backend, model, example.image())?.mask;
            Confusion::between(&mask, example.mask()).map(|confusion| (mask, confusion))
        };
        test.iter().map(one).collect::<Result<_>>().map(Self)
    }

    /// The counts over all pixels.
    pub fn pooled(&self) -> Confusion {
        self.0.iter().map(|(_, confusion)| *confusion).sum()
    }

    /// Rows of an image, a baseline's result and this one: first the largest gains, and last the worst failures.
    pub fn picture(&self, baseline: &Self, test: &[Example]) -> RgbImage {
        let iou = |outcome: &Self, index: usize| outcome.0[index].1.iou();
        let mut order: Vec<usize> = (0..test.len()).collect();
        order.sort_by(|&a, &b| iou(self, b).total_cmp(&iou(self, a)));
        let worst = order.split_off(test.len() - ROWS.min(test.len().div_ceil(2)));
        order.sort_by(|&a, &b| (iou(self, b) - iou(baseline, b)).total_cmp(&(iou(self, a) - iou(baseline, a))));
        let row = |&index: &usize| {
            let image = test[index].image();
            let zoom = PANEL / image.width().max(image.height()) as f64;
            let [width, height] = [image.width(), image.height()].map(|side| (side as f64 * zoom).ceil() as u32);
            let panels = [render(image), overlay(image, &baseline.0[index].0), overlay(image, &self.0[index].0)];
            side_by_side(&panels.map(|panel| resize(&panel, width, height, FilterType::Triangle)))
        };
        one_below_another(&order.iter().take(ROWS).chain(&worst).map(row).collect::<Vec<_>>())
    }
}
