//! Position features: where a cell is, and where in the frame its colour occurs.

use pulp::Simd;

use super::stencil::{Cells, Padded, Stencil, compress};
use crate::backend::cpu::lanes::{Lanes, MAX_LANES};
use crate::backend::plan::{DEPTH, Step};

/// The frame is sampled at this many points each way. `SIDE` in `shaders/filters/layout.wgsl`.
const SIDE: usize = 24;
/// How fast a peer counts for less with its squared difference in colour, and in place.
const COLOUR_FADE: f32 = 3.0;
const DISTANCE_FADE: f32 = 6.0;

/// A sample of the frame.
struct Peer {
    /// Times `√COLOUR_FADE`.
    colour: [f32; 3],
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

/// The frame coordinate of each column of peers and its square. Their rows have the same.
const PLACES: [[f32; 2]; SIDE] = {
    let (mut places, mut index) = ([[0.0; 2]; SIDE], 0);
    while index < SIDE {
        let place = coordinate(index, SIDE);
        places[index] = [place, place * place];
        index += 1;
    }
    places
};

/// The middle of one of `count` cells, in a frame from −1 to 1.
const fn coordinate(index: usize, count: usize) -> f32 {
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
            colour: [0, 1, 2].map(|plane| COLOUR_FADE.sqrt() * arena[coarse.offset + plane * coarse.pixels() + cell]),
            middle: (1.0 - 2.0 * (x * x + y * y)).max(0.0),
        }
    };
    let layout = Layout {
        colours: Padded::new(arena, step.source),
        peers: (0..SIDE * SIDE).map(peer).collect(),
        columns: (0..map.width + MAX_LANES)
            .map(|column| coordinate(map.corner[0] + column, step.frame.width))
            .collect(),
        rows: map.rect().rows().map(|row| coordinate(row, step.frame.height)).collect(),
    };
    layout.fill(target, map);
}

/// How much a peer counts among all those of like colour, and among those nearby. `far` grows with its distance.
#[inline(always)]
fn weights<S: Simd>(own: [Lanes<S>; 3], peer: &Peer, far: Lanes<S>, one: Lanes<S>) -> [Lanes<S>; 2] {
    let mut unlike = one;
    for (own, other) in own.into_iter().zip(peer.colour) {
        let difference = own - other;
        unlike = difference.mul_add(difference, unlike);
    }
    // One division serves both: they are `unlike⁻⁴`, and that over `far²`.
    let root = (unlike.min(1.0 + 1e3 * COLOUR_FADE).squared() * far).recip();
    [(root * far).squared(), root.squared()]
}

impl Stencil for Layout {
    #[inline(always)]
    fn features<S: Simd>(&self, cells: Cells<S>) -> [Lanes<S>; DEPTH] {
        let (zero, one) = (cells.splat(0.0), cells.splat(1.0));
        let mut own = [zero; 3];
        for (plane, own) in own.iter_mut().enumerate() {
            *own = cells.at(&self.colours, plane, 0, 0) * COLOUR_FADE.sqrt();
        }
        let x = Lanes::load(cells.simd, &self.columns[cells.x..]);
        let y = cells.splat(self.rows[cells.y]);
        let mut across = [zero; SIDE];
        for (across, [place, _]) in across.iter_mut().zip(PLACES) {
            *across = (x - place).squared().mul_add(DISTANCE_FADE, 1.0);
        }
        // Sums of 1, border, middle, x, y, x² and y² over the peers of like colour: all of them, and those nearby.
        let (mut all, mut near) = ([zero; 7], [zero; 5]);
        for (row, (peers, [place, square])) in self.peers.as_chunks::<SIDE>().0.iter().zip(PLACES).enumerate() {
            let down = (y - place).squared() * DISTANCE_FADE;
            // What is the same along a row of peers is applied to their sum.
            let (mut row_all, mut row_near) = (zero, zero);
            for ((peer, across), [place, square]) in peers.iter().zip(&across).zip(&PLACES) {
                let [alike, close] = weights(own, peer, *across + down, one);
                row_all += alike;
                all[2] = alike.mul_add(peer.middle, all[2]);
                all[3] = alike.mul_add(*place, all[3]);
                all[5] = alike.mul_add(*square, all[5]);
                row_near += close;
                near[2] = close.mul_add(peer.middle, near[2]);
                near[3] = close.mul_add(*place, near[3]);
            }
            all[0] += row_all;
            all[4] = row_all.mul_add(place, all[4]);
            all[6] = row_all.mul_add(square, all[6]);
            near[0] += row_near;
            near[4] = row_near.mul_add(place, near[4]);
            if row == 0 || row == SIDE - 1 {
                all[1] += row_all;
                near[1] += row_near;
                continue;
            }
            for column in [0, SIDE - 1] {
                let [alike, close] = weights(own, &peers[column], across[column] + down, one);
                all[1] += alike;
                near[1] += close;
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
