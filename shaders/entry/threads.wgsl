// The entry of a kernel whose threads work alone. It calls `run` once for each item, and for nothing beyond them.

@group(0) @binding(0) var<uniform> parameters: Parameters;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let count = min(launch.count, wanted());
    for (var item = id.x; item < count; item += launch.groups * WORKGROUP) {
        run(item);
    }
}
