// A thread looks after 32 pixels, in fours that lie beside those of the next thread.

// The index in the chunk of the pixel that a bit of the thread's mark stands for.
fn marked_pixel(thread: u32, bit: u32) -> u32 {
    return ((thread / WORKGROUP * 8u + bit / 4u) * WORKGROUP + thread % WORKGROUP) * 4u + bit % 4u;
}
