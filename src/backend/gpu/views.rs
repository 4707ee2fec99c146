//! Reading the input planes of plans from pyramids that are on the device. Warps and tints are made there too.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::shaders::READ_VIEW;
use crate::backend::plan::{Plan, Region};
use crate::backend::{Backend, Scaling};
use crate::data::{Image, Levels, Rect, Resampling, View};
use crate::gpu::{Buffer, Gpu, Job, Work};
use crate::parallel::lock;
use crate::{Error, Result, profile};

/// A plan, and where its parts are in an arena.
pub struct Tile {
    pub plan: Plan,
    /// Its first float among the planes, and among the maps.
    pub first_plane: usize,
    pub first_map: usize,
    /// Its first entry in the table of maps.
    pub first_entry: usize,
    /// For each group of maps that is not at full resolution: its first entry, and one of its maps.
    pub coarse_groups: Vec<(usize, Region)>,
}

/// `Parameters` in `shaders/filters/read_view.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Reading {
    origin: [f32; 2],
    right: [f32; 2],
    down: [f32; 2],
    first: [f32; 2],
    last: [f32; 2],
    first_finer: [i32; 2],
    last_finer: [i32; 2],
    halves: u32,
    source: u32,
    source_size: [u32; 2],
    has_bytes: u32,
    source_channels: u32,
    result: u32,
    result_planes: u32,
    result_size: [u32; 2],
    first_channel: u32,
    black: f32,
    saturation: f32,
    unused: u32,
}

/// `Channel` in the same file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Channel {
    gain: f32,
    mean: f32,
    scale: f32,
}

/// Rectangles of images on the device, with their values as they are stored.
struct Uploaded {
    words: Buffer<u32>,
    /// Each rectangle, and its first word.
    parts: Vec<(Rect, usize)>,
}

/// The words that a rectangle of an image takes.
fn words_of(image: &Image, rect: Rect) -> usize {
    (rect.area() * image.channels() * image.stored().1).div_ceil(4)
}

impl Uploaded {
    fn new(gpu: &Gpu, parts: &[(&Image, Rect)]) -> Result<Self> {
        let _stage = profile::stage("uploading images");
        let words = gpu.scratch(parts.iter().map(|&(image, rect)| words_of(image, rect)).sum())?;
        let (mut placed, mut first) = (Vec::new(), 0);
        for &(image, rect) in parts {
            let (bytes, size) = image.stored();
            if rect == image.frame() {
                gpu.write(&words, 4 * first, bytes)?;
            } else {
                let cell = size * image.channels();
                let rows = Rect { x: rect.x * cell, width: rect.width * cell, ..rect }.of(bytes, image.width() * cell);
                gpu.write(&words, 4 * first, &rows.collect::<Vec<_>>().concat())?;
            }
            placed.push((rect, first));
            first += words_of(image, rect);
        }
        Ok(Self { words, parts: placed })
    }

    /// The copy of all levels, which is made once. None if there is no room for one.
    fn whole(gpu: &Gpu, levels: &Levels) -> Result<Option<Arc<Self>>> {
        let mut slot = lock(&levels.device_copy);
        let earlier = slot.clone().and_then(|copy| copy.downcast::<Self>().ok());
        if let Some(copy) = earlier.filter(|copy| gpu.owns(&copy.words)) {
            return Ok(Some(copy));
        }
        let parts: Vec<_> = levels.images.iter().map(|image| (image, image.frame())).collect();
        if parts.iter().map(|&(image, rect)| words_of(image, rect)).sum::<usize>() > 2 * gpu.arena_floats() {
            return Ok(None);
        }
        let copy = match Self::new(gpu, &parts) {
            Err(Error::OutOfMemory(_)) => return Ok(None),
            copy => Arc::new(copy?),
        };
        *slot = Some(copy.clone());
        Ok(Some(copy))
    }
}

/// The calls that fill the inputs of some tiles.
#[derive(Default)]
struct Readings {
    channels: Vec<Channel>,
    /// The jobs that read each upload.
    jobs: Vec<(Arc<Uploaded>, Vec<Job<Reading>>)>,
}

impl Readings {
    /// Adds inputs that are made from the same levels. Of levels that are too large, only what they reach is uploaded.
    fn add(&mut self, gpu: &Gpu, inputs: &[(Resampling<'_>, Region)], scaling: &Scaling) -> Result<()> {
        let Resampling { levels, tint, .. } = inputs[0].0;
        let first_channel = self.channels.len();
        for channel in 0..scaling.channels().max(levels.images[0].channels()) {
            let plane = channel.min(scaling.channels() - 1);
            let gain = tint.and_then(|tint| tint.gains.get(channel).copied()).unwrap_or(1.0);
            self.channels.push(Channel { gain, mean: scaling.mean[plane], scale: scaling.scale[plane] });
        }
        let (uploaded, is_whole) = match Uploaded::whole(gpu, levels)? {
            Some(whole) => (whole, true),
            None => {
                let parts = inputs.iter().map(|(resampling, _)| (&levels.images[resampling.index], resampling.reach));
                (Arc::new(Uploaded::new(gpu, &parts.collect::<Vec<_>>())?), false)
            }
        };
        let jobs = inputs.iter().enumerate().map(|(number, (resampling, result))| {
            job(resampling, uploaded.parts[if is_whole { resampling.index } else { number }], *result, first_channel)
        });
        let jobs: Vec<_> = jobs.collect();
        match self.jobs.iter_mut().find(|(other, _)| Arc::ptr_eq(other, &uploaded)) {
            Some((_, earlier)) => earlier.extend(jobs),
            None => self.jobs.push((uploaded, jobs)),
        }
        Ok(())
    }
}

fn job(
    resampling: &Resampling<'_>,
    (part, first_word): (Rect, usize),
    result: Region,
    first_channel: usize,
) -> Job<Reading> {
    let image = &resampling.levels.images[resampling.index];
    let local = |[x, y]: [f64; 2]| [(x - part.x as f64) as f32, (y - part.y as f64) as f32];
    let (finer, doubled) = (resampling.finer_frame.unwrap_or(image.frame()), result.corner.map(|at| 2 * at as i32));
    let parameters = Reading {
        origin: local(resampling.origin),
        right: resampling.axes[0].map(|step| step as f32),
        down: resampling.axes[1].map(|step| step as f32),
        first: local([0.0; 2]),
        last: local([image.width() as f64 - 1.0, image.height() as f64 - 1.0]),
        first_finer: doubled.map(|at| -at),
        last_finer: [finer.width as i32 - 1 - doubled[0], finer.height as i32 - 1 - doubled[1]],
        halves: resampling.finer_frame.is_some().into(),
        source: first_word as u32,
        source_size: [part.width as u32, part.height as u32],
        has_bytes: (image.stored().1 == 1).into(),
        source_channels: image.channels() as u32,
        result: result.offset as u32,
        result_planes: result.planes as u32,
        result_size: [result.width as u32, result.height as u32],
        first_channel: first_channel as u32,
        black: resampling.tint.map_or(0.0, |tint| tint.black),
        saturation: resampling.tint.map_or(1.0, |tint| tint.saturation),
        unused: 0,
    };
    Job { parameters, work: Work::new(result.pixels(), 4 * (words_of(image, resampling.reach) + result.range().len())) }
}

/// Fills the input planes of each tile from its view, with one dispatch for each image.
pub fn read_inputs(gpu: &Gpu, tiles: &[(&Tile, &View)], planes: &Buffer<f32>) -> Result<()> {
    let mut readings = Readings::default();
    for (tile, view) in tiles {
        let placed = |input: Region| Region { offset: tile.first_plane + input.offset, ..input };
        let (channels, extra) = tile.plan.split_inputs();
        let inputs = channels.iter().map(|&input| (view.resampling(input.level, input.rect()), placed(input)));
        readings.add(gpu, &inputs.collect::<Vec<_>>(), &tile.plan.scaling)?;
        if let Some(extra) = extra {
            let parts = [(view.extra_resampling(extra.rect()), placed(extra))];
            readings.add(gpu, &parts, &Scaling::identity(extra.planes))?;
        }
    }
    let channels = gpu.buffer_of(&readings.channels)?;
    let mut calls = readings.jobs.iter();
    calls.try_for_each(|(uploaded, jobs)| gpu.run_jobs(READ_VIEW, jobs, &[&uploaded.words, &channels, planes]))
}
