// Colour, gradient and curvature.

fn run(cell: u32) {
    let at = place(parameters.result, cell);
    let smoothed = parameters.smoothed;
    let centre = colour(smoothed, at);
    let left = colour(smoothed, at - vec2(1, 0));
    let right = colour(smoothed, at + vec2(1, 0));
    let above = colour(smoothed, at - vec2(0, 1));
    let below = colour(smoothed, at + vec2(0, 1));
    let gradient = vec2(right.x - left.x, below.x - above.x);
    let slope = length(gradient);
    let colour_slope = length(vec4(right.yz - left.yz, below.yz - above.yz));
    let direction = vec2(gradient.x * gradient.x - gradient.y * gradient.y, 2.0 * gradient.x * gradient.y)
        / ((slope + SOFT) * sqrt(slope + SOFT));
    let xx = left.x + right.x - 2.0 * centre.x;
    let yy = above.x + below.x - 2.0 * centre.x;
    let falling = brightness(smoothed, at + vec2(1, 1)) + brightness(smoothed, at - vec2(1, 1));
    let xy = 0.5 * (falling - brightness(smoothed, at + vec2(1, -1)) - brightness(smoothed, at - vec2(1, -1)));
    let spread = length(vec2(xx - yy, xy));
    let detail = brightness(parameters.source, at) - centre.x;
    let curves = compress(vec4(colour_slope, xx + yy + spread, xx + yy - spread, spread));
    store(cell, 0u, vec4(centre.x, compress(vec4(centre, detail)).yzw));
    store(cell, 4u, compress(vec4(abs(detail), gradient, slope)));
    store(cell, 8u, vec4(curves.x, direction, curves.y));
    store(cell, 12u, vec4(curves.zw, vec2(xx - yy, xy) / sqrt(spread + SOFT)));
}
