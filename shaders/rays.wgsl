// How far the cell's colour extends in each of eight directions, near and far.

const COMPASS = array(vec2(1, 0), vec2(1, 1), vec2(0, 1), vec2(-1, 1), vec2(-1, 0), vec2(-1, -1), vec2(0, -1), vec2(1, -1));
const DISTANCES = array(1, 2, 3, 5, 7, 10);
const FADE: f32 = 2.0;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let cell = thread_index(id);
    if cell >= cells(parameters.result) {
        return;
    }
    let at = place(parameters.result, cell);
    let own = colour(parameters.source, at);
    for (var direction = 0u; direction < 8u; direction++) {
        var most = 0.0;
        var reach = vec2(0.0);
        for (var index = 0; index < 6; index++) {
            let difference = colour(parameters.source, at + COMPASS[direction] * DISTANCES[index]) - own;
            most = max(most, dot(difference, difference));
            reach += select(vec2(0.0, 1.0), vec2(1.0, 0.0), index < 3) / (1.0 + FADE * most);
        }
        let first = parameters.result.offset + cell * DEPTH + direction;
        arena[first] = reach.x;
        arena[first + 8u] = reach.y;
    }
}
