// How far the cell's colour extends in each of eight directions, near and far.

const COMPASS = array(vec2(1, 0), vec2(1, 1), vec2(0, 1), vec2(-1, 1), vec2(-1, 0), vec2(-1, -1), vec2(0, -1), vec2(1, -1));
const DISTANCES = array(1, 2, 3, 5, 7, 10);
const FADE: f32 = 2.0;

// The reach in one direction: near, and far.
fn reach_towards(at: vec2<i32>, own: vec3<f32>, direction: u32) -> vec2<f32> {
    var most = 0.0;
    var reach = vec2(0.0);
    for (var index = 0; index < 6; index++) {
        let difference = colour(parameters.source, at + COMPASS[direction] * DISTANCES[index]) - own;
        most = max(most, dot(difference, difference));
        reach += select(vec2(0.0, 1.0), vec2(1.0, 0.0), index < 3) / (1.0 + FADE * most);
    }
    return reach;
}

fn run(cell: u32) {
    let at = place(parameters.result, cell);
    let own = colour(parameters.source, at);
    for (var first = 0u; first < 8u; first += 4u) {
        var near = vec4(0.0);
        var far = vec4(0.0);
        for (var direction = 0u; direction < 4u; direction++) {
            let reach = reach_towards(at, own, first + direction);
            near = vec4(near.yzw, reach.x);
            far = vec4(far.yzw, reach.y);
        }
        store(cell, first, near);
        store(cell, first + 8u, far);
    }
}
