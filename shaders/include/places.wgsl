// The scanned counts of each slot's kept pixels (x) and items (y). See `pascal::prune::Layout`.

@group(0) @binding(2) var<storage, read> places: array<vec2<u32>>;

// A slot's first kept pixel and first item. After the last slot, the numbers of both.
fn place_of(slot: u32) -> vec2<u32> {
    // Some kernels need no parameters, but binding 0 must be used to be part of their layout.
    _ = parameters.known;
    return select(places[max(slot, 1u) - 1u], vec2(0u), slot == 0u);
}
