// The message to each variable, in units, from the running maxima of the terms.

@group(0) @binding(1) var<storage, read> keys: array<u32>;
@group(0) @binding(2) var<storage, read> variables: array<u32>;
@group(0) @binding(3) var<storage, read> on_among: array<Fixed>;
@group(0) @binding(4) var<storage, read> on_beyond: array<Fixed>;
@group(0) @binding(5) var<storage, read> off_among: array<Fixed>;
@group(0) @binding(6) var<storage, read> off_beyond: array<Fixed>;
@group(0) @binding(7) var<storage, read_write> outgoing: array<f32>;

fn run(rank: u32) {
    let own = cardinality_item(keys[rank], rank);
    let on = larger(minus(on_among[rank], own), on_beyond[rank]);
    let off = larger(minus(off_among[rank], own), off_beyond[rank]);
    let size = select(minus(on, off), minus(off, on), less(on, off));
    outgoing[variables[rank]] = select(1.0, -1.0, less(on, off)) * (f32(size.y) * 4294967296.0 + f32(size.x));
}
