//! Paths through the unknown band of a trimap, from the foreground to the background.

use std::cmp::Reverse;

use rayon::prelude::*;

use crate::data::{BACKGROUND, FOREGROUND};

/// The label of a pixel in a trimap's band. Unlike a void pixel, it has edges and may lie on paths.
pub const UNKNOWN: u8 = 128;
/// A leg ends once it has run along this many pixels of earlier paths, which keeps the total length linear in the area.
const MAX_SHARED: usize = 16;
const NONE: u32 = u32::MAX;

/// Each path lists unknown pixels that are neighbours in the grid, foreground end first. Paths may overlap.
#[derive(Clone, Debug, Default)]
pub struct Paths {
    pixels: Vec<u32>,
    ends: Vec<usize>,
}

/// The shortest way from an unknown pixel to one side.
#[derive(Clone, Copy)]
struct Way {
    steps: u32,
    next: u32,
    /// The known pixel at which it ends.
    goal: [i32; 2],
}

/// A breadth-first search through the band. Of equally short ways, it takes the straightest.
fn search(width: usize, labels: &[u8], side: u8) -> Vec<Way> {
    let place = |pixel: usize| [(pixel % width) as i32, (pixel / width) as i32];
    let apart = |a: [i32; 2], b: [i32; 2]| i64::from(a[0] - b[0]).pow(2) + i64::from(a[1] - b[1]).pow(2);
    let mut ways = vec![Way { steps: NONE, next: NONE, goal: [0; 2] }; labels.len()];
    let is_beside_band = |pixel: usize| {
        [pixel.wrapping_sub(1), pixel + 1, pixel.wrapping_sub(width), pixel + width]
            .iter()
            .any(|&other| labels.get(other) == Some(&UNKNOWN))
    };
    let mut queue: Vec<_> = (0..labels.len()).filter(|&pixel| labels[pixel] == side && is_beside_band(pixel)).collect();
    queue.iter().for_each(|&pixel| ways[pixel] = Way { steps: 0, next: NONE, goal: place(pixel) });
    let mut done = 0;
    while let Some(&pixel) = queue.get(done) {
        let (Way { steps, goal, .. }, [x, y]) = (ways[pixel], place(pixel));
        for there in [[x - 1, y], [x + 1, y], [x, y - 1], [x, y + 1]] {
            let other = (there[1] as usize).wrapping_mul(width).wrapping_add(there[0] as usize);
            if there[0] as usize >= width || labels.get(other) != Some(&UNKNOWN) {
                continue;
            }
            let old = ways[other];
            let bend = |next: usize, goal: [i32; 2]| (apart(there, goal), apart(place(next), goal));
            if old.steps == NONE {
                queue.push(other);
            } else if old.steps <= steps || bend(old.next as usize, old.goal) <= bend(pixel, goal) {
                continue;
            }
            ways[other] = Way { steps: steps + 1, next: pixel as u32, goal };
        }
        done += 1;
    }
    ways
}

impl Paths {
    /// Covers every unknown pixel from which both sides can be reached. Windows begin at the rows `tops`.
    pub fn new(width: usize, labels: &[u8], tops: &[usize]) -> Self {
        let start = |window: usize| tops.get(window).map_or(labels.len(), |top| top * width);
        let of_window = |window: usize| Self::of_window(width, &labels[start(window)..start(window + 1)]);
        let mut all = Self::default();
        for (window, paths) in (0..tops.len()).into_par_iter().map(of_window).collect::<Vec<_>>().iter().enumerate() {
            paths.iter().for_each(|path| all.push(path.iter().map(|pixel| pixel + start(window) as u32)));
        }
        all
    }

    fn of_window(width: usize, labels: &[u8]) -> Self {
        let mut paths = Self::default();
        if ![FOREGROUND, BACKGROUND, UNKNOWN].iter().all(|label| labels.contains(label)) {
            return paths;
        }
        let ways = [FOREGROUND, BACKGROUND].map(|side| search(width, labels, side));
        let mut seeds: Vec<_> =
            (0..labels.len()).filter(|&pixel| ways.iter().all(|ways| (1..NONE).contains(&ways[pixel].steps))).collect();
        // The longest first, since they cover the most.
        seeds.sort_by_key(|&pixel| Reverse(ways[0][pixel].steps + ways[1][pixel].steps));
        let (mut last_path, mut path) = (vec![NONE; labels.len()], Vec::new());
        for seed in seeds {
            if last_path[seed] != NONE {
                continue;
            }
            let number = paths.ends.len() as u32;
            last_path[seed] = number;
            path.push(seed as u32);
            for ways in &ways {
                path.reverse();
                let (mut pixel, mut shared) = (ways[seed].next as usize, 0);
                while labels[pixel] == UNKNOWN && last_path[pixel] != number && shared < MAX_SHARED {
                    shared += usize::from(std::mem::replace(&mut last_path[pixel], number) != NONE);
                    path.push(pixel as u32);
                    pixel = ways[pixel].next as usize;
                }
            }
            paths.push(path.drain(..));
        }
        paths
    }

    fn push(&mut self, path: impl Iterator<Item = u32>) {
        self.pixels.extend(path);
        self.ends.push(self.pixels.len());
    }

    /// The pixels of each path.
    pub fn iter(&self) -> impl Iterator<Item = &[u32]> + Clone {
        self.ends.iter().scan(0, |start, &end| Some(&self.pixels[std::mem::replace(start, end)..end]))
    }

    /// The pixels of all paths, one path after another.
    pub fn pixels(&self) -> &[u32] {
        &self.pixels
    }

    /// Those on which a labelling is monotone.
    pub fn monotone_under(&self, labels: &[u8]) -> Self {
        let mut kept = Self::default();
        self.iter().filter(|path| is_monotone(path, labels)).for_each(|path| kept.push(path.iter().copied()));
        kept
    }
}

/// Whether a path reads `1…10…0`.
pub fn is_monotone(path: &[u32], labels: &[u8]) -> bool {
    path.is_sorted_by_key(|&pixel| Reverse(labels[pixel as usize]))
}
