//! Position features: where a cell is, and where in the frame its colour occurs.

use pulp::Simd;

use super::lanes::{Lanes, MOST_LANES};
use super::stencil::{Cells, Padded, Stencil, compress};
use crate::backend::plan::{DEPTH, Step};

/// The frame is sampled at this many points each way. `SIDE` in `shaders/filters/layout.wgsl`.
const SIDE: usize = 24;
/// How fast a peer counts for less with its squared difference in colour, and in place.
const COLOUR_FADE: f32 = 3.0;
const DISTANCE_FADE: f32 = 6.0;

/// A sample of the frame.
struct Peer {
    colour: [f32; 3],
    /// From −1 to 1.
    x: f32,
    y: f32,
    /// Nonzero on the outermost samples.
    border: f32,
    /// 1 in the middle of the frame, falling to 0.
    middle: f32,
}

struct Layout {
    colours: Padded<3, 0>,
    peers: Vec<Peer>,
    /// The frame coordinate of each column and row.
    columns: Vec<f32>,
    rows: Vec<f32>,
}

/// The middle of one of `count` cells, in a frame from −1 to 1.
fn coordinate(index: usize, count: usize) -> f32 {
    (2 * index + 1) as f32 / count as f32 - 1.0
}

pub fn layout(step: &Step, arena: &[f32], target: &mut [f32]) {
    let (map, coarse) = (step.target, step.smooth);
    let peer = |index: usize| {
        let (column, row) = (index % SIDE, index / SIDE);
        let cell =
            (2 * row + 1) * coarse.height / (2 * SIDE) * coarse.width + (2 * column + 1) * coarse.width / (2 * SIDE);
        let [x, y] = [column, row].map(|index| coordinate(index, SIDE));
        Peer {
            colour: [0, 1, 2].map(|plane| arena[coarse.offset + plane * coarse.pixels() + cell]),
            x,
            y,
            border: f32::from(column.min(row) == 0 || column.max(row) == SIDE - 1),
            middle: (1.0 - 2.0 * (x * x + y * y)).max(0.0),
        }
    };
    let layout = Layout {
        colours: Padded::new(arena, step.source),
        peers: (0..SIDE * SIDE).map(peer).collect(),
        columns: (0..map.width + MOST_LANES)
            .map(|column| coordinate(map.corner[0] + column, step.frame.width))
            .collect(),
        rows: map.rect().rows().map(|row| coordinate(row, step.frame.height)).collect(),
    };
    layout.fill(target, map);
}

impl Stencil for Layout {
    #[inline(always)]
    fn features<S: Simd>(&self, cells: Cells<S>) -> [Lanes<S>; DEPTH] {
        let own =
            [cells.at(&self.colours, 0, 0, 0), cells.at(&self.colours, 1, 0, 0), cells.at(&self.colours, 2, 0, 0)];
        let x = Lanes::load(cells.simd, &self.columns[cells.x..]);
        let y = cells.splat(self.rows[cells.y]);
        // Sums over the peers of like colour: all of them, and those nearby.
        let (mut all, mut near) = ([cells.splat(0.0); 7], [cells.splat(0.0); 5]);
        for peer in &self.peers {
            let difference = (own[0] - peer.colour[0]).squared()
                + (own[1] - peer.colour[1]).squared()
                + (own[2] - peer.colour[2]).squared();
            let unlike = difference.min(1e3).mul_add(COLOUR_FADE, 1.0);
            let far = ((x - peer.x).squared() + (y - peer.y).squared()).mul_add(DISTANCE_FADE, 1.0);
            // One division serves both: they are `unlike⁻⁴`, and that over `far²`.
            let root = (unlike.squared() * far).recip();
            let (alike, close) = ((root * far).squared(), root.squared());
            let terms = [1.0, peer.border, peer.middle, peer.x, peer.y, peer.x * peer.x, peer.y * peer.y];
            for term in 0..7 {
                all[term] = alike.mul_add(terms[term], all[term]);
            }
            for term in 0..5 {
                near[term] = close.mul_add(terms[term], near[term]);
            }
        }
        let (per_all, per_near) = ((all[0] + 1e-3).recip(), (near[0] + 1e-3).recip());
        [
            x,
            y,
            x.abs(),
            x.abs().max(y.abs()),
            all[0].sqrt().sqrt(),
            compress(all[1] * per_all),
            compress(all[2] * per_all),
            all[3] * per_all,
            all[4] * per_all,
            all[5] * per_all,
            all[6] * per_all,
            near[0].sqrt().sqrt(),
            compress(near[1] * per_near),
            compress(near[2] * per_near),
            (near[3] - x * near[0]) * per_near,
            (near[4] - y * near[0]) * per_near,
        ]
    }
}
