// The primal half of a step on linked images: a relaxed label follows its pixel's excess.

@group(0) @binding(7) var<storage, read_write> extrapolated: array<f32>;

fn run(pixel: u32) {
    let old = relaxed[pixel];
    let balance = balance_of(pixel);
    let moved = saturate(old + clamp(balance.x, -1e12, 1e12) / max(BALANCE * balance.y, 1e-20));
    relaxed[pixel] = moved;
    extrapolated[pixel] = 2.0 * moved - old;
}
