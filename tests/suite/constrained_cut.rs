//! A slow and exact search for the positive example of a trimap, to measure the fast one against.

use holseg::Cpu;
use holseg::infer::Field;
use holseg::loss::{Lbc, UNKNOWN};

/// The best labelling of zero LBC loss, by one cut with infinite edges along the paths (Dinic, 1970).
pub fn constrained_cut(field: &Field<Cpu>, lbc: &Lbc) -> Vec<u8> {
    let (pixels, width) = (field.shape.pixels(), field.shape.width);
    let (source, sink) = (pixels, pixels + 1);
    let node =
        |pixel: usize| if lbc.trimap[pixel] < UNKNOWN { [sink, source][usize::from(lbc.trimap[pixel])] } else { pixel };
    let mut graph = Graph { arcs: Vec::new(), leaving: vec![Vec::new(); pixels + 2] };
    for (pixel, &score) in field.scores.iter().enumerate() {
        graph.link(source, node(pixel), [score.max(0.0), 0.0]);
        graph.link(node(pixel), sink, [(-score).max(0.0), 0.0]);
        for (axis, next) in [pixel + 1, pixel + width].into_iter().enumerate().filter(|(_, next)| *next < pixels) {
            graph.link(node(pixel), node(next), [field.pairwise.edge_weight(field.contrasts[2 * pixel + axis]); 2]);
        }
    }
    for pair in lbc.paths.iter().flat_map(|path| path.windows(2)) {
        graph.link(pair[1] as usize, pair[0] as usize, [f32::INFINITY, 0.0]);
    }
    loop {
        let mut depths = graph.depths(source);
        if depths[sink].is_none() {
            return (0..pixels).map(|pixel| u8::from(depths[node(pixel)].is_some())).collect();
        }
        graph.push(source, sink, f64::INFINITY, &mut depths);
    }
}

struct Graph {
    /// The head and the residual capacity of each arc. An arc and its reverse differ in the last bit of their index.
    arcs: Vec<(usize, f64)>,
    leaving: Vec<Vec<usize>>,
}

impl Graph {
    fn link(&mut self, from: usize, to: usize, capacities: [f32; 2]) {
        for (tail, head, capacity) in [(from, to, capacities[0]), (to, from, capacities[1])] {
            self.leaving[tail].push(self.arcs.len());
            self.arcs.push((head, capacity.into()));
        }
    }

    fn depths(&self, source: usize) -> Vec<Option<usize>> {
        let (mut depths, mut queue) = (vec![None; self.leaving.len()], std::collections::VecDeque::from([(source, 0)]));
        while let Some((node, depth)) = queue.pop_front() {
            if depths[node].is_none() {
                depths[node] = Some(depth);
                let open = self.leaving[node].iter().map(|&arc| self.arcs[arc]).filter(|arc| arc.1 > 1e-9);
                queue.extend(open.map(|(head, _)| (head, depth + 1)));
            }
        }
        depths
    }

    /// Sends up to `most` along ever deeper nodes, and returns how much. A node that cannot pass it all on is dropped.
    fn push(&mut self, node: usize, sink: usize, most: f64, depths: &mut [Option<usize>]) -> f64 {
        if node == sink {
            return most;
        }
        let mut sent = 0.0;
        for index in 0..self.leaving[node].len() {
            let arc = self.leaving[node][index];
            let (head, capacity) = self.arcs[arc];
            if capacity > 1e-9 && depths[head] == depths[node].map(|depth| depth + 1) {
                let flow = self.push(head, sink, capacity.min(most - sent), depths);
                (self.arcs[arc].1, self.arcs[arc ^ 1].1, sent) =
                    (capacity - flow, self.arcs[arc ^ 1].1 + flow, sent + flow);
                if most - sent <= 1e-12 {
                    return sent;
                }
            }
        }
        depths[node] = None;
        sent
    }
}
