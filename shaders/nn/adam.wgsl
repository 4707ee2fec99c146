// One step of Adam with weight decay and a running average. It clears the gradient. See `backend::params`.

struct Parameters {
    step_size: f32,
    decay_rate: f32,
    average_weight: f32,
    floor: f32,
}

const MOMENTUM: f32 = 0.9;
const MEMORY: f32 = 0.995;

@group(0) @binding(1) var<storage, read_write> values: array<f32>;
@group(0) @binding(2) var<storage, read_write> gradient: array<f32>;
@group(0) @binding(3) var<storage, read_write> average: array<f32>;
// Three planes: the mean of the gradient, that of its square, and each value's decay.
@group(0) @binding(4) var<storage, read_write> state: array<f32>;

fn run(index: u32) {
    let at = index + launch.count * vec3(0u, 1u, 2u);
    let slope = gradient[index];
    let mean = MOMENTUM * state[at.x] + (1.0 - MOMENTUM) * slope + 1e-25;
    let square = MEMORY * state[at.y] + (1.0 - MEMORY) * slope * slope + 1e-25;
    let moved = values[index] - parameters.step_size * mean / (sqrt(square) + 1e-6);
    let value = max(moved * (1.0 - parameters.decay_rate * state[at.z]), parameters.floor);
    values[index] = value;
    gradient[index] = 0.0;
    state[at.x] = mean;
    state[at.y] = square;
    average[index] += parameters.average_weight * (value - average[index]);
}
