//! A folder means the same to every command, and one bad entry in it costs only itself.

use serde_json::Value;

use crate::support::{Folder, scene_model};

const SIZE: [u32; 2] = [16, 16];

fn left_half(x: u32, _: u32) -> u8 {
    if x < 8 { 255 } else { 0 }
}

fn with_model() -> Folder {
    let folder = Folder::new();
    scene_model().save(&folder.at("model")).unwrap();
    folder
}

/// The file names of the images that `predict` has segmented.
fn segmented(report: &Value) -> Vec<&str> {
    let paths = report["per_image"].as_array().unwrap().iter().map(|done| done["image"].as_str().unwrap());
    paths.map(|path| path.rsplit(['/', '\\']).next().unwrap()).collect()
}

#[test]
fn masks_among_images_are_neither_segmented_nor_taken_as_unlabelled() {
    for ending in ["_mask.png", ".png", "_vessels.png"] {
        let folder = with_model();
        for name in ["a", "b"] {
            folder.photo(&format!("set/{name}.jpg"), SIZE).grey(&format!("set/{name}{ending}"), SIZE, left_half);
        }
        let run = folder.run("predict --model model --out out set --json");
        assert_eq!(segmented(&run.json()), ["a.jpg", "b.jpg"]);
        assert!(run.stderr.contains("passed over as masks"), "{}", run.stderr);
        assert_eq!(folder.run("eval --predictions out --masks set --json").json()["images"], 2);
        let files = format!("set/a.jpg set/a{ending} set/b.jpg set/b{ending}");
        assert_eq!(
            segmented(&folder.run(&format!("predict --model model --out out --json {files}")).json()),
            ["a.jpg", "b.jpg"]
        );

        folder.photo("images/c.png", [24, 24]).grey("masks/c.png", [24, 24], left_half);
        let train = "train --images images --masks masks --unlabeled set --out new --features raw --epochs 1 --json";
        assert_eq!(folder.run(train).json()["unlabeled"], 1, "the two photographs are copies of each other");
    }
}

#[test]
fn a_dark_channel_beside_a_bright_one_is_no_mask() {
    let folder = with_model();
    for name in ["a", "b"] {
        let specks = |x: u32, y: u32| if y < 3 { (16 * y + x + 1) as u8 } else { 0 };
        folder.photo(&format!("set/{name}_dapi.png"), SIZE).grey(&format!("set/{name}_gfp.png"), SIZE, specks);
    }
    assert_eq!(folder.run("predict --model model --out out set --json").json()["images"], 4);
}

#[test]
fn earlier_results_below_the_images_are_passed_over() {
    let folder = with_model();
    folder.photo("set/a.png", SIZE).grey("masks/a.png", SIZE, left_half);
    for _ in 0..2 {
        let predict = "predict --model model --out set/out --overlays set/shown set --json";
        assert_eq!(segmented(&folder.run(predict).json()), ["a.png"]);
    }
    assert_eq!(folder.counts("--images set --masks masks"), [[128, 128, 0]]);
}

#[test]
fn predictions_without_a_label_are_named_and_can_be_counted() {
    let folder = Folder::new();
    for name in ["masks/a.png", "out/a.png", "out/b.png", "out/c.png"] {
        folder.grey(name, SIZE, left_half);
    }
    let eval = |flags: &str| folder.run(&format!("eval --predictions out --masks masks --json{flags}"));
    let plain = eval("");
    assert!(plain.stderr.contains("b.png") && plain.stderr.contains("--negatives"), "{}", plain.stderr);
    folder.photo("clean/c.jpg", SIZE);
    for (run, precision, left_out) in
        [(plain, 1.0, 2), (eval(" --negatives"), 1.0 / 3.0, 0), (eval(" --negatives clean"), 0.5, 1)]
    {
        let found = run.json();
        assert!(found["precision"] == precision && found["unlabeled"].as_array().unwrap().len() == left_out, "{found}");
    }
}

#[cfg(unix)]
#[test]
fn a_broken_link_is_reported_and_the_rest_are_done() {
    let folder = with_model();
    folder.photo("set/a.png", SIZE).photo("set/z.png", SIZE);
    for (target, link) in [("gone", "set/b.png"), ("gone", "set/notes.txt"), ("gone", "set/.#a.png"), (".", "set/loop")]
    {
        std::os::unix::fs::symlink(target, folder.at(link)).unwrap();
    }
    let run = folder.run("predict --model model --out out set --json");
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((run.status, segmented(&report)), (Some(1), vec!["a.png", "z.png"]));
    assert!(matches!(&report["failures"].as_array().unwrap()[..], [only] if only.to_string().contains("b.png")));
}

// Other systems refuse such names.
#[cfg(target_os = "linux")]
#[test]
fn names_in_an_older_encoding_pair_only_with_themselves() {
    use std::os::unix::ffi::OsStrExt;

    let folder = with_model();
    let name = |path: &str, bytes: &[u8]| {
        let path = folder.at(path);
        std::fs::rename(&path, path.with_file_name(std::ffi::OsStr::from_bytes(&[bytes, b".png"].concat()))).unwrap();
    };
    // Two Russian words in Windows-1251.
    let [cat, house] = [b"\xea\xee\xf2", b"\xe4\xee\xec"];
    folder.photo("images/a.png", SIZE).grey("masks/a.png", SIZE, left_half);
    name("images/a.png", cat);
    name("masks/a.png", house);
    assert_eq!(folder.run("inspect --images images --masks masks --json").status, Some(1));

    folder.photo("images/a.png", SIZE).grey("masks/a.png", SIZE, |_, _| 0);
    name("images/a.png", house);
    name("masks/a.png", cat);
    assert_eq!(folder.counts("--images images --masks masks"), [[128, 128, 0], [0, 256, 0]]);
    assert_eq!(folder.run("predict --model model --out out images --json").json()["images"], 2);
}

#[test]
fn results_sheets_and_predictions_of_masks_do_not_disturb_a_shared_folder() {
    let folder = with_model();
    folder.photo("set/a.jpg", SIZE).grey("set/a_mask.png", SIZE, left_half);
    folder.run("inspect --images set --masks set --sheet set/sheet.png --json").json();
    assert_eq!(segmented(&folder.run("predict --model model --out set/out set --json").json()), ["a.jpg"]);
    assert_eq!(folder.counts("--images set --masks set"), [[128, 128, 0]]);
    folder.grey("out/a.png", SIZE, left_half).grey("out/a_mask.png", SIZE, |_, _| 0);
    assert_eq!(folder.run("eval --predictions out --masks set --json").json()["iou"], 1.0);
}

#[cfg(unix)]
#[test]
fn inspect_and_eval_report_a_broken_link_and_do_the_rest() {
    let folder = Folder::new();
    folder.photo("images/a.png", SIZE).grey("masks/a.png", SIZE, left_half);
    for link in ["images/b.tif", "masks/latest"] {
        std::os::unix::fs::symlink("nowhere", folder.at(link)).unwrap();
    }
    let found: Value =
        serde_json::from_str(&folder.run("inspect --images images --masks masks --json").stdout).unwrap();
    assert_eq!(["pairs", "problems"].map(|key| found[key].as_array().unwrap().len()), [1, 2]);
    let run = folder.grey("out/a.png", SIZE, left_half).run("eval --predictions out --masks masks --json");
    assert!(run.json()["iou"] == 1.0 && run.stderr.contains("latest"));
}
