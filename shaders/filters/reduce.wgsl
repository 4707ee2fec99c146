// Halves a map with a 4×4 binomial filter. A thread takes four features of a cell.

fn across(quarter: u32, at: vec2<i32>) -> vec4<f32> {
    let source = parameters.source;
    let near = maps[address(source, quarter, at)] + maps[address(source, quarter, at + vec2(1, 0))];
    return 3.0 * near + maps[address(source, quarter, at - vec2(1, 0))] + maps[address(source, quarter, at + vec2(2, 0))];
}

fn run(index: u32) {
    let result = parameters.result;
    let quarter = index / cells(result);
    let at = 2 * place(result, index % cells(result));
    let near = across(quarter, at) + across(quarter, at + vec2(0, 1));
    let far = across(quarter, at - vec2(0, 1)) + across(quarter, at + vec2(0, 2));
    maps[result.offset + index] = (3.0 * near + far) / 64.0;
}
