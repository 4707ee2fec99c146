//! The planes and maps of many tiles in two buffers, so that each filter takes all of them in one dispatch.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::shaders::{INTERLEAVE, LAYOUT, LINES, OPPONENT, RAYS, REDUCE, RESPONSES, SMOOTH};
use super::views::{Tile, read_inputs};
use crate::backend::canvas::Source;
use crate::backend::plan::{Kernel, Plan, Region, Step};
use crate::backend::{Backend, Features, Window};
use crate::data::View;
use crate::gpu::{Buffer, Gpu, Job, Work};
use crate::{Error, Result};

/// `Region` in `shaders/filters/include/step.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PlacedRegion {
    offset: u32,
    width: u32,
    height: u32,
    planes: u32,
}

/// `Parameters` in the same file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Filtering {
    source: PlacedRegion,
    smoothed: PlacedRegion,
    result: PlacedRegion,
    corner: [u32; 2],
    frame: [u32; 2],
    brightness: [f32; 3],
    unused: u32,
}

/// `Map` in `shaders/nn/include/maps.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct MapEntry {
    corner: [u32; 2],
    size: [u32; 2],
    offset: u32,
    level: u32,
    column: u32,
    group_len: u32,
    first_coarse_cell: u32,
    unused: u32,
}

pub struct Arena {
    pub planes: Buffer<f32>,
    pub maps: Buffer<f32>,
    pub table: Buffer<MapEntry>,
    /// The cells of all coarse groups of maps.
    pub coarse_cells: usize,
    pub tiles: Vec<Tile>,
}

/// The kept features of one tile.
pub struct Maps {
    pub(in crate::backend) arena: Arc<Arena>,
    pub(in crate::backend) tile: usize,
}

impl Tile {
    fn placed(&self, region: Region) -> PlacedRegion {
        let offset =
            if region.depth == 1 { self.first_plane + region.offset } else { (self.first_map + region.offset) / 4 };
        let [offset, width, height, planes] =
            [offset, region.width, region.height, region.planes].map(|word| word as u32);
        PlacedRegion { offset, width, height, planes }
    }

    fn job(&self, step: &Step) -> Job<Filtering> {
        let parameters = Filtering {
            source: self.placed(step.source),
            smoothed: self.placed(step.smooth),
            result: self.placed(step.target),
            corner: step.target.corner.map(|at| at as u32),
            frame: [step.frame.width as u32, step.frame.height as u32],
            brightness: self.plan.brightness,
            unused: 0,
        };
        let threads = match step.kernel {
            Kernel::Smooth => step.target.range().len(),
            Kernel::Reduce => step.target.range().len() / 4,
            _ => step.target.pixels(),
        };
        Job { parameters, work: Work::new(threads, 4 * (step.source.range().len() + step.target.range().len())) }
    }

    /// Lists its maps group by group, and counts the cells of the coarse groups.
    fn enter_maps(&mut self, table: &mut Vec<MapEntry>, coarse_cells: &mut usize) {
        for group in self.plan.map_groups() {
            let like = self.plan.maps[group[0]];
            let entries = group.iter().map(|&column| MapEntry {
                corner: like.corner.map(|at| (at as u32) << like.level),
                size: [like.width as u32, like.height as u32],
                offset: self.placed(self.plan.maps[column]).offset,
                level: like.level,
                column: column as u32,
                group_len: group.len() as u32,
                first_coarse_cell: *coarse_cells as u32,
                unused: 0,
            });
            table.extend(entries);
            if like.level > 0 {
                self.coarse_groups.push((table.len() - group.len(), like));
                *coarse_cells += like.pixels();
            }
        }
    }
}

impl Arena {
    /// Queues all the work of some plans.
    fn new(gpu: &Gpu, plans: &[(Plan, &View)]) -> Result<Self> {
        let (mut tiles, mut table) = (Vec::new(), Vec::new());
        let (mut first_plane, mut first_map, mut coarse_cells) = (0, 0, 0);
        for (plan, _) in plans {
            let first_entry = table.len();
            let mut tile = Tile { plan: plan.clone(), first_plane, first_map, first_entry, coarse_groups: Vec::new() };
            tile.enter_maps(&mut table, &mut coarse_cells);
            tiles.push(tile);
            first_plane += plan.planes_len;
            first_map += plan.maps_len;
        }
        let (planes, maps) = (gpu.scratch(first_plane)?, gpu.scratch(first_map)?);
        let table = gpu.buffer_of(&table)?;
        read_inputs(gpu, &tiles.iter().zip(plans).map(|(tile, (_, view))| (tile, *view)).collect::<Vec<_>>(), &planes)?;

        let mut stages: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for tile in &tiles {
            for step in &tile.plan.steps {
                stages.entry((step.target.stage, step.kernel)).or_default().push(tile.job(step));
            }
        }
        for ((_, kernel), jobs) in stages {
            let shader = match kernel {
                Kernel::Interleave => INTERLEAVE,
                Kernel::Opponent => OPPONENT,
                Kernel::Smooth => SMOOTH,
                Kernel::Reduce => REDUCE,
                Kernel::Responses => RESPONSES,
                Kernel::Lines => LINES,
                Kernel::Rays => RAYS,
                Kernel::Layout => LAYOUT,
            };
            gpu.run_jobs(shader, &jobs, &[&planes, &maps])?;
        }
        Ok(Self { planes, maps, table, coarse_cells, tiles })
    }

    /// An arena of as many of the first plans as suit one, and at least of the first. Fewer, if memory is short.
    fn of_first(gpu: &Gpu, plans: &[(Plan, &View)]) -> Result<Self> {
        let totals = plans.iter().scan(0, |total, (plan, _)| {
            *total += plan.arena_len();
            Some(*total)
        });
        let mut count = totals.take_while(|&total| total <= gpu.arena_floats()).count().max(1);
        loop {
            match Self::new(gpu, &plans[..count]) {
                Err(Error::OutOfMemory(_)) if count > 1 => count /= 2,
                result => return result,
            }
        }
    }
}

/// Carries out plans an arena at a time. `take` gets each arena, with the index of its first plan.
fn in_arenas(gpu: &Gpu, plans: &[(Plan, &View)], mut take: impl FnMut(Arena, usize) -> Result<()>) -> Result<()> {
    let mut done = 0;
    while done < plans.len() {
        let arena = Arena::of_first(gpu, &plans[done..])?;
        let count = arena.tiles.len();
        take(arena, done)?;
        done += count;
    }
    Ok(())
}

pub fn keep(gpu: &Gpu, tiles: &mut [Features<Gpu>]) -> Result<()> {
    let plans: Vec<_> = tiles.iter().filter_map(|tile| Some((tile.plan.clone(), tile.view()?))).collect();
    let mut kept = Vec::new();
    in_arenas(gpu, &plans, |arena, _| {
        let arena = Arc::new(arena);
        kept.extend((0..arena.tiles.len()).map(|tile| Maps { arena: arena.clone(), tile }));
        Ok(())
    })?;
    let waiting = tiles.iter_mut().filter(|tile| tile.view().is_some());
    waiting.zip(kept).for_each(|(tile, maps)| tile.source = Source::Kept(maps));
    Ok(())
}

/// What an operation reads of its windows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Maps,
    /// Only the first input, with the pixels beside the window.
    Pixels,
}

/// Calls `work` once for each arena, with the windows whose tiles are in it. Those that are not kept are computed.
pub fn for_arenas<'a>(
    gpu: &Gpu,
    windows: &[Window<'a, Gpu>],
    needs: Needs,
    mut work: impl FnMut(&Arena, &[(Window<'a, Gpu>, &Tile)]) -> Result<()>,
) -> Result<()> {
    let mut kept: Vec<(&Arc<Arena>, Vec<_>)> = Vec::new();
    let (mut waiting, mut plans) = (Vec::new(), Vec::new());
    for &window in windows {
        let plan = &window.features.plan;
        match &window.features.source {
            Source::Kept(Maps { arena, tile }) => match kept.iter_mut().find(|(other, _)| Arc::ptr_eq(other, arena)) {
                Some((_, windows)) => windows.push((window, &arena.tiles[*tile])),
                None => kept.push((arena, vec![(window, &arena.tiles[*tile])])),
            },
            Source::View(view) => {
                let plan =
                    if needs == Needs::Pixels { plan.pixels_only(window.with_neighbours()) } else { plan.clone() };
                waiting.push(window);
                plans.push((plan, view));
            }
        }
    }
    kept.iter().try_for_each(|(arena, windows)| work(arena, windows))?;
    in_arenas(gpu, &plans, |arena, first| {
        work(&arena, &waiting[first..].iter().copied().zip(&arena.tiles).collect::<Vec<_>>())
    })
}
