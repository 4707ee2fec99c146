// Adds up the rows of a table of partial sums, in order, and adds the result to an array. A thread takes a column.

struct Parameters {
    // The rows: one for each `row_span` of the length in `extent`, but at most `rows`.
    rows: u32,
    row_span: u32,
    // The floats of a row, and the first that is wanted.
    stride: u32,
    offset: u32,
    factor: f32,
}

@group(0) @binding(1) var<storage, read> extent: array<u32, 2>;
@group(0) @binding(2) var<storage, read> table: array<f32>;
@group(0) @binding(3) var<storage, read_write> sums: array<f32>;

// Loads that do not wait for each other.
const AT_ONCE: u32 = 8u;

fn run(column: u32) {
    let len = min(extent[0], parameters.rows * parameters.row_span);
    let rows = (len + parameters.row_span - 1u) / parameters.row_span;
    var sum = 0.0;
    for (var first = 0u; first < rows; first += AT_ONCE) {
        for (var step = 0u; step < AT_ONCE; step++) {
            let row = min(first + step, rows - 1u);
            sum += select(0.0, table[row * parameters.stride + parameters.offset + column], first + step < rows);
        }
    }
    sums[column] += parameters.factor * sum;
}
