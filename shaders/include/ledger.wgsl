// What the device counts for the host, which gets it with everything that it reads back.

struct Ledger {
    submissions: u32,
    // What has been read and written by kernels whose work depends on the data.
    moved_kib: atomic<u32>,
}
