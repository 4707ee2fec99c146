// Rounds the relaxed labels, and sums in parts how far their score lies below the bound that the flow gives.
// Each term is that of one pixel or edge and cannot be negative, so nothing cancels. A part is (gap, cut weight, 0, 0).

@group(0) @binding(3) var<storage, read> weights: array<vec2<f32>>;
@group(0) @binding(4) var<storage, read> relaxed: array<f32>;
@group(0) @binding(5) var<storage, read_write> labels: array<u32>;
@group(0) @binding(6) var<storage, read_write> partials: array<vec4<f32>>;

fn rounded(pixel: u32) -> f32 {
    return f32(relaxed[pixel] > 0.5);
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = thread_index(id);
    if thread >= parameters.threads {
        return;
    }
    var sums = vec2(0.0);
    for (var pixel = thread; pixel < parameters.pixels; pixel += parameters.threads) {
        let label = rounded(pixel);
        labels[pixel] = u32(label);
        let after = following(pixel);
        let fall = label - vec2(rounded(after.x), rounded(after.y));
        let severed = weights[pixel] * abs(fall);
        let slack = severed - flows[pixel] * fall;
        sums += vec2(max(excess(pixel) * (1.0 - 2.0 * label), 0.0) + slack.x + slack.y, severed.x + severed.y);
    }
    partials[thread] = vec4(sums, 0.0, 0.0);
}
