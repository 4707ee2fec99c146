// The value of each count with a variable on or off, and among the largest that are counted or beyond them.

@group(0) @binding(1) var<storage, read> potential: array<Fixed>;
@group(0) @binding(2) var<storage, read> sums: array<Fixed>;
@group(0) @binding(3) var<storage, read_write> on_among: array<Fixed>;
@group(0) @binding(4) var<storage, read_write> on_beyond: array<Fixed>;
@group(0) @binding(5) var<storage, read_write> off_among: array<Fixed>;
@group(0) @binding(6) var<storage, read_write> off_beyond: array<Fixed>;

fn run(rank: u32) {
    let before = select(sums[max(rank, 1u) - 1u], ZERO, rank == 0u);
    on_among[rank] = plus(potential[rank + 1u], sums[rank]);
    on_beyond[rank] = plus(potential[rank + 1u], before);
    off_among[rank] = plus(potential[rank], sums[rank]);
    off_beyond[rank] = plus(potential[rank], before);
}
