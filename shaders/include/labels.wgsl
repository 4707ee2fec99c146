// The labels of `data::mask`.

const BACKGROUND: u32 = 0u;
const FOREGROUND: u32 = 1u;
const VOID: u32 = 255u;
