//! The best labelling of some boxes that has no loss: a search for each box's bias, and then an exact repair.

use std::collections::BinaryHeap;

use super::Fullness;
use crate::data::BACKGROUND;
use crate::infer::Field;
use crate::loss::host_field::{HostField, sign};
use crate::{Backend, Result};

const MAX_CUTS: usize = 14;
/// Strong smoothing can make a box jump from too empty to too full, so the last cuts are each repaired and compared.
const REPAIRED: usize = 3;

/// An integer that sorts as the float does.
fn rank(value: f32) -> i32 {
    let bits = value.to_bits() as i32;
    if bits < 0 { bits ^ i32::MAX } else { bits }
}

impl Fullness {
    /// A labelling that is off outside the boxes and fills each as it should, and scores as high as can be found.
    pub fn zero_loss<B: Backend>(&self, backend: &B, field: &Field<B>) -> Result<Vec<u8>> {
        let mut host = HostField::new(backend, field)?;
        let decisive = host.decisive();
        // Each box's last step doubles until it has gone too far, and halves from then on.
        let (mut biases, mut steps) = (vec![0f32; self.boxes.len()], vec![(0f32, 2.0); self.boxes.len()]);
        let mut best: Option<Vec<u8>> = None;
        for round in 0..MAX_CUTS {
            let mut labels = host.cut(&self.biased(&host.scores, &biases, |_| -decisive))?;
            let excess = self.excess(&labels);
            let is_met = excess.iter().all(|&excess| excess == 0.0);
            if is_met || round + REPAIRED >= MAX_CUTS {
                self.repair(&host, &mut labels);
                best = best.filter(|best| host.rise(best, &labels) < 0.0).or(Some(labels));
            }
            if is_met && round == 0 {
                break;
            }
            for ((bias, (step, factor)), excess) in biases.iter_mut().zip(&mut steps).zip(excess) {
                // A box that is full enough tries less bias, since the least that will do scores best.
                let way = if excess == 0.0 { -bias.signum() } else { -excess.signum() as f32 };
                if excess != 0.0 || *bias != 0.0 {
                    *factor = if way * *step < 0.0 { 0.5 } else { *factor };
                    *step = way * if *step == 0.0 { 0.5 } else { step.abs() * *factor };
                    *bias += *step;
                }
            }
        }
        Ok(best.expect("the last cut is repaired"))
    }

    /// Flips the cheapest pixels of each box that is off its count. Every flip takes a cell nearer to its even count,
    /// under which no box is off. So this ends.
    fn repair<B: Backend>(&self, host: &HostField<'_, B>, labels: &mut [u8]) {
        let cell_of = |pixel: usize| self.cells.of_pixel[pixel] as usize;
        let mut filled = vec![0; self.cells.all.len()];
        for (pixel, label) in labels.iter_mut().enumerate() {
            *label = if self.cells.is_outside(pixel) { BACKGROUND } else { *label };
            filled[cell_of(pixel)] += usize::from(*label);
        }
        let mut counts = self.counts(labels);
        while let Some(index) = (0..counts.len()).find(|&index| !self.allowed[index].contains(&counts[index])) {
            let (rect, wanted) = (self.boxes[index], u8::from(counts[index] < *self.allowed[index].start()));
            let entry = |labels: &[u8], pixel: usize| (rank(sign(wanted) * host.pull(labels, pixel)), pixel);
            let others = rect.pixels(self.width).filter(|&pixel| labels[pixel] != wanted);
            let mut heap: BinaryHeap<_> = others.map(|pixel| entry(labels, pixel)).collect();
            while !self.allowed[index].contains(&counts[index]) {
                let (_, pixel) = heap.pop().expect("some cell of the box is off its even count");
                let (cell, change) = (&self.cells.all[cell_of(pixel)], sign(wanted) as isize);
                if labels[pixel] == wanted || (cell.even as isize - filled[cell_of(pixel)] as isize).signum() != change
                {
                    continue;
                }
                labels[pixel] = wanted;
                filled[cell_of(pixel)] = filled[cell_of(pixel)].wrapping_add_signed(change);
                cell.boxes.iter().for_each(|&index| counts[index] = counts[index].wrapping_add_signed(change));
                let inside = host.neighbours(pixel).filter(|&(other, _)| {
                    labels[other] != wanted && rect.contains(other % self.width, other / self.width)
                });
                heap.extend(inside.map(|(other, _)| entry(labels, other)));
            }
        }
    }
}
