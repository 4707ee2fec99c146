// For each item, the running maxima of the four ways to complete a labelling around it. See `pascal::window::Rule`.

const ROWS: u32 = 4u;
const FLIP_WITHIN: u32 = 0u;
const FLIP_INSTEAD: u32 = 1u;
const KEEP_BEYOND: u32 = 2u;
const KEEP_INSTEAD: u32 = 3u;

@group(0) @binding(3) var<storage, read> costs: array<Fixed>;
@group(0) @binding(4) var<storage, read> profile: array<Fixed>;
@group(0) @binding(5) var<storage, read_write> flip_within: array<Fixed>;
@group(0) @binding(6) var<storage, read_write> flip_instead: array<Fixed>;
@group(0) @binding(7) var<storage, read_write> keep_beyond: array<Fixed>;
@group(0) @binding(8) var<storage, read_write> keep_instead: array<Fixed>;

// Marks the terms of the side that a scan reaches second, so that the first side's maximum does not carry over.
const SECOND = Fixed(0u, 0x80000000u);

fn scans_maxima(row: u32) -> bool {
    return true;
}

fn scans_backward(row: u32) -> bool {
    return row == FLIP_WITHIN || row == KEEP_INSTEAD;
}

// Whether an item is the end mark of a side.
fn is_end(item: u32) -> bool {
    return item + 1u == extent[0] || item + 1u == extent[1];
}

fn term(row: u32, item: u32) -> Fixed {
    if is_end(item) || (row == KEEP_INSTEAD && is_end(item + 1u)) {
        return ZERO;
    }
    switch row {
        case FLIP_WITHIN: { return profile[item + 1u]; }
        case FLIP_INSTEAD: { return plus(profile[item + 1u], costs[item]); }
        case KEEP_BEYOND: { return profile[item]; }
        default: { return minus(profile[item + 1u], costs[item + 1u]); }
    }
}

fn scan_value(row: u32, item: u32) -> Fixed {
    return term(row, item) | select(ZERO, SECOND, (item < extent[1]) == scans_backward(row));
}

fn scan_store(row: u32, item: u32, value: Fixed) {
    switch row {
        case FLIP_WITHIN: { flip_within[item] = value; }
        case FLIP_INSTEAD: { flip_instead[item] = value; }
        case KEEP_BEYOND: { keep_beyond[item] = value; }
        default: { keep_instead[item] = value; }
    }
}
