// The links' terms of the gap, in the parts that `cut_gap` makes of the grid's.

@group(0) @binding(1) var<storage, read> links: array<Link>;
@group(0) @binding(2) var<storage, read> flows: array<f32>;
@group(0) @binding(3) var<storage, read> labels: array<u32>;
@group(0) @binding(4) var<storage, read_write> partials: array<vec4<f32>>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = thread_index(id);
    if thread >= parameters.threads {
        return;
    }
    var sums = vec2(0.0);
    for (var index = thread; index < parameters.len; index += parameters.threads) {
        let link = links[index / parameters.cells];
        let pixels = joined(link, index);
        let fall = f32(labels[pixels.x]) - f32(labels[pixels.y]);
        sums += link.weight * abs(fall) - vec2(flows[index] * fall, 0.0);
    }
    partials[thread] = vec4(sums, 0.0, 0.0);
}
