//! The push-relabel method (Goldberg & Tarjan, 1988), for grids on which augmenting paths are slow.
//!
//! Where scores are weak beside the smoothing, as on a flat image, each pixel's small excess has far to go. An
//! augmenting path carries one pixel's at a time. Here excess is gathered on its way, and travels together.
//!
//! Rounds take turns. One pushes excess towards the deficits, as in the sink's tree, and the next pulls deficits towards
//! the excess, as in the source's. Whichever is being moved is the *load*.

use std::collections::VecDeque;

use super::{Arcs, Band, Tree};

/// The depth of a node whose load has no way to go.
const UNREACHED: u32 = u32::MAX;
/// The depth of a node that the search has yet to find.
const UNSEEN: u32 = UNREACHED - 1;

impl<A: Arcs> Band<A> {
    /// Moves flow until no excess can reach a deficit.
    pub(super) fn push_relabel(&mut self) {
        // A node that is cut off from either side stays so, and later rounds leave it out.
        let (mut open, mut order): (Vec<u32>, _) = (self.pixels().map(|node| node as u32).collect(), Vec::new());
        let padding = (0..self.width).chain(self.pixels().end..self.nodes.len());
        padding.for_each(|node| self.nodes[node].depth = UNREACHED);
        for tree in [Tree::Sink, Tree::Source].into_iter().cycle() {
            if !self.measure_depths(tree, &mut open, &mut order) {
                return;
            }
            self.move_loads(tree, &order);
        }
    }

    #[inline(always)]
    fn load(&self, tree: Tree, node: usize) -> i32 {
        if tree == Tree::Sink { self.nodes[node].excess } else { -self.nodes[node].excess }
    }

    /// Gives each open node its distance from the nearest that can take a load, and lists them by it. Returns whether any
    /// load can reach one.
    fn measure_depths(&mut self, tree: Tree, open: &mut Vec<u32>, order: &mut Vec<u32>) -> bool {
        order.clear();
        for node in open.iter().map(|&node| node as usize) {
            let is_root = self.load(tree, node) < 0;
            self.nodes[node].depth = if is_root { 0 } else { UNSEEN };
            order.extend(is_root.then_some(node as u32));
        }
        let (mut next, mut has_load) = (0, false);
        while let Some(&node) = order.get(next) {
            let (node, depth) = (node as usize, self.nodes[node as usize].depth + 1);
            for direction in self.directions(node) {
                let child = self.neighbour(node, direction);
                if self.nodes[child].depth == UNSEEN
                    && self.residual(self.arc(tree, child, self.back(node, direction))) > 0
                {
                    self.nodes[child].depth = depth;
                    has_load |= self.load(tree, child) > 0;
                    order.push(child as u32);
                }
            }
            next += 1;
        }
        open.retain(|&node| {
            let depth = &mut self.nodes[node as usize].depth;
            *depth = if *depth == UNSEEN { UNREACHED } else { *depth };
            *depth != UNREACHED
        });
        has_load
    }

    /// Moves all loads as far as they go, the deepest first. Those that are stuck then look for other ways, until it
    /// would be quicker to measure all depths anew.
    fn move_loads(&mut self, tree: Tree, order: &[u32]) {
        let mut stuck = VecDeque::new();
        for &node in order.iter().rev() {
            self.pass_on(tree, node as usize, |_| {});
            stuck.extend((self.load(tree, node as usize) > 0).then_some(node as usize));
        }
        for _ in 0..order.len() / 2 {
            let Some(node) = stuck.pop_front() else { return };
            let open = self.directions(node).filter(|&direction| self.residual(self.arc(tree, node, direction)) > 0);
            let least = open.map(|direction| self.nodes[self.neighbour(node, direction)].depth).min();
            self.nodes[node].depth = least.unwrap_or(UNREACHED).saturating_add(1);
            if self.nodes[node].depth != UNREACHED {
                self.pass_on(tree, node, |next| stuck.push_back(next));
                stuck.extend((self.load(tree, node) > 0).then_some(node));
            }
        }
    }

    /// Passes a node's load to neighbours of less depth. `loaded` hears of each that had none before.
    #[inline(always)]
    fn pass_on(&mut self, tree: Tree, node: usize, mut loaded: impl FnMut(usize)) {
        for direction in self.directions(node) {
            let load = self.load(tree, node);
            if load <= 0 {
                return;
            }
            let (next, arc) = (self.neighbour(node, direction), self.arc(tree, node, direction));
            let flow = load.min(self.residual(arc));
            if flow > 0 && self.nodes[next].depth < self.nodes[node].depth {
                let (moved, before) = (if tree == Tree::Sink { flow } else { -flow }, self.load(tree, next));
                self.push(arc, flow);
                self.nodes[node].excess -= moved;
                self.nodes[next].excess += moved;
                if before <= 0 && before + flow > 0 {
                    loaded(next);
                }
            }
        }
    }
}
