// Sums down the columns of a matrix for each head. A workgroup takes 16 columns. A thread takes 4 of them, in every
// 16th row.

struct Parameters {
    heads: u32,
    rows: u32,
    // In floats, and a multiple of 16.
    columns: u32,
}

// The threads of a workgroup, across and down.
const ACROSS: u32 = 4u;
const DOWN: u32 = 16u;

@group(0) @binding(0) var<uniform> parameters: Parameters;

var<workgroup> partials: array<vec4<f32>, WORKGROUP>;

// In vec4s.
fn row_length() -> u32 {
    return parameters.columns / 4u;
}

fn is_spare(id: vec3<u32>) -> bool {
    return workgroup_index(id) * ACROSS >= parameters.heads * row_length();
}

// The vec4 at the top of a thread's columns.
fn column_top(id: vec3<u32>, lane: u32) -> u32 {
    let column = workgroup_index(id) * ACROSS + lane % ACROSS;
    return column / row_length() * parameters.rows * row_length() + column % row_length();
}

// The sum, or else the largest, of the values of the threads that share columns. All threads must call it.
fn combine(lane: u32, own: vec4<f32>, add: bool) -> vec4<f32> {
    partials[lane] = own;
    workgroupBarrier();
    var whole = partials[lane % ACROSS];
    for (var other = 1u; other < DOWN; other++) {
        let part = partials[other * ACROSS + lane % ACROSS];
        whole = select(max(whole, part), whole + part, add);
    }
    workgroupBarrier();
    return whole;
}
