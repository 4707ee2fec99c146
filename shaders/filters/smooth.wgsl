// A 5×5 binomial blur of each plane. A thread takes one float.

fn across(plane: u32, at: vec2<i32>) -> f32 {
    let source = parameters.source;
    let near = planes[address(source, plane, at - vec2(1, 0))] + planes[address(source, plane, at + vec2(1, 0))];
    let far = planes[address(source, plane, at - vec2(2, 0))] + planes[address(source, plane, at + vec2(2, 0))];
    return 6.0 * planes[address(source, plane, at)] + 4.0 * near + far;
}

fn run(index: u32) {
    let result = parameters.result;
    let plane = index / cells(result);
    let at = place(result, index % cells(result));
    let near = across(plane, at - vec2(0, 1)) + across(plane, at + vec2(0, 1));
    let far = across(plane, at - vec2(0, 2)) + across(plane, at + vec2(0, 2));
    planes[result.offset + index] = (6.0 * across(plane, at) + 4.0 * near + far) / 256.0;
}
