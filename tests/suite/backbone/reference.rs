//! `Dinov2Model` written plainly in float64, with a row for each token. It shares no code with the library.

use std::f64::consts::PI;

use holseg::unary::PATCH;
use ndarray::{Array1, Array2, Axis, s};

use super::Tensors;

/// Keys's cubic kernel with PyTorch's constant.
fn cubic(distance: f64) -> f64 {
    let x = distance.abs();
    match x {
        ..1.0 => 1.25 * x.powi(3) - 2.25 * x.powi(2) + 1.0,
        1.0..2.0 => -0.75 * x.powi(3) + 3.75 * x.powi(2) - 6.0 * x + 3.0,
        _ => 0.0,
    }
}

/// The weight of each of `from` samples in each of `to`, with the ends repeated.
fn resampling(to: usize, from: usize) -> Array2<f64> {
    let mut weights = Array2::zeros((to, from));
    for target in 0..to {
        let centre = (target as f64 + 0.5) / to as f64 * from as f64 - 0.5;
        for source in -3..from as isize + 3 {
            weights[[target, source.clamp(0, from as isize - 1) as usize]] += cubic(source as f64 - centre);
        }
    }
    weights
}

/// By the series `Φ(x) = ½ + φ(x) (x + x³/3 + x⁵/(3·5) + …)`.
fn gelu(x: f64) -> f64 {
    let near = x.clamp(-8.0, 8.0);
    let (sum, _) = (1..150).fold((0.0, near), |(sum, term), n| (sum + term, term * near * near / f64::from(2 * n + 1)));
    x * (0.5 + sum * (-near * near / 2.0).exp() / (2.0 * PI).sqrt())
}

fn row_means(x: &Array2<f64>) -> Array2<f64> {
    x.mean_axis(Axis(1)).unwrap().insert_axis(Axis(1))
}

pub fn features(tensors: &Tensors, pixels: &[f32], [columns, rows]: [usize; 2]) -> Vec<f32> {
    let vector = |name: &str| tensors[name].iter().map(|&value| f64::from(value)).collect::<Array1<f64>>();
    let matrix = |name: &str, row: usize| vector(name).into_shape_with_order((tensors[name].len() / row, row)).unwrap();
    let linear = |module: &str, x: &Array2<f64>| {
        x.dot(&matrix(&format!("{module}.weight"), x.ncols()).t()) + vector(&format!("{module}.bias"))
    };
    let norm = |module: &str, x: &Array2<f64>| {
        let centred = x - row_means(x);
        let standard = &centred / (row_means(&centred.pow2()) + 1e-6).sqrt();
        standard * vector(&format!("{module}.weight")) + vector(&format!("{module}.bias"))
    };

    let patches = Array2::from_shape_fn((rows * columns, 3 * PATCH * PATCH), |(patch, input)| {
        let channel = input / (PATCH * PATCH);
        let (y, x) = (patch / columns * PATCH + input / PATCH % PATCH, patch % columns * PATCH + input % PATCH);
        let value = f64::from(pixels[(y * columns * PATCH + x) * 3 + channel]);
        (value - [0.485, 0.456, 0.406][channel]) / [0.229, 0.224, 0.225][channel]
    });
    let width = tensors["embeddings.cls_token"].len();
    let positions = matrix("embeddings.position_embeddings", width);
    let side = (positions.nrows() - 1).isqrt();
    let resized =
        ndarray::linalg::kron(&resampling(rows, side), &resampling(columns, side)).dot(&positions.slice(s![1.., ..]));
    let mut x = matrix("embeddings.cls_token", width) + positions.row(0);
    x.append(Axis(0), (linear("embeddings.patch_embeddings.projection", &patches) + resized).view()).unwrap();

    for layer in 0..tensors.keys().filter(|name| name.ends_with("norm1.bias")).count() {
        let name = |part: &str| format!("encoder.layer.{layer}.{part}");
        let normed = norm(&name("norm1"), &x);
        let [query, key, value] =
            ["query", "key", "value"].map(|part| linear(&name(&format!("attention.attention.{part}")), &normed));
        let mut attended = Array2::zeros(x.dim());
        for head in (0..width).step_by(64).map(|left| s![.., left..left + 64]) {
            let weights = (query.slice(head).dot(&key.slice(head).t()) / 8.0).exp();
            let weights = &weights / weights.sum_axis(Axis(1)).insert_axis(Axis(1));
            attended.slice_mut(head).assign(&weights.dot(&value.slice(head)));
        }
        x += &(linear(&name("attention.output.dense"), &attended) * vector(&name("layer_scale1.lambda1")));
        let hidden = linear(&name("mlp.fc1"), &norm(&name("norm2"), &x)).mapv(gelu);
        x += &(linear(&name("mlp.fc2"), &hidden) * vector(&name("layer_scale2.lambda1")));
    }
    norm("layernorm", &x).slice(s![1.., ..]).iter().map(|&value| value as f32).collect()
}
