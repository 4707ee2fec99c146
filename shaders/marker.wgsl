// Counts submissions, so that the host can tell when the driver has dropped one.

struct Parameters {
    increment: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read_write> count: array<u32>;

@compute @workgroup_size(1)
fn main() {
    count[0] += parameters.increment;
}
