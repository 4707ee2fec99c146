//! The exact minimum cut of a grid, with integer capacities.
//!
//! This is the two-tree augmenting-path method of Boykov & Kolmogorov (2004). The flow is kept when the scores change
//! (Kohli & Torr, 2005), so a second cut pays only for the difference. Where its paths grow long, the
//! push-relabel method takes over the flow.

mod link_arcs;
mod push_relabel;

use std::collections::VecDeque;

use rayon::prelude::*;

use self::link_arcs::{Arcs, LinkArcs};
use crate::backend::{Effort, Links};

/// The capacity of the heaviest edge: as fine as an `f32`, with room in an `i32` for a node's total flow.
const HEAVIEST: f64 = (1 << 24) as f64;

/// The steps along paths, for each pixel, after which push-relabel is likely to be quicker. A photograph takes a few.
const MAX_STEPS: usize = 16;

/// Directions are right, down, left, up, and then any links. A node's `parent` is one of them or one of these.
const TERMINAL: u8 = 254;
const ORPHAN: u8 = 255;

const fn opposite(direction: usize) -> usize {
    direction ^ 2
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Tree {
    #[default]
    Free,
    /// The foreground side.
    Source,
    Sink,
}

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Node {
    residual: [i32; 4],
    /// Residual capacity from the source if positive, to the sink if negative.
    excess: i32,
    /// The augmentation at which `depth` was last known to be right.
    stamp: u32,
    depth: u32,
    parent: u8,
    tree: Tree,
    queued: bool,
}

impl Node {
    /// The node with some excess, as a root of the tree that this puts it in.
    fn rooted(&self, excess: i32) -> Self {
        let tree = [Tree::Sink, Tree::Free, Tree::Source][(excess.signum() + 1) as usize];
        Self { residual: self.residual, excess, stamp: 0, depth: 1, parent: TERMINAL, tree, queued: false }
    }
}

/// A canvas as independent bands of rows, which are cut in parallel.
pub struct Grid {
    bands: Vec<Band<()>>,
    /// Or as one band, when links join its images.
    linked: Option<Band<LinkArcs>>,
    /// Integer capacity for one unit of weight.
    scale: f64,
}

impl Grid {
    /// `weights` holds each pixel's edge to the right and downward: 0 where it would leave the grid.
    /// None exceeds `heaviest`, which sets the rounding, so that it is the same in every part of an image.
    pub fn new(width: usize, weights: &[f32], heaviest: f32) -> Self {
        if heaviest == 0.0 {
            return Self { bands: Vec::new(), linked: None, scale: 0.0 };
        }
        let scale = HEAVIEST / f64::from(heaviest);
        let weights = weights.as_chunks::<2>().0;
        let is_last = |row: &usize| weights[row * width..][..width].iter().all(|edges| edges[1] == 0.0);
        let ends = (0..weights.len() / width).filter(is_last).map(|row| (row + 1) * width);
        let parts: Vec<_> = ends.scan(0, |start, end| Some(&weights[std::mem::replace(start, end)..end])).collect();
        Self {
            bands: parts.into_par_iter().map(|weights| Band::new(width, weights, scale, ())).collect(),
            linked: None,
            scale,
        }
    }

    pub fn linked(width: usize, weights: &[f32], links: &Links) -> Self {
        let heaviest = links.heaviest(weights);
        if links.all.is_empty() || heaviest == 0.0 {
            return Self::new(width, weights, heaviest);
        }
        let scale = HEAVIEST / f64::from(heaviest);
        Self {
            bands: Vec::new(),
            linked: Some(Band::new(width, weights.as_chunks().0, scale, LinkArcs::new(links, scale))),
            scale,
        }
    }

    /// Whether the last cut was given up, so that its labels mean nothing.
    pub fn is_unfinished(&self) -> bool {
        self.bands.iter().any(|band| band.is_unfinished)
    }

    /// The best labelling with the least foreground.
    pub fn cut(&mut self, scores: &[f32], effort: Effort) -> Vec<u8> {
        if let Some(band) = &mut self.linked {
            return band.cut(scores, self.scale, effort);
        }
        if self.bands.is_empty() {
            return scores.iter().map(|&score| u8::from(score > 0.0)).collect();
        }
        let mut rest = scores;
        let mut scores_of = |len: usize| rest.split_off(..len).expect("a score a pixel");
        let jobs: Vec<_> = self.bands.iter_mut().map(|band| (scores_of(band.scores.len()), band)).collect();
        let labels: Vec<_> =
            jobs.into_par_iter().with_max_len(1).map(|(scores, band)| band.cut(scores, self.scale, effort)).collect();
        labels.concat()
    }
}

struct Band<A> {
    /// The pixels, between two rows of nodes without edges, so that every pixel has four neighbours.
    nodes: Vec<Node>,
    /// The integer scores that the flow was found for.
    scores: Vec<i32>,
    width: usize,
    links: A,
    active: VecDeque<u32>,
    orphans: VecDeque<u32>,
    time: u32,
    /// The work that has gone into paths.
    steps: usize,
    is_unfinished: bool,
}

impl<A: Arcs> Band<A> {
    /// A score beyond the weight of all its edges fixes a pixel, however much larger it is.
    const DECISIVE: f64 = (5 + A::MAX) as f64 * HEAVIEST;

    fn new(width: usize, weights: &[[f32; 2]], scale: f64, links: A) -> Self {
        let mut nodes = vec![Node::default(); weights.len() + 2 * width];
        for (node, edges) in (width..).zip(weights) {
            for (direction, step) in [1, width].into_iter().enumerate() {
                let capacity = (f64::from(edges[direction]) * scale + 0.5) as i32;
                nodes[node].residual[direction] = capacity;
                nodes[node + step].residual[opposite(direction)] = capacity;
            }
        }
        Self {
            nodes,
            scores: vec![0; weights.len()],
            width,
            links,
            active: VecDeque::new(),
            orphans: VecDeque::new(),
            time: 0,
            steps: 0,
            is_unfinished: false,
        }
    }

    fn pixels(&self) -> std::ops::Range<usize> {
        self.width..self.width + self.scores.len()
    }

    fn cut(&mut self, scores: &[f32], scale: f64, effort: Effort) -> Vec<u8> {
        self.cut_within(scores, scale, effort, MAX_STEPS * scores.len())
    }

    /// The same, where augmenting paths may take so many steps.
    fn cut_within(&mut self, scores: &[f32], scale: f64, effort: Effort, steps: usize) -> Vec<u8> {
        let pixels = self.pixels();
        for ((node, old), &score) in self.nodes[pixels.clone()].iter_mut().zip(&mut self.scores).zip(scores) {
            let scaled = (f64::from(score) * scale).clamp(-Self::DECISIVE, Self::DECISIVE);
            let new = (scaled + 0.5f64.copysign(scaled)) as i32;
            *node = node.rooted(node.excess + new - std::mem::replace(old, new));
        }
        self.is_unfinished = !self.augment_all(steps);
        if self.is_unfinished && effort != Effort::Bounded {
            self.push_relabel();
            // No path is left, so this only grows the trees, which are the two sides of the cut.
            self.nodes[pixels.clone()].iter_mut().for_each(|node| *node = node.rooted(node.excess));
            self.is_unfinished = !self.augment_all(usize::MAX);
        }
        self.nodes[pixels].iter().map(|node| u8::from(node.tree == Tree::Source)).collect()
    }

    /// Grows the trees from their roots, and saturates every path between them. False if that takes too many steps.
    fn augment_all(&mut self, max_steps: usize) -> bool {
        (self.time, self.steps) = (0, 0);
        self.active.clear();
        for node in self.pixels() {
            let tree = self.nodes[node].tree;
            if tree != Tree::Free
                && self.directions(node).any(|direction| self.nodes[self.neighbour(node, direction)].tree != tree)
            {
                self.activate(node);
            }
        }
        while let Some(node) = self.active.pop_front() {
            self.nodes[node as usize].queued = false;
            while let Some((from, direction)) = self.grow(node as usize) {
                if self.steps >= max_steps {
                    return false;
                }
                self.time += 1;
                self.augment(from, direction);
                while let Some(orphan) = self.orphans.pop_front() {
                    self.adopt(orphan as usize);
                }
            }
        }
        true
    }

    #[inline(always)]
    fn directions(&self, node: usize) -> std::ops::Range<usize> {
        0..4 + self.links.count(node - self.width)
    }

    /// The number among a node's links of a direction that is not the grid's.
    #[inline(always)]
    fn link(direction: usize) -> Option<usize> {
        direction.checked_sub(4).filter(|_| A::MAX > 0)
    }

    /// The direction from a neighbour back to the node.
    #[inline(always)]
    fn back(&self, node: usize, direction: usize) -> usize {
        Self::link(direction).map_or(opposite(direction), |link| 4 + self.links.follow(node - self.width, link).1)
    }

    #[inline(always)]
    fn neighbour(&self, node: usize, direction: usize) -> usize {
        if let Some(link) = Self::link(direction) {
            return self.width + self.links.follow(node - self.width, link).0;
        }
        let step = if direction & 1 == 0 { 1 } else { self.width };
        if direction < 2 { node + step } else { node - step }
    }

    /// The arc along which flow passes if, in `tree`, the neighbour in `direction` is the parent of `child`.
    #[inline(always)]
    fn arc(&self, tree: Tree, child: usize, direction: usize) -> (usize, usize) {
        if tree == Tree::Source {
            (self.neighbour(child, direction), self.back(child, direction))
        } else {
            (child, direction)
        }
    }

    #[inline(always)]
    fn residual(&self, (from, direction): (usize, usize)) -> i32 {
        match Self::link(direction) {
            Some(link) => self.links.residual(from - self.width, link),
            None => self.nodes[from].residual[direction & 3],
        }
    }

    #[inline(always)]
    fn push(&mut self, (from, direction): (usize, usize), flow: i32) {
        for (node, direction, amount) in
            [(from, direction, -flow), (self.neighbour(from, direction), self.back(from, direction), flow)]
        {
            match Self::link(direction) {
                Some(link) => self.links.add(node - self.width, link, amount),
                None => self.nodes[node].residual[direction & 3] += amount,
            }
        }
    }

    fn activate(&mut self, node: usize) {
        if !std::mem::replace(&mut self.nodes[node].queued, true) {
            self.active.push_back(node as u32);
        }
    }

    /// Claims a node's free neighbours, or finds an arc from the source tree to the sink tree.
    fn grow(&mut self, node: usize) -> Option<(usize, usize)> {
        let Node { tree, stamp, depth, .. } = self.nodes[node];
        if tree == Tree::Free {
            return None;
        }
        for direction in self.directions(node) {
            let (next, back) = (self.neighbour(node, direction), self.back(node, direction));
            let arc = if tree == Tree::Source { (node, direction) } else { (next, back) };
            if self.residual(arc) == 0 {
                continue;
            }
            let other = self.nodes[next];
            if other.tree == Tree::Free {
                self.activate(next);
            } else if other.tree != tree {
                return Some(arc);
            } else if other.stamp > stamp || other.depth <= depth + 1 {
                continue;
            }
            let child = &mut self.nodes[next];
            (child.tree, child.parent, child.stamp, child.depth) = (tree, back as u8, stamp, depth + 1);
        }
        None
    }

    /// Saturates the path through an arc between the trees. Nodes that lose their parent become orphans.
    fn augment(&mut self, from: usize, direction: usize) {
        let ends = [(Tree::Source, from), (Tree::Sink, self.neighbour(from, direction))];
        let mut flow = self.residual((from, direction));
        for (tree, mut node) in ends {
            while self.nodes[node].parent != TERMINAL {
                let up = usize::from(self.nodes[node].parent);
                flow = flow.min(self.residual(self.arc(tree, node, up)));
                node = self.neighbour(node, up);
            }
            flow = flow.min(self.nodes[node].excess.abs());
        }
        self.push((from, direction), flow);
        for (tree, mut node) in ends {
            while self.nodes[node].parent != TERMINAL {
                let up = usize::from(self.nodes[node].parent);
                let arc = self.arc(tree, node, up);
                self.push(arc, flow);
                self.steps += 1;
                if self.residual(arc) == 0 {
                    self.nodes[node].parent = ORPHAN;
                    self.orphans.push_front(node as u32);
                }
                node = self.neighbour(node, up);
            }
            let root = &mut self.nodes[node];
            root.excess -= root.excess.signum() * flow;
            if root.excess == 0 {
                root.parent = ORPHAN;
                self.orphans.push_front(node as u32);
            }
        }
    }

    /// A node's distance from its terminal, unless an orphan is on the way. The answer is noted along the path.
    fn depth(&mut self, start: usize) -> Option<u32> {
        let (mut node, mut steps) = (start, 0);
        while self.nodes[node].stamp != self.time {
            match self.nodes[node].parent {
                ORPHAN => {
                    self.steps += steps as usize;
                    return None;
                }
                TERMINAL => (self.nodes[node].stamp, self.nodes[node].depth) = (self.time, 1),
                up => (node, steps) = (self.neighbour(node, up.into()), steps + 1),
            }
        }
        let depth = self.nodes[node].depth + steps;
        (node, self.steps) = (start, self.steps + steps as usize);
        for step in 0..steps {
            (self.nodes[node].stamp, self.nodes[node].depth) = (self.time, depth - step);
            node = self.neighbour(node, self.nodes[node].parent.into());
        }
        Some(depth)
    }

    /// Gives an orphan the parent nearest to the terminal, or frees it and orphans its children.
    fn adopt(&mut self, orphan: usize) {
        self.steps += 4;
        let tree = self.nodes[orphan].tree;
        let mut best: Option<(u32, usize)> = None;
        for direction in self.directions(orphan) {
            let next = self.neighbour(orphan, direction);
            if self.nodes[next].tree == tree
                && self.residual(self.arc(tree, orphan, direction)) > 0
                && let Some(depth) = self.depth(next)
                && best.is_none_or(|(least, _)| depth < least)
            {
                best = Some((depth, direction));
            }
        }
        if let Some((depth, direction)) = best {
            let node = &mut self.nodes[orphan];
            (node.parent, node.stamp, node.depth) = (direction as u8, self.time, depth + 1);
            return;
        }
        self.nodes[orphan].tree = Tree::Free;
        for direction in self.directions(orphan) {
            let next = self.neighbour(orphan, direction);
            if self.nodes[next].tree == Tree::Free {
                continue;
            }
            // A neighbour of either tree may now be able to claim the node.
            if self.residual(self.arc(self.nodes[next].tree, orphan, direction)) > 0 {
                self.activate(next);
            }
            if self.nodes[next].tree == tree && usize::from(self.nodes[next].parent) == self.back(orphan, direction) {
                self.nodes[next].parent = ORPHAN;
                self.orphans.push_back(next as u32);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn edges(width: usize, height: usize, mut weight: impl FnMut() -> f32) -> Vec<[f32; 2]> {
        let exist = (0..width * height).map(|pixel| [(pixel + 1) % width != 0, pixel / width + 1 < height]);
        exist.map(|exist| exist.map(|exists| if exists { weight() } else { 0.0 })).collect()
    }

    #[test]
    fn push_relabel_gives_the_same_cut_wherever_it_takes_over() {
        for seed in 0..400 {
            let rng = &mut rand::rngs::Xoshiro256PlusPlus::seed_from_u64(seed);
            let (width, height) = (rng.random_range(1..30), rng.random_range(1..30));
            // Few distinct values make many ties, which both methods must settle alike.
            let weights = edges(width, height, || rng.random_range(0..5) as f32 / 4.0);
            let mut bands = [0, 40, usize::MAX].map(|steps| (Band::new(width, &weights, HEAVIEST, ()), steps));
            for size in [0.03125, 0.5, 4.0, 0.125] {
                let scores: Vec<f32> = weights.iter().map(|_| size * rng.random_range(-2..=2) as f32).collect();
                let [first, second, third] =
                    bands.each_mut().map(|(band, steps)| band.cut_within(&scores, HEAVIEST, Effort::Close, *steps));
                assert!(first == third && second == third, "seed {seed}");
            }
        }
    }

    /// Augmenting paths alone take hundreds of steps a pixel here, and ever more on a larger grid.
    #[test]
    fn a_flat_image_with_a_fixed_rim_is_handed_to_push_relabel() {
        let (side, weights) = (200, edges(200, 200, || 1.0));
        let on_rim = |pixel: usize| [pixel % side, pixel / side].iter().any(|at| [0, side - 1].contains(at));
        for (inside, expected) in [(0.015, 0), (0.025, 1)] {
            let scores: Vec<f32> = (0..side * side).map(|pixel| if on_rim(pixel) { -9.0 } else { inside }).collect();
            let mut band = Band::new(side, &weights, HEAVIEST, ());
            band.cut(&scores, HEAVIEST, Effort::Bounded);
            assert!(band.is_unfinished);
            assert_eq!(band.cut(&scores, HEAVIEST, Effort::Close)[side * side / 2 + side / 2], expected);
            assert!(!band.is_unfinished && band.steps == 0, "no path is left after it");
        }
    }
}
