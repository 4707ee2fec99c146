//! DINOv2's weights and forward pass, on small random networks.

mod files;
mod hub;
mod reference;

use std::collections::BTreeMap;

use holseg::unary::{Backbone, Encoder, PATCH};
use holseg::{Backend, Cpu, Gpu};
use ndarray::ArrayD;
use rand::RngExt;
use rayon::prelude::*;
use safetensors::tensor::{Dtype, TensorView};

use crate::support::{gpu, random};

/// The tensors of a `Dinov2Model`, by name.
type Tensors = BTreeMap<String, ArrayD<f32>>;

/// A model with position embeddings for 4×4 patches.
fn tensors(width: usize, layers: usize, seed: u64) -> Tensors {
    let (mut rng, mut tensors) = (random(seed), Tensors::new());
    let mut add = |name: &str, shape: &[usize], middle: f32, spread: f32| {
        tensors.insert(name.into(), ArrayD::from_shape_simple_fn(shape, || middle + rng.random_range(-spread..spread)));
    };
    add("embeddings.cls_token", &[1, 1, width], 0.0, 1.0);
    add("embeddings.mask_token", &[1, width], 0.0, 1.0);
    add("embeddings.position_embeddings", &[1, 17, width], 0.0, 1.0);
    let mut modules = vec![
        ("embeddings.patch_embeddings.projection".to_owned(), vec![width, 3, PATCH, PATCH]),
        ("layernorm".to_owned(), vec![width]),
    ];
    for layer in 0..layers {
        let name = |part: &str| format!("encoder.layer.{layer}.{part}");
        for part in ["attention.query", "attention.key", "attention.value", "output.dense"] {
            modules.push((name(&format!("attention.{part}")), vec![width, width]));
        }
        modules.extend([(name("norm1"), vec![width]), (name("norm2"), vec![width])]);
        modules.extend([(name("mlp.fc1"), vec![3 * width, width]), (name("mlp.fc2"), vec![width, 3 * width])]);
        add(&name("layer_scale1.lambda1"), &[width], 0.5, 1.0);
        add(&name("layer_scale2.lambda1"), &[width], 0.5, 1.0);
    }
    for (module, shape) in modules {
        let inputs = shape[1..].iter().product::<usize>() as f32;
        let (middle, spread) = if shape.len() == 1 { (1.0, 0.5) } else { (0.0, 3.0 / inputs.sqrt()) };
        add(&format!("{module}.weight"), &shape, middle, spread);
        add(&format!("{module}.bias"), &shape[..1], 0.0, 0.5);
    }
    tensors
}

fn bytes_as(tensors: &Tensors, dtype: Dtype) -> Vec<u8> {
    let views = tensors.iter().map(|(name, values)| {
        let bytes = bytemuck::cast_slice(values.as_slice().unwrap());
        (name, TensorView::new(dtype, values.shape().to_vec(), bytes).unwrap())
    });
    safetensors::serialize(views, None).unwrap()
}

fn bytes(tensors: &Tensors) -> Vec<u8> {
    bytes_as(tensors, Dtype::F32)
}

/// Opens a folder whose weights file has these bytes.
fn open(bytes: &[u8]) -> holseg::Result<Backbone> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("model.safetensors"), bytes).unwrap();
    Backbone::open(folder.path())
}

/// The same random pixels for every call with a grid of this size.
fn pixels([columns, rows]: [usize; 2]) -> Vec<f32> {
    let mut rng = random((100 * columns + rows) as u64);
    (0..3 * columns * rows * PATCH * PATCH).map(|_| rng.random()).collect()
}

fn features(backend: &impl Backend, backbone: &Backbone, grid: [usize; 2]) -> Vec<f32> {
    Encoder::new(backend, backbone).unwrap().patches(backend, &pixels(grid), grid[0] * PATCH, grid[1] * PATCH).unwrap()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], grid: [usize; 2]) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() < 1e-4, "{grid:?}: {found} is not {expected}");
    }
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: holseg::Result<T>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(!message.contains('\n') && parts.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn both_backends_agree_with_a_float64_reference() {
    let tensors = tensors(128, 2, 0);
    let backbone = open(&bytes(&tensors)).unwrap();
    // Positions are kept, shrunk and stretched. With the class token, 9×7 fills a block and 8×8 is one too many.
    for grid in [[1, 1], [4, 4], [2, 8], [3, 1], [9, 7], [8, 8], [11, 13]] {
        let expected = reference::features(&tensors, &pixels(grid), grid);
        assert_close(&features(&Cpu, &backbone, grid), &expected, grid);
        assert_close(&features(gpu(), &backbone, grid), &expected, grid);
    }
}

#[test]
fn attention_that_outgrows_a_buffer_is_split() {
    let gpu = Gpu::open_with_small_buffers(gpu().adapter(), 2 << 20).unwrap();
    let (backbone, grid) = (Backbone::random(128, 1, 1), [29, 21]);
    assert_close(&features(&gpu, &backbone, grid), &features(&Cpu, &backbone, grid), grid);
}

#[test]
fn the_largest_grid_runs_at_the_default_limits() {
    let (backbone, grid) = (Backbone::random(64, 1, 2), [64, 64]);
    assert_close(&features(gpu(), &backbone, grid), &features(&Cpu, &backbone, grid), grid);
}

#[test]
fn features_depend_neither_on_threads_nor_on_other_callers() {
    fn check(backend: &impl Backend) {
        let encoder = Encoder::new(backend, &Backbone::random(64, 2, 3)).unwrap();
        let encode =
            |grid: [usize; 2]| encoder.patches(backend, &pixels(grid), grid[0] * PATCH, grid[1] * PATCH).unwrap();
        let [alone, together] = [1, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                [[12, 12], [3, 5], [16, 9], [9, 16], [13, 11]].into_par_iter().map(encode).collect::<Vec<_>>()
            })
        });
        assert!(alone == together);
    }
    check(&Cpu);
    check(gpu());
}

#[test]
fn images_that_the_encoder_cannot_take_are_refused() {
    let encoder = Encoder::new(&Cpu, &Backbone::random(64, 1, 0)).unwrap();
    let pixels = pixels([1, 1]);
    assert_says(encoder.patches(&Cpu, &pixels, 28, 7), &["multiples of 14", "28×7"]);
    assert_says(encoder.patches(&Cpu, &[], 0, 14), &["1 to 4096 patches"]);
    assert_says(encoder.patches(&Cpu, &pixels, 65 * PATCH, 64 * PATCH), &["65×64"]);
    assert_says(encoder.patches(&Cpu, &pixels, 28, 14), &["588 values"]);
    assert_says(encoder.patches(&Cpu, &[f32::NAN; 588], 14, 14), &["not finite"]);
}

#[test]
fn a_random_backbone_is_set_by_its_seed() {
    let backbone = Backbone::random(64, 2, 7);
    assert_eq!(backbone, Backbone::random(64, 2, 7));
    assert_ne!(backbone.checksum(), Backbone::random(64, 2, 8).checksum());
    assert!(backbone.checksum().len() == 64 && format!("{backbone:?}").len() < 64);
}
