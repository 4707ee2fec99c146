// Widens labels from bytes, as they are uploaded, to words. A thread takes four.

struct Parameters {
    words: u32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> bytes: array<u32>;
@group(0) @binding(2) var<storage, read_write> labels: array<vec4<u32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let word = thread_index(id);
    if word < parameters.words {
        labels[word] = (vec4(bytes[word]) >> vec4(0u, 8u, 16u, 24u)) & vec4(0xffu);
    }
}
