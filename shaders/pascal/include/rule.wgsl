// A pixel's answer from (flip_within, flip_instead, keep_beyond, keep_instead). See `pascal::window::Rule`.

const TIE: f32 = 1e-7;
const FREE: f32 = 1e-11;

// Its message, or its label.
fn answer(rule: vec4<f32>, key: u32) -> f32 {
    let side = key >> SIDE_SHIFT;
    let p = f32(max(parameters.foreground, 1u));
    let cost = min(bitcast<f32>(key % (1u << SIDE_SHIFT)) * p, 1.0);
    if side == 2u {
        return 0.0;
    }
    if parameters.wants_labels != 0u {
        let gains = rule.x - rule.z > select(TIE, -TIE, side == 0u);
        return f32((side == 0u) != (cost < FREE || (gains && cost < 1.0)));
    }
    let size = (max(rule.y, rule.x + cost) - max(rule.z, rule.w + cost)) * (parameters.scale / p);
    return select(size, 0.0 - size, side == 0u);
}
