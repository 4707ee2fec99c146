//! Bad input gets one message that names the cause, status 1, and no half-written output.

use std::fs;

use ndarray::array;
use ndarray_npy::write_npy;
use tempfile::TempDir;

use crate::support::{holseg, holseg_with, scene_model, scenes, write_set};

const TRAIN: &str = "train --images images --masks masks --out new --backend cpu";

/// Two images with masks, and a model.
fn workspace() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    write_set(folder.path(), &scenes(24, 0..2));
    scene_model().save(&folder.path().join("model")).unwrap();
    folder
}

/// Asserts that a command fails with these words, and writes nothing.
#[track_caller]
fn refuses(folder: &TempDir, arguments: &str, parts: &[&str]) {
    let listing = || {
        let entries = walkdir::WalkDir::new(folder.path()).into_iter().map(|entry| entry.unwrap().path().to_owned());
        entries.map(|path| (fs::read(&path).ok(), path)).collect::<std::collections::BTreeSet<_>>()
    };
    let before = listing();
    holseg_with(folder.path(), arguments, &[("WGPU_ADAPTER_NAME", "no such adapter")]).fails_with(parts);
    assert!(listing() == before, "files changed");
}

#[test]
fn a_missing_or_empty_folder_is_named() {
    let folder = workspace();
    fs::create_dir(folder.path().join("empty")).unwrap();
    refuses(&folder, "train --images nowhere --masks masks --out new", &["nowhere", "no such"]);
    refuses(&folder, "train --images images --masks empty --out new", &["empty", "no image files"]);
    refuses(&folder, "predict --model model --out out nowhere", &["nowhere", "no such"]);
    refuses(&folder, "eval --predictions nowhere --masks masks", &["nowhere", "no such"]);
}

#[test]
fn an_unpaired_or_ambiguous_file_is_named() {
    let folder = workspace();
    fs::rename(folder.path().join("masks/scene01.png"), folder.path().join("masks/other.png")).unwrap();
    refuses(&folder, TRAIN, &["scene01.png", "no mask"]);
    refuses(&folder, "eval --predictions images --masks masks", &["other.png", "no prediction"]);
    fs::copy(folder.path().join("masks/other.png"), folder.path().join("masks/scene01.png")).unwrap();
    refuses(&folder, TRAIN, &["other.png", "no image"]);
    fs::write(folder.path().join("images/scene00.jpg"), "").unwrap();
    refuses(&folder, TRAIN, &["scene00.jpg", "scene00.png", "ambiguous"]);
}

#[test]
fn an_undecodable_or_mismatched_file_is_named() {
    for kind in ["images", "masks"] {
        let folder = workspace();
        let path = folder.path().join(kind).join("scene01.png");
        fs::write(&path, &fs::read(&path).unwrap()[..60]).unwrap();
        refuses(&folder, TRAIN, &[kind, "scene01.png", "cannot be decoded"]);
        image::GrayImage::new(5, 7).save(&path).unwrap();
        refuses(&folder, TRAIN, &["scene01.png", "5×7", "24×24"]);
    }
}

#[test]
fn masks_that_are_all_void_are_not_scored() {
    let folder = workspace();
    image::GrayImage::new(24, 24).save(folder.path().join("void.png")).unwrap();
    refuses(
        &folder,
        "eval --predictions masks/scene00.png --masks void.png --void 0",
        &["void.png", "nothing to score"],
    );
}

#[test]
fn a_damaged_model_is_named() {
    let folder = workspace();
    fs::write(folder.path().join("model"), &scene_model().to_bytes()[..5000]).unwrap();
    refuses(&folder, "predict --model model --out out images", &["model", "damaged"]);
}

#[test]
fn a_missing_adapter_fails_the_gpu_backend_but_not_auto() {
    let folder = workspace();
    for command in [
        "train --images images --masks masks --out new",
        "predict --model model --out out images",
        "devices --check",
        "demo",
    ] {
        refuses(&folder, &format!("{command} --backend gpu"), &["no GPU adapter"]);
    }
    let run = holseg_with(
        folder.path(),
        "predict --model model --out out images --json",
        &[("WGPU_ADAPTER_NAME", "no such adapter")],
    );
    assert_eq!(run.json()["backend"], "cpu");
}

#[test]
fn nothing_of_the_users_is_overwritten() {
    let folder = workspace();
    refuses(&folder, "train --images images --masks masks --out model", &["model", "--overwrite"]);
    refuses(&folder, "train --images images --masks masks --out model/inside", &["inside", "cannot be written"]);
    refuses(&folder, "predict --model model --out absent/../images images", &["is an input"]);
    refuses(&folder, "predict --model model --out out --overlays out images", &["overlays"]);
    refuses(&folder, "predict --model model --out out images masks", &["for both"]);
    refuses(&folder, "predict --model model --out masks images", &["scene00.png", "--overwrite"]);
    refuses(&folder, "train --images images --masks masks --out new --report model", &["is a model"]);
    for flags in ["--overwrite --json", "--json"] {
        holseg(folder.path(), &format!("predict --model model --out masks images {flags}")).json();
    }
    fs::rename(folder.path().join("model"), folder.path().join("pascal.safetensors")).unwrap();
    refuses(&folder, "demo --out .", &["pascal.safetensors", "--overwrite"]);
}

#[test]
fn a_bad_file_does_not_stop_a_batch() {
    let folder = workspace();
    fs::write(folder.path().join("images/broken.jpg"), "not an image").unwrap();
    fs::write(folder.path().join("images/phone.HEIC"), "not a format that is read").unwrap();
    let run = holseg(folder.path(), "predict --model model --out out images");
    assert!(
        run.status == Some(1) && run.stderr.contains("broken.jpg") && run.stderr.contains("2 of 4"),
        "{}",
        run.stderr
    );
    assert_eq!(folder.path().join("out").read_dir().unwrap().count(), 2);
}

#[test]
fn bad_arrays_are_named() {
    let folder = workspace();
    let path = |name: &str| folder.path().join(name);
    write_npy(path("d.npy"), &array![0f32, 1.0]).unwrap();
    write_npy(path("nan.npy"), &array![0f32, f32::NAN]).unwrap();
    write_npy(path("t.npy"), &array![0u8, 1]).unwrap();
    write_npy(path("long.npy"), &array![0u8, 1, 1]).unwrap();
    write_npy(path("two.npy"), &array![0u8, 2]).unwrap();
    fs::write(path("cut.npy"), &fs::read(path("d.npy")).unwrap()[..130]).unwrap();
    let cases = [
        ("nan", "t", "nan.npy: incoming message 1 is NaN"),
        ("d", "long", "[3]"),
        ("d", "two", "two.npy: found the label 2"),
        ("t", "t", "expected float32"),
        ("cut", "t", "cut.npy"),
    ];
    for (incoming, truth, words) in cases {
        refuses(
            &folder,
            &format!("messages pascal --incoming {incoming}.npy --truth {truth}.npy --out m.npy"),
            &[words],
        );
    }
    refuses(&folder, "messages pascal --incoming d.npy --truth t.npy --out d.npy", &["is an input"]);
}

#[test]
fn wrong_usage_has_status_2() {
    let folder = workspace();
    for arguments in [
        "train --images images",
        &format!("{TRAIN} --epochs 0"),
        &format!("{TRAIN} --class cow"),
        "devices --backend tpu",
    ] {
        assert_eq!(holseg(folder.path(), arguments).status, Some(2), "{arguments}");
    }
}

#[test]
fn a_flag_that_would_do_nothing_is_wrong_usage() {
    let folder = crate::support::Folder::new();
    folder.photo("images/a.png", [16, 16]).write("boxes/a.txt", "0 0.5 0.5 0.5 0.5");
    let train = "train --images images --out model";
    for (command, flag) in [
        (format!("{train} --boxes boxes --cost 3"), "--cost"),
        (format!("{train} --masks boxes --fullness 0.5"), "--boxes"),
        (format!("{train} --boxes boxes --loss hamming --fullness 0.5"), "--fullness"),
        (format!("{train} --masks boxes --void 3"), "--void"),
        ("eval --predictions images --masks boxes --void 3".into(), "--void"),
        (
            format!("{train} --masks boxes --unlabeled images --regularizer cardinality --graph-distance pascal"),
            "--graph-distance",
        ),
        (
            format!("{train} --masks boxes --unlabeled images --regularizer graph --foreground-fraction 0.2"),
            "--foreground-fraction",
        ),
        ("bench messages --path-length 5".into(), "--path-length"),
    ] {
        let run = folder.run(&command);
        assert!(
            run.status == Some(2) && run.stderr.lines().take(2).any(|line| line.contains(flag)),
            "{command}: {}",
            run.stderr
        );
    }
}
