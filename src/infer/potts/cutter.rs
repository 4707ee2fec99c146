//! Binary cuts of scores and weights that are on the host.

use std::ops::Range;

use super::{Labelling, Potts};
use crate::Result;
use crate::backend::{Backend, Effort};
use crate::data::Rect;
use crate::infer::potentials::in_shrinking_tiles;
use crate::infer::tiled_cut::tiled_cut;

/// How the cuts of a Potts model are made.
pub struct Cutter<'a, B> {
    /// Where they run.
    pub backend: &'a B,
    /// How closely they are solved.
    pub effort: Effort,
    /// The side of the tiles, if a canvas of one image is cut in tiles.
    pub side: Option<usize>,
}

impl<B: Backend> Cutter<'_, B> {
    /// Cuts a problem with one plane of scores, which are those of the foreground.
    pub(super) fn cut(&self, problem: Potts<'_>, images: &[Range<usize>]) -> Result<Labelling> {
        let (backend, Potts { shape, scores, weights, heaviest }) = (self.backend, problem);
        let Some(side) = self.side else {
            let (mut grid, scores) = (backend.weighted_grid(shape, weights, heaviest)?, backend.upload(scores)?);
            let labels =
                backend.cut_and_read(&mut grid, &scores, self.effort, |labels| backend.fetch_labels(labels))?;
            return Ok(Labelling {
                labels,
                gaps: images.iter().map(|rows| backend.gap(&grid, rows.clone())).collect(),
            });
        };
        let grid = |window: Rect| {
            let mut edges = window.of(weights.as_chunks::<2>().0, shape.width).collect::<Vec<_>>().concat();
            edges.chunks_mut(window.width).for_each(|row| row[window.width - 1][0] = 0.0);
            edges[window.area() - window.width..].iter_mut().for_each(|edges| edges[1] = 0.0);
            backend.weighted_grid(window.into(), edges.as_flattened(), heaviest)
        };
        let cut = in_shrinking_tiles(side, |side| tiled_cut(backend, problem.frame(), scores, heaviest, &grid, side))?;
        Ok(Labelling { labels: cut.labels, gaps: vec![cut.gap] })
    }
}
