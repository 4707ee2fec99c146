//! Large arrays that are used again. A new one would be cleared twice, by the system and by its owner, only to be
//! overwritten.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};

use super::lanes::MAX_LANES;
use crate::parallel::lock;

/// Beyond this, the arrays that have waited longest are freed.
const MAX_IDLE_BYTES: usize = 256 << 20;

static IDLE: Mutex<Vec<Vec<Line>>> = Mutex::new(Vec::new());

/// A cache line, so that no vector straddles two.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f32; MAX_LANES]);

/// Floats with leftover values, for a kernel to overwrite.
pub struct Scratch {
    lines: Vec<Line>,
    len: usize,
}

impl Scratch {
    pub fn new(len: usize) -> Self {
        let needed = len.div_ceil(MAX_LANES);
        let mut idle = lock(&IDLE);
        let fitting = (0..idle.len()).rev().filter(|&index| (needed..=2 * needed).contains(&idle[index].len()));
        let found = fitting.min_by_key(|&index| idle[index].len()).map(|index| idle.remove(index));
        drop(idle);
        // A little more than is needed, so that it suits the next tile too.
        let lines = found.unwrap_or_else(|| bytemuck::zeroed_vec(needed + needed / 8));
        Self { lines, len }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut idle = lock(&IDLE);
        idle.extend(Some(std::mem::take(&mut self.lines)).filter(|lines| !lines.is_empty()));
        while idle.len() > 64 || idle.iter().map(|lines| size_of_val(&lines[..])).sum::<usize>() > MAX_IDLE_BYTES {
            idle.remove(0);
        }
    }
}

impl Deref for Scratch {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
    }
}
