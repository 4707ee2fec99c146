//! Carrying out a plan.

use rayon::prelude::*;

use super::{filters, layout, planes};
use crate::backend::Features;
use crate::backend::canvas::Source;
use crate::backend::cpu::Cpu;
use crate::backend::cpu::scratch::Scratch;
use crate::backend::plan::{Kernel, Plan};
use crate::data::View;
use crate::profile;

/// The most tiles whose maps are computed at one time, which bounds their memory on machines of many cores.
const MAX_TILES_AT_ONCE: usize = 16;

/// The kept features of one tile.
pub struct Maps {
    /// The first input of its plan.
    pub pixels: Vec<f32>,
    pub maps: Scratch,
}

/// Some work for each tile, in parallel.
pub fn each_tile<I: IntoParallelIterator<Iter: IndexedParallelIterator>>(
    tiles: I,
) -> impl IndexedParallelIterator<Item = I::Item> {
    let tiles = tiles.into_par_iter();
    let run = tiles.len().div_ceil(MAX_TILES_AT_ONCE).max(1);
    let run = if rayon::current_num_threads() > MAX_TILES_AT_ONCE { run } else { 1 };
    tiles.with_min_len(run).with_max_len(run)
}

/// Writes the scaled channels of a plan's inputs.
pub fn read_channels(plan: &Plan, view: &View, planes: &mut [f32]) {
    let (_kernel, inputs) = (profile::kernel("read_view"), plan.split_inputs().0);
    let parts: Vec<_> = inputs.iter().map(|input| (input.level, input.rect())).collect();
    view.read(&parts, |index, cells| {
        plan.scaling.write_planes(cells, view.channels(), &mut planes[inputs[index].range()])
    });
}

/// All planes and maps.
fn compute(plan: &Plan, view: &View) -> (Scratch, Scratch) {
    let (mut all_planes, mut maps) = (Scratch::new(plan.planes_len), Scratch::new(plan.maps_len));
    read_channels(plan, view, &mut all_planes);
    if let Some(extra) = plan.split_inputs().1 {
        let cells = view.extra(extra.rect());
        for (index, plane) in all_planes[extra.range()].chunks_mut(extra.pixels()).enumerate() {
            plane.iter_mut().zip(cells.chunks_exact(extra.planes)).for_each(|(slot, cell)| *slot = cell[index]);
        }
    }
    for step in &plan.steps {
        let _kernel = profile::kernel(step.kernel.name());
        // A step reads the part of its target's array that lies before the target, or else the planes.
        let (done, target) = match (step.source.depth, step.target.depth) {
            (1, 1) => all_planes[..step.target.range().end].split_at_mut(step.target.offset),
            (1, _) => (&mut all_planes[..], &mut maps[step.target.range()]),
            _ => maps[..step.target.range().end].split_at_mut(step.target.offset),
        };
        match step.kernel {
            Kernel::Interleave => planes::interleave(step, done, target),
            Kernel::Opponent => planes::opponent(plan.brightness, step, done, target),
            Kernel::Smooth => planes::smooth(step, done, target),
            Kernel::Reduce => planes::reduce(step, done, target),
            Kernel::Responses => filters::responses(step, done, target),
            Kernel::Lines => filters::lines(step, done, target),
            Kernel::Rays => filters::rays(step, done, target),
            Kernel::Layout => layout::layout(step, done, target),
        }
    }
    (all_planes, maps)
}

impl Features<Cpu> {
    pub(crate) fn keep(&mut self) {
        if let Some((planes, maps)) = self.view().map(|view| compute(&self.plan, view)) {
            self.source = Source::Kept(Maps { pixels: planes[self.plan.inputs[0].range()].to_vec(), maps });
        }
    }

    /// What `read` makes of the maps, which are computed for it unless they are kept.
    pub(crate) fn with_maps<T>(&self, read: impl FnOnce(&[f32]) -> T) -> T {
        match &self.source {
            Source::Kept(kept) => read(&kept.maps),
            Source::View(view) => {
                let (_, maps) = compute(&self.plan, view);
                read(&maps)
            }
        }
    }
}
