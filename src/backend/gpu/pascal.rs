//! The PASCAL factor. `factor::pascal` has the twin, and the meaning, of each stage.

use bytemuck::{Pod, Zeroable};

use super::grid::threshold;
use super::marks::{Marks, PART_ITEMS};
use super::shaders::{
    PASCAL_ANSWERS, PASCAL_BOUNDS, PASCAL_COMPACT, PASCAL_COSTS, PASCAL_HISTOGRAM, PASCAL_ITEMS, PASCAL_MARKS,
    PASCAL_PROFILE, PASCAL_RULES, PASCAL_TERMS, PASCAL_WINDOW, PASCAL_WINDOW_ANSWERS,
};
use crate::Result;
use crate::backend::Truth;
use crate::data::LabelCounts;
use crate::factor::pascal::fixed::SLOTS;
use crate::gpu::{Buffer, Gpu, Length, Scan, Work};

/// The widest window that one call on arrays from the host makes room for.
const FIRST_CAPACITY: usize = 12_000_000;

/// `Parameters` in `shaders/pascal/include/pascal.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    foreground: u32,
    known: u32,
    first: u32,
    pixels: u32,
    scale: f32,
    inverse_scale: f32,
    capacity: u32,
    wants_labels: u32,
}

/// Pixels that fit one binding.
#[derive(Clone, Copy)]
struct Chunk<'a> {
    /// A multiple of [`PART_ITEMS`].
    first: usize,
    incoming: &'a Buffer<f32>,
    truth: &'a Buffer<u8>,
}

impl Chunk<'_> {
    fn len(&self) -> usize {
        self.truth.len()
    }
}

/// A call's inputs, on the device.
pub struct Factor<'a> {
    gpu: &'a Gpu,
    chunks: Vec<Chunk<'a>>,
    counts: LabelCounts,
    scale: f32,
    /// The most pixels that the window has room for.
    capacity: usize,
}

/// Where the window lies.
pub struct Pruned {
    /// The scanned histogram.
    pub totals: Buffer<u64>,
    /// The places of each slot's pixels and items.
    pub places: Buffer<u64>,
    /// A code for each pixel of each chunk.
    codes: Vec<Buffer<u8>>,
    kept: Length,
    items: Length,
}

/// What the kernels leave on the device.
pub struct Solution {
    pub pruned: Pruned,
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
        Self { gpu, chunks, counts: truth.counts(), scale, capacity: truth.counts().known() }
    }

    fn parameters(&self, chunk: &Chunk<'_>) -> Parameters {
        Parameters {
            foreground: self.counts.foreground as u32,
            known: self.counts.known() as u32,
            first: chunk.first as u32,
            pixels: chunk.len() as u32,
            scale: self.scale,
            inverse_scale: self.scale.recip(),
            capacity: self.capacity as u32,
            wants_labels: 0,
        }
    }

    fn prune(&self) -> Result<Pruned> {
        let (gpu, parameters) = (self.gpu, self.parameters(&self.chunks[0]));
        let totals = gpu.zeroed(4 * SLOTS)?;
        let count = |chunk: &Chunk<'_>| {
            let codes = gpu.scratch(chunk.len().next_multiple_of(32))?;
            let work = Work::new(chunk.len().div_ceil(gpu.tuning().histogram_span as usize), 6 * chunk.len());
            let buffers = [&**chunk.incoming, chunk.truth, &totals, &codes];
            gpu.run(PASCAL_HISTOGRAM, self.parameters(chunk), &buffers, work).map(|()| codes)
        };
        let codes = self.chunks.iter().map(count).collect::<Result<_>>()?;
        gpu.scan_all(&totals, Scan::Sum)?;
        let [reached, ceilings, places] = gpu.scratches(2 * SLOTS)?;
        gpu.run(PASCAL_BOUNDS, parameters, &[&totals, &reached, &ceilings], Work::each(2 * SLOTS, 32))?;
        let (kept, items) = (Length::pending(gpu, self.capacity)?, Length::pending(gpu, self.capacity + 2 * SLOTS)?);
        let buffers = [&*totals, &places, &reached, &ceilings, kept.storage(gpu), items.storage(gpu), &gpu.ledger];
        gpu.run(PASCAL_WINDOW, parameters, &buffers, Work::new(1, 80 * SLOTS))?;
        Ok(Pruned { totals, places, codes, kept, items })
    }

    /// The key and index of each pixel in the window.
    fn compact(&self, pruned: &Pruned) -> Result<[Buffer<u32>; 2]> {
        let (gpu, parts) = (self.gpu, |chunk: &Chunk<'_>| chunk.len().div_ceil(PART_ITEMS));
        let Marks { bits, counts } = Marks::new(gpu, self.chunks.iter().map(Chunk::len).sum())?;
        for (chunk, codes) in self.chunks.iter().zip(&pruned.codes) {
            let buffers = [&*bits, &counts, &pruned.places, codes, chunk.incoming, chunk.truth, &gpu.ledger];
            gpu.run(PASCAL_MARKS, self.parameters(chunk), &buffers, Work::new(parts(chunk), 9 * chunk.len() / 8))?;
        }
        let [keys, order] = gpu.scratches(self.capacity)?;
        for chunk in &self.chunks {
            let buffers = [&*bits, &counts, chunk.incoming, chunk.truth, &keys, &order];
            gpu.run(PASCAL_COMPACT, self.parameters(chunk), &buffers, Work::new(parts(chunk), chunk.len() / 8))?;
        }
        Ok([keys, order])
    }

    pub fn solve(&self) -> Result<Solution> {
        let (gpu, parameters, pruned) = (self.gpu, self.parameters(&self.chunks[0]), self.prune()?);
        let Pruned { totals, places, kept, items, .. } = &pruned;
        let [keys, order] = self.compact(&pruned)?;
        gpu.radix_sort(&keys, &order, kept)?;

        let (flips, [sums, paid, costs, profile]) = (gpu.scratch::<u32>(items.most)?, gpu.scratches(items.most)?);
        gpu.scan_with(PASCAL_COSTS, parameters.foreground, &[&keys, &sums], kept, 1)?;
        gpu.run(PASCAL_ITEMS, parameters, &[totals, &sums, places, &flips, &paid, &costs], Work::at_most(items.most))?;
        gpu.run(PASCAL_PROFILE, parameters, &[&flips, &paid, places, &costs, &profile], Work::at_most(items.most))?;
        drop(sums);
        let terms: [Buffer<u64>; 4] = gpu.scratches(items.most)?;
        let buffers = [&*costs, &profile, &terms[0], &terms[1], &terms[2], &terms[3]];
        gpu.scan_with(PASCAL_TERMS, 0, &buffers, items, terms.len())?;
        Ok(Solution { pruned, keys, order, paid, profile, terms })
    }

    /// The messages of each chunk, or its labels as floats.
    fn answer(&self, solution: &Solution, wants_labels: bool) -> Result<Vec<Buffer<f32>>> {
        let (gpu, rules) = (self.gpu, self.gpu.scratch::<[f32; 4]>(2 * SLOTS)?);
        let Solution { pruned: Pruned { places, .. }, keys, order, terms, .. } = solution;
        let terms = [&**places, &terms[0], &terms[1], &terms[2], &terms[3]];
        let parameters = self.parameters(&self.chunks[0]);
        gpu.run(PASCAL_RULES, parameters, &[&[&*rules], &terms[..]].concat(), Work::each(2 * SLOTS, 56))?;
        let answer = |chunk: &Chunk<'_>| {
            let parameters = Parameters { wants_labels: wants_labels.into(), ..self.parameters(chunk) };
            let answers = gpu.scratch(chunk.len())?;
            let work = Work::new(answers.fours(), 9 * chunk.len());
            gpu.run(PASCAL_ANSWERS, parameters, &[chunk.incoming, chunk.truth, &rules, &answers], work)?;
            let buffers = [&[&**keys, order], &terms[..], &[&answers]].concat();
            gpu.run(PASCAL_WINDOW_ANSWERS, parameters, &buffers, Work::at_most(self.capacity))?;
            Ok(answers)
        };
        self.chunks.iter().map(answer).collect()
    }

    pub fn messages(&self) -> Result<Buffer<f32>> {
        Ok(self.answer(&self.solve()?, false)?.remove(0))
    }

    pub fn labels(&self) -> Result<Buffer<u8>> {
        threshold(self.gpu, &self.answer(&self.solve()?, true)?[0])
    }
}

/// Incoming messages and true labels of any number of pixels, uploaded in chunks.
pub struct Resident<'a> {
    gpu: &'a Gpu,
    chunks: Vec<(Buffer<f32>, Buffer<u8>)>,
    chunk_len: usize,
    counts: LabelCounts,
}

impl<'a> Resident<'a> {
    pub fn new(gpu: &'a Gpu, incoming: &[f32], truth: &[u8], counts: LabelCounts) -> Result<Self> {
        let chunk_len = gpu.largest_buffer() as usize / size_of::<f32>() / PART_ITEMS * PART_ITEMS;
        let upload = |(incoming, truth)| Ok((gpu.buffer_of(incoming)?, gpu.buffer_of(truth)?));
        let chunks = incoming.chunks(chunk_len).zip(truth.chunks(chunk_len)).map(upload).collect::<Result<_>>()?;
        Ok(Self { gpu, chunks, chunk_len, counts })
    }

    /// Computes the messages of each chunk, hands them to `read`, and waits for them.
    pub fn messages(&self, mut read: impl FnMut(&[Buffer<f32>]) -> Result<()>) -> Result<()> {
        let firsts = (0..).step_by(self.chunk_len);
        let chunks =
            self.chunks.iter().zip(firsts).map(|((incoming, truth), first)| Chunk { first, incoming, truth }).collect();
        // A pixel's room takes 80 bytes in all. The rare window that needs more than this gets a second call.
        let capacity = self.counts.known().min(FIRST_CAPACITY).min(self.chunk_len / 4);
        let mut factor = Factor { gpu: self.gpu, chunks, counts: self.counts, scale: 1.0, capacity };
        loop {
            let solution = factor.solve()?;
            let messages = factor.answer(&solution, false)?;
            let last_place = self.gpu.fetch(&solution.pruned.places, 2 * SLOTS - 1..2 * SLOTS)?;
            read(&messages)?;
            let kept = last_place.wait()?[0] as u32 as usize;
            if kept <= factor.capacity {
                return Ok(());
            }
            factor.capacity = kept;
        }
    }

    /// Computes the messages and downloads them.
    pub fn messages_into(&self, outgoing: &mut [f32]) -> Result<()> {
        self.messages(|messages| {
            let mut chunks = messages.iter().zip(outgoing.chunks_mut(self.chunk_len));
            chunks.try_for_each(|(messages, outgoing)| self.gpu.read_into(messages, outgoing))
        })
    }
}
