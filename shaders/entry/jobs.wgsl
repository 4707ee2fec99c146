// The entry of a kernel that takes many jobs in one dispatch. Each fills whole workgroups. It sets `parameters` to a
// job's own, and calls `run` once for each item of that job, and for nothing beyond them.

struct Job {
    first_group: u32,
    count: u32,
    @align(16) parameters: Parameters,
}

@group(0) @binding(0) var<storage, read> jobs: array<Job>;

var<private> parameters: Parameters;

// The last job that begins at or before a workgroup.
fn job_of(group: u32) -> u32 {
    var low = 0u;
    var high = launch.jobs - 1u;
    while low < high {
        let middle = (low + high + 1u) / 2u;
        if jobs[middle].first_group <= group {
            low = middle;
        } else {
            high = middle - 1u;
        }
    }
    return low;
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    for (var group = id.x; group < launch.count; group += launch.groups) {
        let job = job_of(group);
        let item = (group - jobs[job].first_group) * WORKGROUP + lane;
        if item < jobs[job].count {
            parameters = jobs[job].parameters;
            run(item);
        }
    }
}
