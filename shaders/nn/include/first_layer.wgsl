// A perceptron's first layer on the cells of feature maps. A thread holds all outputs of a layer in its registers.

// The variant says how many vec4s the widest output has, and whether the first layer is also the last.
const FOURS: u32 = max(VARIANT / 2u, 1u);
const IS_LINEAR: bool = VARIANT % 2u == 1u;

var<private> sums: array<vec4<f32>, FOURS>;

// Adds a group's share of the first layer at one of its cells.
fn add_group(first_map: u32, cell: u32) {
    let layer = first_layer();
    for (var index = first_map; index < first_map + map_table[first_map].group_len; index++) {
        let map = map_table[index];
        for (var quarter = 0u; quarter < 4u; quarter++) {
            let input_four = 4u * map.column + quarter;
            let inputs = standardised(maps[quarter_of(map, quarter) + cell], input_four);
            for (var four = 0u; four < FOURS; four++) {
                if four < output_fours(layer) {
                    sums[four] += weight_block(layer, IS_LINEAR, input_four, four) * inputs;
                }
            }
        }
    }
}
