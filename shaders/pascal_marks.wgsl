// Marks the pixels of the window, and counts each thread's for a scan.

@group(0) @binding(1) var<storage, read> incoming: array<vec4<u32>>;
@group(0) @binding(3) var<storage, read> truth: array<vec4<u32>>;
@group(0) @binding(4) var<storage, read_write> marks: array<u32>;
@group(0) @binding(5) var<storage, read_write> counts: array<vec2<u32>>;

fn is_kept(key: u32) -> u32 {
    let slot = slot_of(key, cost_of(key));
    return u32(slot < 2u * SLOTS && place_of(min(slot + 1u, 2u * SLOTS)).x > place_of(slot).x);
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = thread_index(id);
    var mark = 0u;
    for (var bit = 0u; bit < 32u && marked_pixel(thread, bit) < parameters.pixels; bit += 4u) {
        let pixel = marked_pixel(thread, bit);
        let bits = incoming[pixel / 4u];
        let labels = select(vec4(VOID), truth[pixel / 4u], pixel + vec4(0u, 1u, 2u, 3u) < vec4(parameters.pixels));
        let low = is_kept(key_of(bits.x, labels.x)) + 2u * is_kept(key_of(bits.y, labels.y));
        mark |= (low + 4u * is_kept(key_of(bits.z, labels.z)) + 8u * is_kept(key_of(bits.w, labels.w))) << bit;
    }
    marks[parameters.first / 32u + thread] = mark;
    counts[parameters.first / 32u + thread] = vec2(countOneBits(mark), 0u);
}
