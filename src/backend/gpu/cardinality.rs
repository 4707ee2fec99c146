//! The cardinality factor. `factor::cardinality` is its twin.

use super::shaders::{CARDINALITY_DIFFERENCES, CARDINALITY_ITEMS, CARDINALITY_KEYS, CARDINALITY_TERMS};
use crate::Result;
use crate::factor::cardinality::Potential;
use crate::gpu::{Buffer, Gpu, Length, Scan};

pub fn cardinality_differences(gpu: &Gpu, incoming: &[f32], potential: &Potential) -> Result<Vec<f32>> {
    let len = incoming.len();
    let run =
        |shader, buffers: &[&wgpu::Buffer]| gpu.run(shader, &[len as u32, potential.exponent as u32], buffers, len);
    let values = gpu.buffer_of(&potential.values)?;
    let (keys, variables) = (gpu.buffer_of::<u32>(bytemuck::cast_slice(incoming))?, gpu.scratch(len)?);
    run(CARDINALITY_KEYS, &[keys.bind(), variables.bind()])?;
    gpu.radix_sort(&keys, &variables, &Length::exactly(len))?;

    let (sums, terms) = (gpu.scratch(len)?, gpu.scratches::<u64, 4>(len)?);
    let bound = terms.each_ref().map(Buffer::bind);
    run(CARDINALITY_ITEMS, &[keys.bind(), sums.bind()])?;
    gpu.scan_all(&sums, Scan::Sum)?;
    run(CARDINALITY_TERMS, &[&[values.bind(), sums.bind()][..], &bound].concat())?;
    for (term, order) in terms.iter().zip([Scan::MaximumBackward, Scan::Maximum].repeat(2)) {
        gpu.scan_all(term, order)?;
    }
    let outgoing = gpu.scratch(len)?;
    run(CARDINALITY_DIFFERENCES, &[&[keys.bind(), variables.bind()][..], &bound, &[outgoing.bind()]].concat())?;
    gpu.read(&outgoing)
}
