// Links between the equal images of a canvas. Each joins every pixel of one image to that at the same place in another.

struct Parameters {
    // The pixels of one image.
    cells: u32,
    // The values that the kernel works on: the pixels, or the cells of all links.
    len: u32,
    // For the kernel that sums: the number of threads.
    threads: u32,
    // The step of the flows relative to that of the labels.
    balance: f32,
}

struct Link {
    first: u32,
    second: u32,
    weight: f32,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;

// The two pixels that a cell of a link joins.
fn joined(link: Link, index: u32) -> vec2<u32> {
    return vec2(link.first, link.second) * parameters.cells + index % parameters.cells;
}
