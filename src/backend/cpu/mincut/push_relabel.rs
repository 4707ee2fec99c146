//! The push-relabel method (Goldberg & Tarjan, 1988), for grids on which augmenting paths are slow.
//!
//! Where scores are weak beside the smoothing, as on a flat image, each pixel's small excess has far to go. An
//! augmenting path carries one pixel's at a time. Here excess is gathered on its way, and travels together.
//!
//! Rounds take turns. One pushes excess towards the deficits, as in the sink's tree, and the next pulls deficits towards
//! the excess, as in the source's. Whichever is being moved is the *load*.

use std::collections::VecDeque;
use std::hint::select_unpredictable;

use super::link_arcs::Arcs;
use super::{Band, Tree, opposite};

/// The depth of a node whose load has no way to go.
const UNREACHED: u32 = u32::MAX;
/// The depth of a node that the search has yet to find.
const UNSEEN: u32 = UNREACHED - 1;

/// What a search reads of each node. A search is most of a round, and these arrays are small enough to stay in cache.
struct Search {
    tree: Tree,
    depths: Vec<u32>,
    /// A bit for each of the grid's arcs into a node that has room, and then one for each out of it.
    open_arcs: Vec<u8>,
    /// The sign of its excess.
    signs: Vec<i8>,
}

impl Search {
    /// Positive for a node that has a load, and negative for one that can take some.
    #[inline(always)]
    fn load_sign(&self, node: usize) -> i8 {
        if self.tree == Tree::Sink { self.signs[node] } else { -self.signs[node] }
    }
}

impl<A: Arcs> Band<A> {
    /// Moves flow until no excess can reach a deficit.
    pub(super) fn push_relabel(&mut self) {
        let count = self.nodes.len();
        let mut search = Search {
            tree: Tree::Sink,
            depths: vec![UNREACHED; count],
            open_arcs: vec![0; count],
            signs: self.nodes.iter().map(|node| node.excess.signum() as i8).collect(),
        };
        for node in self.pixels() {
            self.directions(node).take(4).for_each(|direction| self.note_arc(&mut search, (node, direction)));
        }
        // A node that is cut off from either side stays so, and later rounds leave it out.
        let (mut open, mut order): (Vec<u32>, _) = (self.pixels().map(|node| node as u32).collect(), Vec::new());
        while self.measure_depths(&mut search, &mut open, &mut order) {
            self.move_loads(&mut search, &order);
            search.tree = if search.tree == Tree::Sink { Tree::Source } else { Tree::Sink };
        }
    }

    /// Records whether an arc of the grid has room.
    #[inline(always)]
    fn note_arc(&self, search: &mut Search, (from, direction): (usize, usize)) {
        let is_open = u8::from(self.residual((from, direction)) > 0);
        for (node, bit) in [(from, 4 + direction), (self.neighbour(from, direction), opposite(direction))] {
            search.open_arcs[node] = search.open_arcs[node] & !(1 << bit) | is_open << bit;
        }
    }

    #[inline(always)]
    fn load(&self, tree: Tree, node: usize) -> i32 {
        if tree == Tree::Sink { self.nodes[node].excess } else { -self.nodes[node].excess }
    }

    /// Gives each open node its distance from the nearest that can take a load, and lists them by it. Returns whether any
    /// load can reach one.
    fn measure_depths(&self, search: &mut Search, open: &mut Vec<u32>, order: &mut Vec<u32>) -> bool {
        // Each candidate is written past the end of the list, and kept by moving the end. A branch would be a guess.
        order.resize(open.len() + 1, 0);
        let mut end = 0;
        for &node in open.iter() {
            let is_root = search.load_sign(node as usize) < 0;
            search.depths[node as usize] = if is_root { 0 } else { UNSEEN };
            order[end] = node;
            end += usize::from(is_root);
        }
        let (roots, shift) = (end, if search.tree == Tree::Sink { 0 } else { 4 });
        let mut next = 0;
        while next < end {
            let node = order[next] as usize;
            let (depth, open_arcs) = (search.depths[node] + 1, search.open_arcs[node] >> shift);
            for direction in self.directions(node) {
                let child = self.neighbour(node, direction);
                let is_open = match Self::link(direction) {
                    Some(_) => self.residual(self.arc(search.tree, child, self.back(node, direction))) > 0,
                    None => open_arcs >> direction & 1 == 1,
                };
                let is_new = is_open & (search.depths[child] == UNSEEN);
                search.depths[child] = select_unpredictable(is_new, depth, search.depths[child]);
                order[end] = child as u32;
                end += usize::from(is_new);
            }
            next += 1;
        }
        order.truncate(end);
        open.retain(|&node| {
            let depth = &mut search.depths[node as usize];
            *depth = if *depth == UNSEEN { UNREACHED } else { *depth };
            *depth != UNREACHED
        });
        order[roots..].iter().any(|&node| search.load_sign(node as usize) > 0)
    }

    /// Moves all loads as far as they go, the deepest first. Those that are stuck then look for other ways, for about
    /// as long as a new search would take.
    fn move_loads(&mut self, search: &mut Search, order: &[u32]) {
        let mut stuck = VecDeque::new();
        for node in order.iter().rev().map(|&node| node as usize) {
            if search.load_sign(node) > 0 {
                self.pass_on(search, node, |_| {});
                stuck.extend((search.load_sign(node) > 0).then_some(node));
            }
        }
        for _ in 0..order.len() / 32 {
            let Some(node) = stuck.pop_front() else { return };
            let has_room = |&direction: &usize| self.residual(self.arc(search.tree, node, direction)) > 0;
            let neighbours = self.directions(node).filter(has_room).map(|direction| self.neighbour(node, direction));
            let least = neighbours.map(|next| search.depths[next]).min();
            search.depths[node] = least.unwrap_or(UNREACHED).saturating_add(1);
            if search.depths[node] != UNREACHED {
                self.pass_on(search, node, |next| stuck.push_back(next));
                stuck.extend((search.load_sign(node) > 0).then_some(node));
            }
        }
    }

    /// Passes a node's load to neighbours of less depth. `loaded` hears of each that had none before.
    #[inline(always)]
    fn pass_on(&mut self, search: &mut Search, node: usize, mut loaded: impl FnMut(usize)) {
        let tree = search.tree;
        for direction in self.directions(node) {
            let (load, next) = (self.load(tree, node), self.neighbour(node, direction));
            if load <= 0 {
                return;
            }
            if search.depths[next] >= search.depths[node] {
                continue;
            }
            let arc = self.arc(tree, node, direction);
            let (flow, before) = (load.min(self.residual(arc)), self.load(tree, next));
            let moved = if tree == Tree::Sink { flow } else { -flow };
            self.push(arc, flow);
            for (node, change) in [(node, -moved), (next, moved)] {
                self.nodes[node].excess += change;
                search.signs[node] = self.nodes[node].excess.signum() as i8;
            }
            if Self::link(direction).is_none() {
                self.note_arc(search, (node, direction));
                self.note_arc(search, (next, opposite(direction)));
            }
            if before <= 0 && before + flow > 0 {
                loaded(next);
            }
        }
    }
}
