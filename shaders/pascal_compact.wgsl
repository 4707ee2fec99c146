// Lists the key and index of each marked pixel, in an order that does not depend on timing.

@group(0) @binding(1) var<storage, read> incoming: array<u32>;
@group(0) @binding(2) var<storage, read> truth: array<u32>;
@group(0) @binding(3) var<storage, read> marks: array<u32>;
@group(0) @binding(4) var<storage, read> scanned_counts: array<vec2<u32>>;
@group(0) @binding(5) var<storage, read_write> keys: array<u32>;
@group(0) @binding(6) var<storage, read_write> order: array<u32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = thread_index(id);
    var mark = marks[parameters.first / 32u + thread];
    var place = scanned_counts[parameters.first / 32u + thread].x - countOneBits(mark);
    while mark != 0u && place < parameters.capacity {
        let pixel = marked_pixel(thread, firstTrailingBit(mark));
        keys[place] = key_of(incoming[pixel], truth[pixel]);
        order[place] = parameters.first + pixel;
        mark &= mark - 1u;
        place++;
    }
}
