// Applies a perceptron's first layer to the cells of a group of coarse maps. Interpolation and that layer are both
// linear, so interpolating its few outputs later gives the same scores for a fraction of the work. A thread takes a cell.

struct Parameters {
    shape: Shape,
    // The first cell that is wanted, and how many in a row.
    corner: vec2<u32>,
    width: u32,
    first_map: u32,
    // The cells of all coarse groups.
    coarse_cells: u32,
    unused: u32,
}

// A plane of `coarse_cells` for every four outputs.
@group(0) @binding(5) var<storage, read_write> projected: array<vec4<f32>>;

fn run(item: u32) {
    let map = map_table[parameters.first_map];
    let cell = (parameters.corner.y + item / parameters.width) * map.size.x + parameters.corner.x + item % parameters.width;
    sums = array<vec4<f32>, FOURS>();
    add_group(parameters.first_map, cell);
    for (var four = 0u; four < FOURS; four++) {
        projected[four * parameters.coarse_cells + map.first_coarse_cell + cell] = sums[four];
    }
}
