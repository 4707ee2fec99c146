// Moves each key, and the position at which it began, to its place by one digit.

@group(0) @binding(2) var<storage, read> scanned_counts: array<vec2<u32>>;
@group(0) @binding(3) var<storage, read> origins: array<u32>;
@group(0) @binding(4) var<storage, read_write> new_keys: array<u32>;
@group(0) @binding(5) var<storage, read_write> new_origins: array<u32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tile = workgroup_index(id);
    let run = run_of(tile, lane);
    count_run(run, lane);
    workgroupBarrier();
    if lane < DIGITS && tile < parameters.tiles {
        var end = scanned_counts[lane * parameters.tiles + tile].x;
        for (var column = WORKGROUP; column > 0u; column--) {
            end -= table[lane * WORKGROUP + column - 1u];
            table[lane * WORKGROUP + column - 1u] = end;
        }
    }
    workgroupBarrier();
    for (var item = run.x; item < run.y; item++) {
        let key = keys[item];
        let cell = digit_of(key) * WORKGROUP + lane;
        let place = table[cell];
        table[cell] = place + 1u;
        new_keys[place] = key;
        new_origins[place] = select(origins[item], item, parameters.shift == 0u);
    }
}
