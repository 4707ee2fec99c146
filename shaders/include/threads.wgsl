// Included in every shader. A dispatch is a list of threads, folded into rows to stay under 65,535 workgroups a side.

const WORKGROUP: u32 = 64u;
const ROW: u32 = 32768u;

fn thread_index(id: vec3<u32>) -> u32 {
    return id.y * ROW * WORKGROUP + id.x;
}

fn workgroup_index(id: vec3<u32>) -> u32 {
    return id.y * ROW + id.x;
}
