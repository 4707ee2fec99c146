// The sorted messages in fixed point.

@group(0) @binding(1) var<storage, read> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> items: array<Fixed>;

fn run(rank: u32) {
    items[rank] = cardinality_item(keys[rank], rank);
}
