// A canvas of equal images with links between them. Each link joins every pixel of one image to that at the same place
// in another. Edges are numbered: first two for each pixel, and then the pixels of each link.

struct Parameters {
    width: u32,
    pixels: u32,
    // The pixels of one image.
    cells: u32,
    edges: u32,
}

struct Link {
    first: u32,
    second: u32,
    weight: f32,
}

struct Edge {
    start: u32,
    end: u32,
    weight: f32,
}

// The step of the flows relative to that of the labels.
const BALANCE: f32 = 0.3;

@group(0) @binding(1) var<storage, read> scores: array<f32>;
@group(0) @binding(2) var<storage, read> weights: array<f32>;
@group(0) @binding(3) var<storage, read> links: array<Link>;
// Where each image's list begins, and then the lists: a link's index, doubled, plus which end the image is.
@group(0) @binding(4) var<storage, read> ends: array<u32>;
@group(0) @binding(5) var<storage, read_write> flows: array<f32>;
@group(0) @binding(6) var<storage, read_write> relaxed: array<f32>;

fn edge_of(index: u32) -> Edge {
    if index < 2u * parameters.pixels {
        return Edge(index / 2u, following(index / 2u)[index % 2u], weights[index]);
    }
    let link = links[(index - 2u * parameters.pixels) / parameters.cells];
    let pixels = vec2(link.first, link.second) * parameters.cells + (index - 2u * parameters.pixels) % parameters.cells;
    return Edge(pixels.x, pixels.y, link.weight);
}

// A pixel's score less what flows out of it, and the weight of its edges.
fn balance_of(pixel: u32) -> vec2<f32> {
    let own = 2u * pixel + vec2(0u, 1u);
    let before = 2u * preceding(pixel) + vec2(0u, 1u);
    var excess = scores[pixel] - flows[own.x] - flows[own.y] + flows[before.x] + flows[before.y];
    var weight = weights[own.x] + weights[own.y] + weights[before.x] + weights[before.y];
    let image = pixel / parameters.cells;
    for (var index = ends[image]; index < ends[image + 1u]; index++) {
        let flow = flows[2u * parameters.pixels + ends[index] / 2u * parameters.cells + pixel % parameters.cells];
        excess += select(flow, -flow, ends[index] % 2u == 0u);
        weight += links[ends[index] / 2u].weight;
    }
    return vec2(excess, weight);
}
