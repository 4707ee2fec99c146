//! The transformer's steps between products. A matrix has a column for each token, so each lane works on its own token.
#![allow(clippy::needless_lifetimes, reason = "`with_simd` needs them named")]

use std::f32::consts::FRAC_1_SQRT_2;

use pulp::{Arch, Simd};

use super::lanes::Lanes;

/// Added to a variance. `EPSILON` in `shaders/nn/layer_norm.wgsl`.
const EPSILON: f32 = 1e-6;

/// Standardises each column, and applies each row's gain and bias. `norm` has the gains and then the biases.
#[pulp::with_simd(layer_norm = Arch::new())]
#[inline(always)]
pub fn layer_norm_with<'a, S: Simd>(simd: S, norm: &'a [f32], input: &'a [f32], output: &'a mut [f32]) {
    let (gains, biases) = norm.split_at(norm.len() / 2);
    let (count, columns) = (gains.len() as f32, input.len() / gains.len());
    for left in (0..columns).step_by(S::F32_LANES) {
        let (mut sum, mut squares) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 0.0));
        for row in input.chunks_exact(columns) {
            sum += Lanes::load(simd, &row[left..]);
        }
        let mean = sum / count;
        for row in input.chunks_exact(columns) {
            squares += (Lanes::load(simd, &row[left..]) - mean).squared();
        }
        let scale = (squares / count + EPSILON).sqrt().recip();
        let rows = input.chunks_exact(columns).zip(output.chunks_exact_mut(columns));
        for ((row, normed), (&gain, &bias)) in rows.zip(gains.iter().zip(biases)) {
            ((Lanes::load(simd, &row[left..]) - mean) * scale).mul_add(gain, bias).store(&mut normed[left..]);
        }
    }
}

/// Replaces each column by its softmax.
#[pulp::with_simd(softmax = Arch::new())]
#[inline(always)]
pub fn softmax_with<'a, S: Simd>(simd: S, scores: &'a mut [f32], columns: usize) {
    for left in (0..columns).step_by(S::F32_LANES) {
        let (mut largest, mut sum) = (Lanes::splat(simd, f32::MIN), Lanes::splat(simd, 0.0));
        for row in scores.chunks_exact(columns) {
            largest = largest.max(Lanes::load(simd, &row[left..]));
        }
        for row in scores.chunks_exact_mut(columns) {
            let weight = (Lanes::load(simd, &row[left..]) - largest).exp();
            weight.store(&mut row[left..]);
            sum += weight;
        }
        let scale = sum.recip();
        for row in scores.chunks_exact_mut(columns) {
            (Lanes::load(simd, &row[left..]) * scale).store(&mut row[left..]);
        }
    }
}

/// `x Φ(x)`, with the normal distribution's tail from formula 7.1.26 of Abramowitz and Stegun.
#[pulp::with_simd(gelu = Arch::new())]
#[inline(always)]
pub fn gelu_with<'a, S: Simd>(simd: S, values: &'a mut [f32]) {
    const SERIES: [f32; 5] = [1.061_405_4, -1.453_152, 1.421_413_8, -0.284_496_72, 0.254_829_6];
    for values in values.chunks_exact_mut(S::F32_LANES) {
        let x = Lanes::load(simd, values);
        let t = x.abs().mul_add(0.327_591_1 * FRAC_1_SQRT_2, 1.0).recip();
        let tails = t.polynomial(SERIES) * t * (x.squared() * -0.5).exp();
        (x.abs() * -0.5).mul_add(tails, x.max(0.0)).store(values);
    }
}
