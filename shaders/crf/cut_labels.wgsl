// Rounds the relaxed labels of the cut. A thread takes four.

struct Parameters {
    width: u32,
    height: u32,
}

@group(0) @binding(1) var<storage, read> scores: array<f32>;
@group(0) @binding(2) var<storage, read> relaxed: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read> tiles: array<Tile>;
@group(0) @binding(4) var<storage, read_write> labels: array<u32>;

fn label_of(index: u32) -> u32 {
    let pixel = vec2(index % parameters.width, index / parameters.width);
    if pixel.y >= parameters.height {
        return 0u;
    }
    let home = tiles[tile_of(pixel)].home;
    if home == UNTOUCHED {
        return u32(scores[index] > 0.0);
    }
    return u32(relaxed[four_of(pixel, home)][pixel.x % 4u] > 0.5);
}

fn run(four: u32) {
    let first = 4u * four;
    labels[four] = packed(vec4(label_of(first), label_of(first + 1u), label_of(first + 2u), label_of(first + 3u)));
}
