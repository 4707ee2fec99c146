//! Saving and loading models.

use std::path::Path;

use holseg::data::Image;
use holseg::io::{Coding, ExampleFiles};
use holseg::{Backend, Cpu, Model};
use rand::RngExt;

use crate::support::{gpu, pooled, random, scene_model};

#[test]
fn a_model_survives_its_file_and_leaves_nothing_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.safetensors");
    scene_model().save(&path).unwrap();
    assert!(Model::load(&path).unwrap() == *scene_model());
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_failed_write_keeps_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.safetensors");
    std::fs::write(&path, "old").unwrap();
    let failed = holseg::io::write_atomically(&path, |file| {
        std::io::Write::write_all(file, &[0; 99_999]).and(Err(std::io::Error::other("disk full")))
    });
    assert!(failed.unwrap_err().to_string().contains("disk full"));
    assert_eq!(std::fs::read(&path).unwrap(), b"old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_truncated_or_altered_model_is_never_taken_for_another() {
    let (bytes, rng) = (scene_model().to_bytes(), &mut random(0));
    for _ in 0..2000 {
        assert!(Model::from_bytes(&bytes[..rng.random_range(0..bytes.len())]).is_err());
        let (mut altered, reach) = (bytes.clone(), if rng.random() { 1200 } else { bytes.len() });
        altered[rng.random_range(0..reach)] ^= 1 << rng.random_range(0..8);
        assert!(Model::from_bytes(&altered).ok().is_none_or(|model| model == *scene_model()));
    }
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let mut bytes = scene_model().to_bytes();
    let key = br#"format_version\":"#;
    let digit = bytes.windows(key.len()).position(|window| window == key).unwrap() + key.len();
    bytes[digit] = b'9';
    assert!(Model::from_bytes(&bytes).unwrap_err().to_string().contains("format version 9"));
}

#[test]
fn a_version_3_model_gives_the_scores_that_it_gave_when_saved() {
    let folder = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v3"));
    let model = Model::load(&folder.join("model.safetensors")).unwrap();
    let scores = holseg::predict(&Cpu, &model, &Image::open(&folder.join("image.png")).unwrap()).unwrap().scores;
    let expected = holseg::io::npy::read_floats(&folder.join("scores.npy")).unwrap();
    assert!((scores.into_dyn() - expected).iter().all(|error| error.abs() < 5e-3));
    assert!(model.to_bytes() == std::fs::read(folder.join("model.safetensors")).unwrap());
}

/// The scores pin the meaning of every feature, which the file's weights depend on.
#[test]
fn a_version_1_model_gives_the_scores_that_it_gave_when_saved() {
    fn check(backend: &impl Backend) {
        let folder = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1"));
        let model = Model::load(&folder.join("model.safetensors")).unwrap();
        assert!(model.bank().has_position());
        let example = ExampleFiles::open(&folder.join("image.png"), &folder.join("mask.png"), &Coding::default())
            .unwrap()
            .load_all()
            .unwrap();
        let scores = holseg::predict(backend, &model, example[0].image()).unwrap().scores;
        let expected = holseg::io::npy::read_floats(&folder.join("scores.npy")).unwrap();
        assert!(
            scores.len() == expected.len()
                && scores.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 5e-3)
        );
        assert!(pooled(backend, &model, &example).iou() > 0.995);
    }
    check(&Cpu);
    check(gpu());
}
