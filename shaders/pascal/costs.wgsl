// The prefix sums of the sorted keys' costs. `parameters.argument` is P, the true foreground pixels.

const ROWS: u32 = 1u;

@group(0) @binding(3) var<storage, read> keys: array<u32>;
@group(0) @binding(4) var<storage, read_write> sums: array<Fixed>;

fn scans_maxima(row: u32) -> bool {
    return false;
}

fn scans_backward(row: u32) -> bool {
    return false;
}

fn scan_value(row: u32, rank: u32) -> Fixed {
    return cost_for(keys[rank], parameters.argument);
}

fn scan_store(row: u32, rank: u32, sum: Fixed) {
    sums[rank] = sum;
}
