// Fills an array with one word. A thread takes four.

struct Parameters {
    word: u32,
}

@group(0) @binding(1) var<storage, read_write> values: array<vec4<u32>>;

fn run(four: u32) {
    values[four] = vec4(parameters.word);
}
