// Copies an array. A thread takes 16 bytes.

struct Parameters {
    fours: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> source: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read_write> copy: array<vec4<u32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let four = thread_index(id);
    if four < parameters.fours {
        copy[four] = source[four];
    }
}
