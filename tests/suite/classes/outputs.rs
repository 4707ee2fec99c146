//! What `predict`, `eval` and the reports make of several classes.

use std::fs::{File, read_to_string};
use std::io::BufReader;

use serde_json::{Value, json};

use super::{SIDE, label_at, write_shapes};
use crate::support::Folder;

const VALUES: [u8; 4] = [0, 3, 7, 9];

fn trained(classes: &str) -> Folder {
    let folder = Folder::new();
    write_shapes(&folder, VALUES);
    folder.write("classes.txt", "3 square\n7 =<i>disk\n9 rare\n");
    folder
        .run(&format!(
            "train --images images --masks masks --classes {classes} --out model --epochs 1 --report train.html --json"
        ))
        .json();
    folder.run("predict --model model --out out images --json").json();
    folder
}

/// The indices of a palette PNG.
fn indices(folder: &Folder, name: &str) -> Vec<u8> {
    let mut png = png::Decoder::new(BufReader::new(File::open(folder.at(name)).unwrap())).read_info().unwrap();
    let mut pixels = vec![0; SIDE * SIDE];
    assert_eq!(png.next_frame(&mut pixels).unwrap().color_type, png::ColorType::Indexed);
    pixels
}

fn areas(report: &Value) -> Vec<u64> {
    report["per_image"][0]["per_class"]
        .as_array()
        .unwrap()
        .iter()
        .map(|class| class["area"].as_u64().unwrap())
        .collect()
}

#[test]
fn every_output_has_the_classes_in_the_coding_of_their_masks() {
    let folder = trained("3,7,9");
    let is_right =
        |&(pixel, &value): &(usize, &u8)| value == VALUES[usize::from(label_at(pixel % SIDE, pixel / SIDE, 0))];
    assert!(indices(&folder, "out/0.png").iter().enumerate().filter(is_right).count() > 1580);

    let predict = |flags: &str| folder.run(&format!("predict --model model --out more images/0.png --json {flags}"));
    let plain = areas(&predict("--overlays overlays --scores scores --table table.csv").json());
    assert_eq!(holseg::io::npy::read_floats(&folder.at("scores/0.npy")).unwrap().shape(), [4, SIDE, SIDE]);
    let overlay = image::open(folder.at("overlays/0.png")).unwrap().into_rgb8();
    assert!(
        overlay.rows().skip(SIDE).flatten().filter(|pixel| pixel.0 == [0; 3]).count() > 100,
        "the legend has letters"
    );
    let table = read_to_string(folder.at("table.csv")).unwrap();
    assert!(table.lines().count() == 4 && table.contains(&format!("\"'=<i>disk\",7,{},", plain[1])), "{table}");

    assert_eq!(areas(&predict("--min-area rare=99").json()), [plain[0], plain[1], 0]);
    assert_eq!(areas(&predict("--bias 3=-1000,rare=0").json())[0], 0);
    assert_eq!(areas(&predict("--bias -1000 --bias square=2000").json()), [1600, 0, 0]);
    predict("--bias road=1").fails_with(&["no class \"road\"", "\"square\""]);

    let scores = folder.run("eval --predictions out --masks masks --report eval.html --json").json();
    assert!(scores["mean_class_iou"].as_f64().unwrap() > 0.85 && scores["per_class"][2]["class"] == "rare", "{scores}");
    for page in ["train.html", "eval.html"].map(|name| read_to_string(folder.at(name)).unwrap()) {
        assert!(page.contains("Confusion matrix") && page.contains("=&lt;i&gt;disk") && !page.contains("<i>"));
    }
    let joined = folder.run("eval --predictions out --masks masks --classes square+rare --json").json();
    assert_eq!(joined["per_class"].as_array().unwrap().len(), 1);
}

#[test]
fn a_test_mask_with_a_value_that_the_model_does_not_know_is_named() {
    let folder = trained("all");
    folder.grey("masks/4.png", [SIDE as u32; 2], |x, _| if x < 5 { 12 } else { 0 });
    let eval = |flags: &str| folder.run(&format!("eval --predictions out --masks masks --json{flags}"));
    eval(" --classes all").fails_with(&["4.png", "holds 12", "the model does not know", "--void '12'"]);
    eval(" --classes 3,12").fails_with(&["the model does not know the class 12"]);
    assert_eq!(eval(" --void 12").json()["per_class"].as_array().unwrap().len(), 4);
    assert_eq!(folder.run("predict --model model --out out images --bias 1").status, Some(2));

    // The same truth under other values is matched by its names.
    let mean = || eval("").json()["mean_class_iou"].clone();
    write_shapes(&folder, VALUES);
    let before = mean();
    write_shapes(&folder, [0, 9, 3, 7]);
    folder.write("classes.txt", "9 square\n3 =<i>disk\n7 rare\n");
    assert_eq!(mean(), before);
}

#[test]
fn one_class_by_name_is_the_model_of_one_foreground() {
    let folder = trained("square");
    folder.run("train --images images --masks masks --class 3 --out plain --epochs 1 --json").json();
    folder.run("predict --model plain --out plain-out images --json").json();
    let plain = image::open(folder.at("plain-out/2.png")).unwrap().into_luma8();
    assert!(plain.iter().map(|value| value / 255 * 3).eq(indices(&folder, "out/2.png")));
    let [named, plain] = ["out", "plain-out --class 3"]
        .map(|flags| folder.run(&format!("eval --masks masks --json --predictions {flags}")).json());
    assert_eq!(named["mean_class_iou"], plain["iou"]);
}

#[test]
fn the_figures_of_each_class_are_those_of_their_definitions() {
    let folder = Folder::new();
    folder.grey("masks/a.png", [8, 1], |x, _| [0, 0, 0, 1, 1, 2, 2, 255][x as usize]);
    folder.grey("found/a.png", [8, 1], |x, _| [0, 0, 1, 1, 1, 2, 4, 2][x as usize]);
    let scores = folder.run("eval --predictions found --masks masks --classes all --json").json();
    let figures = |key: &str| -> Vec<f64> {
        scores["per_class"].as_array().unwrap().iter().map(|class| class[key].as_f64().unwrap()).collect()
    };
    assert_eq!(figures("iou"), [2.0 / 3.0, 2.0 / 3.0, 0.5, 0.0]);
    assert_eq!(
        (&figures("precision")[..3], &figures("recall")[..3]),
        (&[1.0, 2.0 / 3.0, 1.0][..], &[2.0 / 3.0, 1.0, 0.5][..])
    );
    assert!(
        (scores["mean_class_iou"].as_f64().unwrap() - 11.0 / 24.0).abs() < 1e-12
            && scores["pixel_accuracy"] == 5.0 / 7.0
    );
    let listed = folder.run("eval --predictions found --masks masks --classes 1,2 --json").json();
    assert_eq!(listed["confusion_matrix"], json!([[2, 1, 0], [0, 2, 0], [1, 0, 1]]));
}

#[test]
fn a_test_set_that_lacks_a_colour_still_has_the_model_s_classes() {
    let folder = Folder::new();
    write_shapes(&folder, VALUES);
    for seed in 0..6 {
        let colour = |x: u32, y: u32| super::COLOURS[usize::from(label_at(x as usize, y as usize, seed))].into();
        image::RgbImage::from_fn(SIDE as u32, SIDE as u32, colour)
            .save(folder.at(&format!("masks/{seed}.png")))
            .unwrap();
    }
    folder.run("train --images images --masks masks --classes all --out model --epochs 1 --json").json();
    folder.run("predict --model model --out out images/1.png --json").json();
    let [found, truth] = ["out/1.png", "masks/1.png"].map(|name| image::open(folder.at(name)).unwrap().into_rgb8());
    assert!(found.pixels().zip(truth.pixels()).filter(|(a, b)| a == b).count() > 1580);
    assert!(indices(&folder, "out/1.png").iter().all(|index| (1..=4).contains(index)));
    let scores = folder.run("eval --predictions out --masks masks/1.png --classes all --json").json();
    assert!(scores["mean_class_iou"].as_f64().unwrap() > 0.9, "{scores}");
}
