// The size of a dispatch. `Launch` in `gpu::call`.
struct Launch {
    // The items of the work. For jobs, the workgroups that they fill.
    count: u32,
    // The workgroups that were started. If they are fewer than the work needs, each goes round again.
    groups: u32,
    jobs: u32,
}

@group(0) @binding(15) var<uniform> launch: Launch;
