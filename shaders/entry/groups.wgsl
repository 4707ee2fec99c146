// The entry of a kernel whose workgroups cooperate. All threads of one call `run` for each item, and none for anything
// beyond them. Workgroup memory is not cleared, and holds what the last item left.

@group(0) @binding(0) var<uniform> parameters: Parameters;

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) id: vec3<u32>, thread: Thread) {
    let count = min(launch.count, wanted());
    for (var item = id.x; item < count; item += launch.groups) {
        run(item, thread);
        workgroupBarrier();
    }
}
