//! Images in other types of number and other ranges than a model's or a set's.

use std::path::Path;

use holseg::data::{Example, Image, Mask};
use holseg::{Cpu, Model};
use ndarray::{Array2, Array3};
use ndarray_npy::write_npy;

use crate::support::{Folder, epochs, scenes, train};

/// The ways in which the same 8-bit picture is saved, and two that give it other units.
const COPIES: [&str; 7] = ["u8", "u16", "i32", "f32", "shares", "widened", "widened f32"];
const TWELVE_BITS: &str = "12 bits";

fn bytes_of(image: &Image) -> Array3<u8> {
    image.pixels().mapv(|value| (255.0 * value).round() as u8)
}

fn save(path: &Path, bytes: &Array3<u8>, kind: &str) {
    match kind {
        "u8" => write_npy(path, bytes),
        "u16" => write_npy(path, &bytes.mapv(u16::from)),
        "i32" => write_npy(path, &bytes.mapv(i32::from)),
        "f32" => write_npy(path, &bytes.mapv(f32::from)),
        "shares" => write_npy(path, &bytes.mapv(|byte| f64::from(byte) / 255.0)),
        "widened" => write_npy(path, &bytes.mapv(|byte| 257 * u16::from(byte))),
        "widened f32" => write_npy(path, &bytes.mapv(|byte| 257.0 * f32::from(byte))),
        _ => write_npy(path, &bytes.mapv(|byte| (u32::from(byte) * 4095 / 255) as u16)),
    }
    .unwrap();
}

fn saved_as(bytes: &Array3<u8>, kind: &str) -> Image {
    let path = Folder::new();
    save(&path.at("a.npy"), bytes, kind);
    Image::open(&path.at("a.npy")).unwrap()
}

/// A bright disc on a slope.
fn disc(seed: usize) -> (Array3<u8>, Mask) {
    let inside = |y: usize, x: usize| (x.abs_diff(10 + 2 * seed).pow(2) + y.abs_diff(20 - seed).pow(2)) < 50;
    let level = |(y, x, _)| (if inside(y, x) { 190 } else { 50 } + x + (x * 7 + y * 13) % 11) as u8;
    let mask = Mask::new(Array2::from_shape_fn((32, 32), |(y, x)| u8::from(inside(y, x)))).unwrap();
    (Array3::from_shape_fn((32, 32, 1), level), mask)
}

fn trained_on(kinds: [&str; 3]) -> holseg::Result<Model> {
    let example = |(seed, kind)| Example::new(kind, saved_as(&disc(seed).0, kind), disc(seed).1).unwrap();
    let examples: Vec<_> = kinds.into_iter().enumerate().map(example).collect();
    let settings = holseg::Settings { features: holseg::model::FeatureKind::Raw, ..epochs(1) };
    Ok(holseg::train(&Cpu, &examples, &settings, &|_| {})?.model)
}

#[test]
fn the_same_numbers_or_the_same_shares_give_the_same_mask() {
    let (bytes, truth) = disc(5);
    for own in COPIES {
        let model = Model::from_bytes(&trained_on([own; 3]).unwrap().to_bytes()).unwrap();
        let mask = |bytes: &Array3<u8>, kind| holseg::predict(&Cpu, &model, &saved_as(bytes, kind)).unwrap().mask;
        for kind in COPIES {
            assert!(mask(&bytes, kind) == truth, "{kind} for a model of {own}");
            let frames =
                [(bytes.mapv(|_| 0), 0), (bytes.mapv(|byte| byte / 8), 0), (bytes.mapv(|byte| byte | 224), 1024)];
            for (frame, area) in frames {
                assert_eq!(mask(&frame, kind).count(1), area, "a frame from {} as {kind} for {own}", frame[(0, 0, 0)]);
            }
        }
    }
}

#[test]
fn twelve_bits_against_eight_are_refused_with_both_ranges_until_their_white_is_stated() {
    let (folder, (bytes, truth)) = (Folder::new(), disc(5));
    for (own, other, words, white) in [
        ("u8", TWELVE_BITS, ["16-bit values from 802 to", "8-bit values from 50 to", "--white 4095"], 4095),
        (TWELVE_BITS, "u8", ["8-bit values from 50 to", "16-bit values from 802 to", "--white 255"], 255),
    ] {
        trained_on([own; 3]).unwrap().save(&folder.at("model")).unwrap();
        save(&folder.at("a.npy"), &bytes, other);
        folder.run("predict --model model --out out a.npy").fails_with(&words);
        let found = folder.run(&format!("predict --model model --out out --white {white} --json a.npy")).json();
        assert_eq!(found["per_image"][0]["foreground"], truth.count(1));
    }
}

#[test]
fn a_signed_type_is_read_by_shares_and_rescaled_floats_are_no_dark_frame() {
    let (folder, (bytes, truth)) = (Folder::new(), disc(5));
    write_npy(folder.at("a.npy"), &bytes.mapv(|byte| (128.5 * f32::from(byte)) as i16)).unwrap();
    let signed = Image::open(&folder.at("a.npy")).unwrap();
    assert!(holseg::predict(&Cpu, &trained_on(["widened"; 3]).unwrap(), &signed).unwrap().mask == truth);
    let rescaled = Image::new(bytes.mapv(|byte| f32::from(byte) + 0.3)).unwrap();
    assert!(holseg::predict(&Cpu, &trained_on([TWELVE_BITS; 3]).unwrap(), &rescaled).is_err());
}

#[test]
fn a_training_set_may_mix_types_but_not_units() {
    let (bytes, truth) = disc(5);
    for kinds in [["u8", "f32", "widened"], ["shares", "shares", "f32"], ["u16", "widened", "widened"]] {
        let model = trained_on(kinds).unwrap();
        assert!(holseg::predict(&Cpu, &model, &saved_as(&bytes, "u8")).unwrap().mask == truth, "{kinds:?}");
    }
    let folder = Folder::new();
    for (seed, kind) in ["u8", "u8", TWELVE_BITS].into_iter().enumerate() {
        save(&folder.at(&format!("images/{seed}.npy")), &disc(seed).0, kind);
        disc(seed).1.save(&folder.at(&format!("masks/{seed}.png"))).unwrap();
    }
    for command in ["inspect", "train --out model --features raw"] {
        let command = format!("{command} --images images --masks masks --json");
        folder.run(&command).fails_with(&["2.npy", "16-bit values", "8-bit values", "--white 4095"]);
        folder.run(&format!("{command} --white 4095")).json();
    }
    let model = Model::load(&folder.at("model")).unwrap();
    assert!(holseg::predict(&Cpu, &model, &saved_as(&bytes, "u8")).unwrap().mask == truth);
}

#[test]
fn a_model_without_recorded_units_reads_every_copy_alike() {
    let folder = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1"));
    let (model, image) =
        (Model::load(&folder.join("model.safetensors")).unwrap(), Image::open(&folder.join("image.png")).unwrap());
    let expected = holseg::predict(&Cpu, &model, &image).unwrap().mask;
    for kind in COPIES {
        assert!(holseg::predict(&Cpu, &model, &saved_as(&bytes_of(&image), kind)).unwrap().mask == expected, "{kind}");
    }
    assert!(model.to_bytes() == std::fs::read(folder.join("model.safetensors")).unwrap());
}

#[test]
fn one_camera_s_frames_keep_their_numbers_however_they_differ() {
    let frame = |example: &Example, gain: f32| {
        let folder = Folder::new();
        write_npy(folder.at("a.npy"), &example.image().pixels().mapv(|value| (gain * value) as u16)).unwrap();
        Example::new("frame", Image::open(&folder.at("a.npy")).unwrap(), example.mask().clone()).unwrap()
    };
    let all = scenes(32, 0..3);
    let examples: Vec<_> =
        all.iter().zip([200.0, 30_000.0, 60_000.0]).map(|(scene, gain)| frame(scene, gain)).collect();
    let model = train(&examples, &epochs(1)).model;
    let scores = |image: &Image| holseg::predict(&Cpu, &model, image).unwrap().scores;
    assert_eq!(scores(examples[0].image()), scores(&examples[0].image().clone().with_white(65_535.0).unwrap()));
}
