// Scans an array in place. The twin of `primitives::scan`.

const ROWS: u32 = 1u;

// The values of `parameters.argument`. Between them, 1 is the running maximum from the start.
const SUM: u32 = 0u;
const MAXIMUM_BACKWARD: u32 = 2u;

@group(0) @binding(3) var<storage, read_write> values: array<Fixed>;

fn scans_maxima(row: u32) -> bool {
    return parameters.argument != SUM;
}

fn scans_backward(row: u32) -> bool {
    return parameters.argument == MAXIMUM_BACKWARD;
}

fn scan_value(row: u32, index: u32) -> Fixed {
    return values[index];
}

fn scan_store(row: u32, index: u32, value: Fixed) {
    values[index] = value;
}
