// Counts submissions, so that the host can tell when the driver has dropped one.

@group(0) @binding(1) var<storage, read_write> ledger: Ledger;

fn run(item: u32) {
    ledger.submissions += 1u;
}
