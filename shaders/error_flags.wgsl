// Marks the pixels on which a labelling is wrong, to be counted by a scan.

struct Parameters {
    pixels: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> truth: array<u32>;
@group(0) @binding(2) var<storage, read> labels: array<u32>;
@group(0) @binding(3) var<storage, read_write> flags: array<vec2<u32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = thread_index(id);
    if pixel < parameters.pixels {
        flags[pixel] = vec2(u32(truth[pixel] != VOID && truth[pixel] != labels[pixel]), 0u);
    }
}
