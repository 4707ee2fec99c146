//! Folders of weights, right and wrong.

use std::fs::{self, File};
use std::path::Path;

use holseg::unary::{Backbone, Encoder};
use holseg::{Cpu, Error};
use ndarray::ArrayD;
use rand::RngExt;
use safetensors::Dtype;
use sha2::{Digest, Sha256};

use super::{Tensors, assert_says, bytes, bytes_as, open, pixels, tensors};
use crate::support::random;

#[test]
fn a_folder_or_its_file_opens_with_the_checksum_of_the_file() {
    let (folder, bytes) = (tempfile::tempdir().unwrap(), bytes(&tensors(64, 1, 0)));
    let path = folder.path().join("model.safetensors");
    fs::write(&path, &bytes).unwrap();
    for named in [folder.path(), &path] {
        let backbone = Backbone::open(named).unwrap();
        assert_eq!((backbone.width(), backbone.checksum()), (64, &*format!("{:x}", Sha256::digest(&bytes))));
    }
}

#[test]
fn a_wrong_folder_is_named_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    assert_says(Backbone::open(&folder.path().join("absent")), &["absent"]);
    assert_says(Backbone::open(folder.path()), &[folder.path().to_str().unwrap(), "has no model.safetensors"]);
    File::create(folder.path().join("model.safetensors")).unwrap().set_len(513 << 20).unwrap();
    assert_says(Backbone::open(folder.path()), &["513 MiB", "at most 512 MiB"]);
    let segmenter = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1");
    assert_says(Backbone::open(&segmenter), &["plain DINOv2", "has no `embeddings.cls_token`"]);
}

#[test]
fn wrong_contents_are_named() {
    let good = tensors(64, 2, 0);
    let changed = |change: fn(&mut Tensors) -> Option<ArrayD<f32>>| {
        let mut tensors = good.clone();
        change(&mut tensors);
        bytes(&tensors)
    };
    let with = |name: &str, shape: &[usize], value: f32| {
        bytes(&good.clone().into_iter().chain([(name.to_owned(), ArrayD::from_elem(shape, value))]).collect())
    };
    let cases = [
        (Vec::new(), "not a safetensors file"),
        (b"<!doctype html><title>Sign in</title>".to_vec(), "not a safetensors file"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n".to_vec(), "git lfs pull"),
        (bytes(&good)[..100_000].to_vec(), "cut short"),
        (bytes_as(&good, Dtype::I32), "must be F32"),
        (bytes(&tensors(48, 1, 0)), "width of 48"),
        (changed(|tensors| tensors.remove("encoder.layer.1.norm2.bias")), "has no `encoder.layer.1.norm2.bias`"),
        (changed(|tensors| tensors.remove("encoder.layer.1.mlp.fc1.weight")), "also has `encoder.layer.1."),
        (with("embeddings.register_tokens", &[1, 4, 64], 0.0), "also has `embeddings.register_tokens`"),
        (with("embeddings.patch_embeddings.projection.weight", &[64, 3, 16, 16], 0.0), "instead of [64, 3, 14, 14]"),
        (with("embeddings.position_embeddings", &[1, 0, 64], 0.0), "the shape [1, 0, 64]"),
        (with("embeddings.position_embeddings", &[1, 19, 64], 0.0), "the shape [1, 19, 64]"),
        (with("embeddings.cls_token", &[64], 0.0), "the shape [64]"),
        (with("layernorm.bias", &[64], f32::NAN), "`layernorm.bias` holds NaN"),
    ];
    for (bytes, cause) in cases {
        assert_says(open(&bytes), &["model.safetensors: ", cause]);
    }
}

#[test]
fn a_damaged_file_is_refused_or_has_another_checksum() {
    let (mut rng, good) = (random(0), bytes(&tensors(64, 1, 0)));
    let (original, header) = (open(&good).unwrap(), 8 + usize::from(u16::from_le_bytes([good[0], good[1]])));
    for round in 0..400 {
        let mut bytes = good.clone();
        let place = rng.random_range(0..if round % 2 == 0 { header } else { good.len() });
        let cut_short = round % 8 < 2;
        if cut_short {
            bytes.truncate(place);
        } else {
            bytes[place] ^= 1 << rng.random_range(0..8);
        }
        match open(&bytes) {
            Ok(backbone) => {
                assert!(!cut_short && backbone != original);
                let features = Encoder::new(&Cpu, &backbone).unwrap().patches(&Cpu, &pixels([1, 1]), 14, 14);
                assert!(features.iter().flatten().all(|value| value.is_finite()));
            }
            Err(error) => assert!(matches!(error, Error::File { .. }) && !error.to_string().contains('\n'), "{error}"),
        }
    }
}
