// The scanned counts of each slot's kept pixels (x) and items (y). See `pascal::prune::Layout`.

@group(0) @binding(3) var<storage, read> places: array<vec2<u32>>;

// A slot's first kept pixel and first item. After the last slot, the numbers of both.
fn place_of(slot: u32) -> vec2<u32> {
    return select(places[max(slot, 1u) - 1u], vec2(0u), slot == 0u);
}

// Whether the window fits its buffers. If not, no kernel works on it, and the host calls again with more room.
fn has_room() -> bool {
    return place_of(2u * SLOTS).x <= parameters.capacity;
}
