// Turns the bits of each message into its sort key, and notes whose it is.

@group(0) @binding(1) var<storage, read_write> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> variables: array<u32>;

fn run(variable: u32) {
    keys[variable] = cardinality_key(keys[variable]);
    variables[variable] = variable;
}
