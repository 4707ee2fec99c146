//! The PASCAL factor. `factor::pascal` has the twin, and the meaning, of each stage.

use bytemuck::Pod;

use super::shaders::{
    MESSAGE_DIFFERENCES, PASCAL_BOUNDS, PASCAL_COMPACT, PASCAL_COSTS, PASCAL_HISTOGRAM, PASCAL_ITEMS, PASCAL_LENGTHS,
    PASCAL_MARKS, PASCAL_PROFILE, PASCAL_RULES, PASCAL_TERMS, PASCAL_WINDOW, WINDOW_DIFFERENCES,
};
use crate::Result;
use crate::backend::{Backend, Truth};
use crate::factor::pascal::window::SCANS;
use crate::factor::pascal::{SLOTS, Sides};
use crate::gpu::{Buffer, Gpu, Launch, Length, Scan, Shader, WORKGROUP};

/// `SPAN` in `shaders/pascal_histogram.wgsl`. A chunk is a whole number of them.
const HISTOGRAM_SPAN: usize = 1 << 15;
/// The pixels that one thread marks.
const MARKED: usize = 32;

/// The widest window that one call on arrays from the host makes room for.
const FIRST_CAPACITY: usize = 12_000_000;

/// Pixels that fit one binding.
#[derive(Clone, Copy)]
struct Chunk<'a> {
    first: usize,
    incoming: &'a Buffer<f32>,
    truth: &'a Buffer<u32>,
}

impl Chunk<'_> {
    fn markers(&self) -> usize {
        self.truth.len().div_ceil(MARKED).next_multiple_of(WORKGROUP)
    }
}

/// A call's inputs, on the device.
pub struct Factor<'a> {
    gpu: &'a Gpu,
    chunks: Vec<Chunk<'a>>,
    sides: Sides,
    scale: f32,
    /// The most pixels that the window has room for.
    capacity: usize,
}

/// What the kernels leave on the device.
pub struct Solution {
    pub totals: Buffer<u64>,
    pub places: Buffer<u64>,
    kept: Length,
    pub keys: Buffer<u32>,
    order: Buffer<u32>,
    pub paid: Buffer<u64>,
    pub profile: Buffer<u64>,
    pub terms: [Buffer<u64>; 4],
}

impl<'a> Factor<'a> {
    /// A canvas, with room for any window.
    pub fn new(gpu: &'a Gpu, incoming: &'a Buffer<f32>, truth: &'a Truth<Gpu>, scale: f32) -> Self {
        let chunks = vec![Chunk { first: 0, incoming, truth: &truth.labels }];
        Self { gpu, chunks, sides: truth.sides(), scale, capacity: truth.sides().known() }
    }

    fn parameters(&self, chunk: &Chunk<'_>, wants_labels: bool) -> [u32; 8] {
        let [p, known, first, pixels, capacity] =
            [self.sides.foreground, self.sides.known(), chunk.first, chunk.truth.len(), self.capacity]
                .map(|word| word as u32);
        [p, known, first, pixels, self.scale.to_bits(), self.scale.recip().to_bits(), capacity, wants_labels.into()]
    }

    /// Queues a kernel that reads no chunk.
    fn run(&self, shader: Shader, buffers: &[&wgpu::Buffer], launch: Launch) -> Result<()> {
        self.gpu.launch(shader, &self.parameters(&self.chunks[0], false), buffers, launch)
    }

    /// The scanned histogram, and the places of each slot's pixels.
    fn prune(&self) -> Result<[Buffer<u64>; 2]> {
        let (gpu, slots) = (self.gpu, || Launch::threads(2 * SLOTS));
        let totals = gpu.buffer(4 * SLOTS)?;
        for chunk in &self.chunks {
            let launch =
                Launch::Workgroups { count: chunk.truth.len().div_ceil(HISTOGRAM_SPAN), values: chunk.truth.len() };
            let buffers = [chunk.incoming.bind(), chunk.truth.bind(), totals.bind()];
            gpu.launch(PASCAL_HISTOGRAM, &self.parameters(chunk, false), &buffers, launch)?;
        }
        gpu.scan_all(&totals, Scan::Sum)?;
        let [reached, ceilings, places] = gpu.scratches(2 * SLOTS)?;
        self.run(PASCAL_BOUNDS, &[totals.bind(), reached.bind(), ceilings.bind()], slots())?;
        gpu.scan_all(&reached, Scan::Maximum)?;
        self.run(PASCAL_WINDOW, &[totals.bind(), reached.bind(), ceilings.bind(), places.bind()], slots())?;
        gpu.scan_all(&places, Scan::Sum)?;
        Ok([totals, places])
    }

    /// The key and index of each pixel in the window.
    fn compact(&self, places: &Buffer<u64>) -> Result<[Buffer<u32>; 2]> {
        let (gpu, markers) = (self.gpu, self.chunks.iter().map(Chunk::markers).sum());
        let (marks, counts) = (gpu.scratch::<u32>(markers)?, gpu.scratch(markers)?);
        for chunk in &self.chunks {
            let buffers = [chunk.incoming.bind(), places.bind(), chunk.truth.bind(), marks.bind(), counts.bind()];
            gpu.run(PASCAL_MARKS, &self.parameters(chunk, false), &buffers, chunk.markers())?;
        }
        gpu.scan_all(&counts, Scan::Sum)?;
        let [keys, order] = gpu.scratches(self.capacity)?;
        for chunk in &self.chunks {
            let buffers =
                [chunk.incoming.bind(), chunk.truth.bind(), marks.bind(), counts.bind(), keys.bind(), order.bind()];
            gpu.run(PASCAL_COMPACT, &self.parameters(chunk, false), &buffers, chunk.markers())?;
        }
        Ok([keys, order])
    }

    pub fn solve(&self) -> Result<Solution> {
        let (gpu, [totals, places]) = (self.gpu, self.prune()?);
        let (kept, items) = (Length::pending(gpu, self.capacity)?, Length::pending(gpu, self.capacity + 2 * SLOTS)?);
        self.run(PASCAL_LENGTHS, &[kept.bind(gpu), places.bind(), items.bind(gpu)], Launch::threads(1))?;
        let [keys, order] = self.compact(&places)?;
        gpu.radix_sort(&keys, &order, &kept)?;

        let (flips, [sums, paid, costs, profile]) = (gpu.scratch::<u32>(items.most)?, gpu.scratches(items.most)?);
        self.run(PASCAL_COSTS, &[keys.bind(), places.bind(), sums.bind()], kept.threads())?;
        gpu.scan(&sums, &kept, Scan::Sum)?;
        self.run(
            PASCAL_ITEMS,
            &[totals.bind(), places.bind(), sums.bind(), flips.bind(), paid.bind(), costs.bind()],
            items.threads(),
        )?;
        self.run(
            PASCAL_PROFILE,
            &[flips.bind(), places.bind(), paid.bind(), costs.bind(), profile.bind()],
            items.threads(),
        )?;
        drop(sums);
        let terms = gpu.scratches(items.most)?;
        let buffers =
            [&[costs.bind(), places.bind(), profile.bind()], &terms.each_ref().map(Buffer::bind)[..]].concat();
        self.run(PASCAL_TERMS, &buffers, items.threads())?;
        terms.iter().zip(SCANS).try_for_each(|(values, scan)| gpu.scan(values, &items, scan))?;
        Ok(Solution { totals, places, kept, keys, order, paid, profile, terms })
    }

    /// The messages of each chunk as `f32`, or its labels as `u32`.
    fn answer<T: Pod>(&self, solution: &Solution, wants_labels: bool) -> Result<Vec<Buffer<T>>> {
        let (gpu, rules) = (self.gpu, self.gpu.scratch::<[f32; 4]>(2 * SLOTS)?);
        let terms = [&[solution.places.bind()], &solution.terms.each_ref().map(Buffer::bind)[..]].concat();
        self.run(PASCAL_RULES, &[&[rules.bind()], &terms[..]].concat(), Launch::threads(2 * SLOTS))?;
        let answer = |chunk: &Chunk<'_>| {
            let (answers, parameters) = (gpu.scratch(chunk.truth.len())?, self.parameters(chunk, wants_labels));
            let buffers = [chunk.incoming.bind(), chunk.truth.bind(), rules.bind(), answers.bind()];
            gpu.run(MESSAGE_DIFFERENCES, &parameters, &buffers, chunk.truth.len().div_ceil(4))?;
            let buffers = [&[solution.keys.bind()], &terms[..], &[solution.order.bind(), answers.bind()]].concat();
            gpu.launch(WINDOW_DIFFERENCES, &parameters, &buffers, solution.kept.threads())?;
            Ok(answers)
        };
        self.chunks.iter().map(answer).collect()
    }

    pub fn messages(&self) -> Result<Buffer<f32>> {
        Ok(self.answer(&self.solve()?, false)?.remove(0))
    }

    pub fn labels(&self) -> Result<Buffer<u32>> {
        Ok(self.answer(&self.solve()?, true)?.remove(0))
    }
}

/// Incoming messages and true labels of any number of pixels, uploaded in chunks.
pub struct Resident<'a> {
    gpu: &'a Gpu,
    chunks: Vec<(Buffer<f32>, Buffer<u32>)>,
    chunk_len: usize,
    sides: Sides,
}

impl<'a> Resident<'a> {
    pub fn new(gpu: &'a Gpu, incoming: &[f32], truth: &[u8], sides: Sides) -> Result<Self> {
        let chunk_len = gpu.largest_buffer() as usize / size_of::<f32>() / HISTOGRAM_SPAN * HISTOGRAM_SPAN;
        let upload = |(incoming, truth)| Ok((gpu.upload(incoming)?, gpu.upload_labels(truth)?));
        let chunks = incoming.chunks(chunk_len).zip(truth.chunks(chunk_len)).map(upload).collect::<Result<_>>()?;
        Ok(Self { gpu, chunks, chunk_len, sides })
    }

    /// Computes the messages of each chunk, and waits for them.
    pub fn messages(&self) -> Result<Vec<Buffer<f32>>> {
        let firsts = (0..).step_by(self.chunk_len);
        let chunks =
            self.chunks.iter().zip(firsts).map(|((incoming, truth), first)| Chunk { first, incoming, truth }).collect();
        // A pixel's room takes 80 bytes in all. The rare window that needs more than this gets a second call.
        let known = self.sides.known();
        let capacity = known.min(FIRST_CAPACITY).min(self.chunk_len / 4);
        let mut factor = Factor { gpu: self.gpu, chunks, sides: self.sides, scale: 1.0, capacity };
        loop {
            let solution = factor.solve()?;
            let messages = factor.answer(&solution, false)?;
            let kept = self.gpu.read_range(&solution.places, 2 * SLOTS - 1..2 * SLOTS)?[0] as u32 as usize;
            if kept <= factor.capacity {
                return Ok(messages);
            }
            factor.capacity = kept;
        }
    }

    /// Computes the messages and downloads them.
    pub fn messages_into(&self, outgoing: &mut [f32]) -> Result<()> {
        let mut chunks = self.messages()?.into_iter().zip(outgoing.chunks_mut(self.chunk_len));
        chunks.try_for_each(|(messages, outgoing)| self.gpu.read_into(&messages, 0, outgoing))
    }
}
