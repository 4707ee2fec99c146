// Turns the bits of each message into its sort key, and notes whose it is.

@group(0) @binding(1) var<storage, read_write> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> variables: array<u32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let variable = thread_index(id);
    if variable < parameters.variables {
        keys[variable] = cardinality_key(keys[variable]);
        variables[variable] = variable;
    }
}
