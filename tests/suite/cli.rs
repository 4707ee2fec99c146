//! The binary, end to end.

use holseg::data::Mask;
use holseg::io::npy;
use ndarray::array;
use ndarray_npy::write_npy;
use serde_json::json;

use crate::support::{Folder, holseg, holseg_with, scene_model, scenes, write_set};

#[test]
fn train_predict_and_eval_work_on_folders() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    write_set(folder, &scenes(48, 0..5));
    write_set(&folder.join("clean"), &scenes(48, 9..10));
    for kind in ["images", "masks"] {
        std::fs::create_dir(folder.join(kind).join("day 2")).unwrap();
        std::fs::rename(folder.join(kind).join("scene04.png"), folder.join(kind).join("day 2/scène.v1.PNG")).unwrap();
        for litter in ["._scene00.png", ".DS_Store", "Thumbs.db"] {
            std::fs::write(folder.join(kind).join(litter), "not an image").unwrap();
        }
    }

    let run = holseg(
        folder,
        "train --images images --masks masks --negatives clean/images --out new/model --epochs 2 --backend cpu --json",
    );
    let trained = run.json();
    assert!(run.stderr.starts_with("backend: cpu"));
    assert_eq!((&trained["epochs"], &trained["images"]), (&json!(2), &json!(6)));
    assert!(trained["held_out_iou"].is_f64() && trained["seconds"].is_f64());

    for backend in ["cpu", "gpu"] {
        let predicted = holseg(folder, &format!("predict --model new/model --out {backend} --overlays overlays --scores scores images --json --backend {backend}")).json();
        assert!(predicted["images"] == 5 && predicted["backend"] == backend && predicted["energy_gap"].is_f64());
        assert!(
            holseg(folder, &format!("eval --predictions {backend} --masks masks --json")).json()["iou"]
                .as_f64()
                .unwrap()
                > 0.5
        );
    }
    let mask = image::open(folder.join("gpu/day 2/scène.v1.png")).unwrap();
    assert_eq!((mask.color(), mask.width(), mask.height()), (image::ColorType::L8, 48, 48));
    assert!(mask.as_bytes().iter().all(|value| [0, 255].contains(value)));
    assert_eq!(image::open(folder.join("overlays/scene00.png")).unwrap().color(), image::ColorType::Rgb8);
    assert_eq!(npy::read_floats(&folder.join("scores/scene00.npy")).unwrap().shape(), [48, 48]);
}

#[test]
fn a_seed_gives_the_same_bytes_whatever_the_thread_count() {
    let folder = tempfile::tempdir().unwrap();
    write_set(folder.path(), &scenes(72, 0..5));
    let bytes = |seed: u32, threads: &str| {
        let arguments = format!(
            "train --images images --masks masks --out model --overwrite --epochs 1 --backend cpu --json --seed {seed}"
        );
        holseg_with(folder.path(), &arguments, &[("RAYON_NUM_THREADS", threads)]).json();
        std::fs::read(folder.path().join("model")).unwrap()
    };
    let first = bytes(3, "1");
    assert!(first == bytes(3, "5"));
    assert!(first != bytes(4, "2"));
}

#[test]
fn eval_pools_counts_and_leaves_void_out() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("masks")).unwrap();
    for (name, truth, predicted) in [("a", [1, 1, 1, 0, 9], [1, 1, 0, 1, 1]), ("b", [0; 5], [0; 5])] {
        image::GrayImage::from_raw(5, 1, truth.into())
            .unwrap()
            .save(folder.path().join(format!("masks/{name}.png")))
            .unwrap();
        Mask::new(array![predicted]).unwrap().save(&folder.path().join(format!("out/{name}.png"))).unwrap();
    }
    let result = holseg(folder.path(), "eval --predictions out --masks masks --void 9 --json").json();
    let expected = [
        ("images", 2.0),
        ("iou", 0.5),
        ("mean_iou", 0.75),
        ("dice", 2.0 / 3.0),
        ("precision", 2.0 / 3.0),
        ("recall", 2.0 / 3.0),
        ("pixel_accuracy", 7.0 / 9.0),
    ];
    for (field, value) in expected {
        assert_eq!(result[field].as_f64(), Some(value), "{field}");
    }
    assert_eq!((&result["per_image"][1]["name"], &result["per_image"][1]["iou"]), (&json!("b"), &json!(1.0)));
}

#[test]
fn messages_keep_the_shape_of_any_type_and_order_of_array() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    write_npy(folder.join("d.npy"), &array![[9.0f64, -9.0], [9.0, -9.0]].reversed_axes()).unwrap();
    write_npy(folder.join("t.npy"), &array![[true, true], [false, false]]).unwrap();
    for backend in ["cpu", "gpu"] {
        holseg(
            folder,
            &format!("messages pascal --incoming d.npy --truth t.npy --out m.npy --json --backend {backend}"),
        )
        .json();
        let error = npy::read_floats(&folder.join("m.npy")).unwrap() - array![[-0.5, -0.5], [1.0 / 3.0, 1.0 / 3.0]];
        assert!(error.shape() == [2, 2] && error.iter().all(|error| error.abs() < 1e-6), "{error}");
    }
}

#[test]
fn a_grey_image_is_predicted_by_a_colour_model() {
    let folder = tempfile::tempdir().unwrap();
    scene_model().save(&folder.path().join("model")).unwrap();
    image::GrayImage::new(3, 1).save(folder.path().join("grey.bmp")).unwrap();
    assert_eq!(holseg(folder.path(), "predict --model model --out out grey.bmp --json").json()["images"], 1);
}

#[test]
fn devices_checks_the_kernels() {
    let report = holseg(&std::env::temp_dir(), "devices --check --json").json();
    assert!(
        report["passed"] == true
            && report["checks"].as_array().unwrap().len() > 20
            && report["adapters"][0]["name"].is_string()
    );
}

#[test]
fn every_benchmark_checks_itself_and_reports_its_fields() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &str| holseg(folder.path(), &format!("bench {arguments} --json")).json();
    let report = run("messages --factor pascal --pixels 10000 --input two-mode --save-inputs inputs --backend cpu");
    let row = &report["rows"][0];
    assert!(report["backend"] == "cpu" && report["adapter"].is_string() && row["with_transfer_s"].is_null());
    assert!(row["pixels"] == 10000 && row["input"] == "two-mode" && row["paper_s"] == 0.03 && row["median_s"].is_f64());
    assert!(row["max_error"].as_f64().unwrap() < 0.001);
    assert_eq!(npy::read_bytes(&folder.path().join("inputs/two-mode-10000-truth.npy")).unwrap().len(), 10000);
    for work in ["messages", "sort", "scan", "inference", "train"] {
        let row = &run(&format!("{work} --pixels 3000 --backend gpu"))["rows"][0];
        assert!(
            ["median_s", "with_transfer_s", "bandwidth_share"].iter().all(|field| row[field].is_f64()),
            "{work}: {row}"
        );
    }
    assert!(
        ["sort", "scan"]
            .iter()
            .all(|work| run(&format!("{work} --pixels 3000 --backend cpu"))["rows"][0]["pixels"] == 3000)
    );
}

#[test]
fn the_backbone_is_timed_without_its_weights() {
    let report = Folder::new().run("bench backbone --pixels 900 --backend cpu --json").json();
    assert!(report["rows"][0]["pixels"] == 28 * 28 && report["rows"][0]["median_s"].is_f64(), "{report}");
}

#[test]
fn a_profile_names_stages_and_kernels_on_either_backend_and_changes_no_mask() {
    let folder = Folder::new();
    write_set(&folder.at("."), &scenes(48, 0..1));
    scene_model().save(&folder.at("model")).unwrap();
    for (backend, kernel) in [("cpu", "cut"), ("gpu", "crf/cut_round")] {
        let predict = |flags: &str| {
            let run = folder.run(&format!("predict --model model --out out images --backend {backend} {flags}"));
            (run, std::fs::read(folder.at("out/scene00.png")).unwrap())
        };
        let ((plain, mask), (profiled, same_mask)) = (predict("--json"), predict("--profile --json"));
        let profile = &profiled.json()["profile"];
        for (list, name) in [("stages", "decoding"), ("kernels", kernel)] {
            let total = profile[list].as_array().unwrap().iter().find(|total| total["name"] == name).unwrap();
            assert!(total["calls"].as_u64() > Some(0) && total["seconds"].as_f64() > Some(0.0), "{total}");
        }
        assert_eq!(profile["counters"]["uploaded_bytes"].as_u64() > Some(48 * 48 * 3), backend == "gpu");
        assert!(plain.json()["profile"].is_null() && mask == same_mask);
        assert!(predict("--profile").0.stdout.contains(kernel));
    }
}

#[test]
fn other_tile_sizes_need_no_rebuild_and_wrong_ones_are_named() {
    let folder = Folder::new();
    scene_model().save(&folder.photo("a.png", [9, 9]).at("model")).unwrap();
    let run = |command: &str, tuning| {
        holseg_with(&folder.at("."), &format!("{command} --backend gpu --json"), &[("HOLSEG_TUNING", tuning)])
    };
    assert_eq!(run("bench scan --pixels 9000", r#"{"workgroup": 64}"#).json()["tuning"]["workgroup"], 64);
    // A benchmark checks its result.
    assert_eq!(run("bench inference --pixels 2500", r#"{"cut_tile": 32}"#).json()["tuning"]["cut_tile"], 32);
    let predict = "predict --model model --out out a.png";
    run(predict, r#"{"workgroup": 63}"#).fails_with(&["`workgroup` in HOLSEG_TUNING", "63"]);
    run(predict, r#"{"work": 64}"#).fails_with(&["HOLSEG_TUNING", "unknown field `work`"]);
}

#[test]
fn the_demo_needs_nothing_and_draws_its_results() {
    let folder = tempfile::tempdir().unwrap();
    let report = holseg(folder.path(), "demo --backend cpu --json").json();
    let rows = report["rows"].as_array().unwrap();
    assert!(rows.len() == 2 && rows.iter().all(|row| (0.5..0.97).contains(&row["iou"].as_f64().unwrap())), "{report}");
    assert_eq!(folder.path().join("holseg-demo/pictures").read_dir().unwrap().count(), 12);
}
