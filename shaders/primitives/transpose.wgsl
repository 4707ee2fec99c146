// Transposes a matrix, and fills the result's rows up with zeros. A thread writes one value.

struct Parameters {
    source_rows: u32,
    // The floats from one row to the next.
    source_stride: u32,
    result_stride: u32,
}

@group(0) @binding(1) var<storage, read> source: array<f32>;
@group(0) @binding(2) var<storage, read_write> result: array<f32>;

fn run(cell: u32) {
    let row = cell % parameters.result_stride;
    var value = 0.0;
    if row < parameters.source_rows {
        value = source[row * parameters.source_stride + cell / parameters.result_stride];
    }
    result[cell] = value;
}
