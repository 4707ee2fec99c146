// Turns incoming message differences into sort keys: the pixel's side, then what flipping it costs, within 0 to 1.

// Read as bits, since fast-math drivers assume that no float is infinite.
@group(0) @binding(1) var<storage, read> incoming: array<u32>;
@group(0) @binding(2) var<storage, read> truth: array<u32>;
@group(0) @binding(3) var<storage, read_write> keys: array<u32>;

const SIGN: u32 = 0x80000000u;
const FLOAT_ONE: u32 = 0x3f800000u;
const FLOAT_HUGE: u32 = 0x6f800000u;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = thread_index(id);
    if pixel >= parameters.pixels {
        return;
    }
    let label = truth[pixel];
    let bits = incoming[pixel] ^ select(0u, SIGN, label == BACKGROUND);
    var cost = 0u;
    if label != VOID && bits < SIGN {
        cost = min(bitcast<u32>(bitcast<f32>(min(bits, FLOAT_HUGE)) * parameters.inverse_scale), FLOAT_ONE);
    }
    let side = select(u32(label == BACKGROUND), 2u, label == VOID);
    keys[pixel] = (side << SIDE_SHIFT) | cost;
}
