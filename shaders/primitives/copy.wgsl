// Copies an array. A thread takes 16 bytes.

@group(0) @binding(1) var<storage, read> source: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read_write> copy: array<vec4<u32>>;

fn run(four: u32) {
    copy[four] = source[four];
}
