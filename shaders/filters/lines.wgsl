// Brightness along short and long straight lines through the cell.

const ENDS = array(vec2(7, 0), vec2(7, 3), vec2(7, 7), vec2(3, 7), vec2(0, 7), vec2(-3, 7), vec2(-7, 7), vec2(-7, 3));
const LONG: i32 = 7;
const SHORT: i32 = 3;

fn line_mean(region: Region, at: vec2<i32>, end: vec2<i32>, reach: i32) -> f32 {
    var sum = brightness(region, at);
    for (var along = 1; along <= reach; along++) {
        let offset = sign(end) * ((2 * abs(end) * along + LONG) / (2 * LONG));
        sum += brightness(region, at + offset) + brightness(region, at - offset);
    }
    return sum / f32(2 * reach + 1);
}

fn store_lines(cell: u32, first: u32, region: Region, reach: i32) {
    let at = place(region, cell);
    var even = vec4(0.0);
    var odd = vec4(0.0);
    for (var pair = 0; pair < 4; pair++) {
        even = vec4(even.yzw, line_mean(region, at, ENDS[2 * pair], reach));
        odd = vec4(odd.yzw, line_mean(region, at, ENDS[2 * pair + 1], reach));
    }
    let lows = min(even, odd);
    let highs = max(even, odd);
    let low = min(min(lows.x, lows.y), min(lows.z, lows.w));
    let high = max(max(highs.x, highs.y), max(highs.z, highs.w));
    let mean = dot(even + odd, vec4(0.125));
    let own = brightness(parameters.smoothed, at);
    store(cell, first, compress(vec4(mean - low, high - mean, mean - own, high + low - 2.0 * mean)));
    store(cell, first + 4u, compress(even - mean));
}

fn run(cell: u32) {
    store_lines(cell, 0u, parameters.source, SHORT);
    store_lines(cell, 8u, parameters.smoothed, LONG);
}
