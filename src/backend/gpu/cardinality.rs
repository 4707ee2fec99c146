//! The cardinality factor. `factor::cardinality` is its twin.

use bytemuck::{Pod, Zeroable};

use super::shaders::{CARDINALITY_DIFFERENCES, CARDINALITY_ITEMS, CARDINALITY_KEYS, CARDINALITY_TERMS};
use crate::Result;
use crate::factor::cardinality::Potential;
use crate::gpu::{Gpu, Length, Scan, Work};

/// `Parameters` in `shaders/cardinality/include/cardinality.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    exponent: i32,
}

pub fn cardinality_differences(gpu: &Gpu, incoming: &[f32], potential: &Potential) -> Result<Vec<f32>> {
    let (len, parameters) = (incoming.len(), Parameters { exponent: potential.exponent });
    let values = gpu.buffer_of(&potential.values)?;
    let (keys, variables) = (gpu.buffer_of::<u32>(bytemuck::cast_slice(incoming))?, gpu.scratch(len)?);
    gpu.run(CARDINALITY_KEYS, parameters, &[&keys, &variables], Work::each(len, 12))?;
    gpu.radix_sort(&keys, &variables, &Length::exactly(len))?;

    let (sums, terms) = (gpu.scratch(len)?, gpu.scratches::<u64, 4>(len)?);
    let [on_among, on_beyond, off_among, off_beyond] = &terms;
    gpu.run(CARDINALITY_ITEMS, parameters, &[&keys, &sums], Work::each(len, 12))?;
    gpu.scan_all(&sums, Scan::Sum)?;
    let buffers = [&*values, &sums, on_among, on_beyond, off_among, off_beyond];
    gpu.run(CARDINALITY_TERMS, parameters, &buffers, Work::each(len, 48))?;
    for (term, order) in terms.iter().zip([Scan::MaximumBackward, Scan::Maximum].repeat(2)) {
        gpu.scan_all(term, order)?;
    }
    let outgoing = gpu.scratch(len)?;
    let buffers = [&*keys, &variables, on_among, on_beyond, off_among, off_beyond, &outgoing];
    gpu.run(CARDINALITY_DIFFERENCES, parameters, &buffers, Work::each(len, 44))?;
    gpu.read(&outgoing)
}
