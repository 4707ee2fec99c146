//! LabelMe, COCO, VOC and YOLO files.

use base64::Engine;
use serde_json::{Value, json};

use crate::support::Folder;

pub const SIZE: [u32; 2] = [40, 30];

fn shape(label: &str, kind: &str, points: Value) -> Value {
    json!({"label": label, "shape_type": kind, "points": points, "group_id": null, "flags": {}})
}

fn labelme(shapes: &[Value]) -> String {
    format!(
        "{:#}",
        json!({"shapes": shapes, "imagePath": "a.jpg", "imageWidth": 40, "imageHeight": 30, "imageData": null})
    )
}

fn coco(annotations: &[Value]) -> String {
    let images = json!([{"id": 7, "file_name": "JPEGImages\\a.jpg", "width": 40, "height": 30}]);
    let categories = json!([{"id": 1, "name": "Cow"}, {"id": 2, "name": "dog"}]);
    format!("{:#}", json!({"images": images, "categories": categories, "annotations": annotations}))
}

fn annotation(class: u32, segmentation: Value) -> Value {
    json!({"image_id": 7, "category_id": class, "segmentation": segmentation})
}

/// The lengths 65, 10, 20, 10, 20, 5 and 1070, as pycocotools packs them.
const PACKED: &str = "Q2:d000KjP1";

/// A cow of 10×6 pixels and a dog of 5×5, in each format.
pub fn samples() -> [(&'static str, String); 6] {
    let (cow, dog) = (json!([[4, 3], [13, 3], [13, 8], [4, 8]]), json!([[24, 24], [20, 20]]));
    let voc = |name: &str, [left, top, right, bottom]: [u32; 4]| {
        let edges = format!("<xmin>{left}</xmin><ymin>{top}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax>");
        format!("<object>\n<name>{name}</name><bndbox>{edges}</bndbox></object>\n")
    };
    let runs: Vec<u32> = [vec![123], [6, 24].repeat(9), vec![6, 801]].concat();
    let dogs = annotation(2, json!([[20, 20, 25, 20, 25, 25, 20, 25]]));
    [
        ("a.json", labelme(&[shape("cow", "polygon", cow), shape("dog", "rectangle", dog)])),
        ("all.json", coco(&[annotation(1, json!([[4, 3, 14, 3, 14, 9, 4, 9]])), dogs.clone()])),
        ("all.json", coco(&[annotation(1, json!({"size": [30, 40], "counts": runs})), dogs])),
        (
            "a.xml",
            format!(
                "<?xml version=\"1.0\"?>\n<annotation>\n{}{}</annotation>\n",
                voc("cow", [5, 4, 14, 9]),
                voc("dog", [21, 21, 25, 25])
            ),
        ),
        ("a.txt", "0 0.225 0.2 0.25 0.2\n1 0.5625 0.75 0.125 0.166667\n".into()),
        ("a.txt", "0 0.1 0.1 0.325 0.1 0.325 0.266667 0.1 0.266667\n1 0.5625 0.75 0.125 0.166667 0.93\n".into()),
    ]
}

pub fn packed_sample() -> String {
    coco(&[annotation(1, json!({"size": [30, 40], "counts": PACKED}))])
}

pub fn every_shape() -> Vec<(Value, u64)> {
    let mut png = Vec::new();
    let patch = image::GrayImage::from_raw(3, 2, vec![1, 0, 1, 1, 1, 0]).unwrap();
    patch.write_with_encoder(image::codecs::png::PngEncoder::new(&mut png)).unwrap();
    let mut mask = shape("cow", "mask", json!([[5, 5], [7, 6]]));
    mask["mask"] = base64::engine::general_purpose::STANDARD.encode(png).into();
    vec![
        (shape("cow", "polygon", json!([[2, 2], [12, 2], [2, 12]])), 66),
        (shape("cow", "polygon", json!([[-9, -9], [99, -9], [99, 1.5], [-9, 1.5]])), 80),
        (shape("cow", "rectangle", json!([[2.7, 2.2], [5.1, 4.9]])), 12),
        (shape("cow", "circle", json!([[15, 15], [18, 19]])), 97),
        (shape("cow", "point", json!([[15, 15]])), 97),
        (shape("cow", "line", json!([[5, 15], [25, 15]])), 210),
        (shape("cow", "linestrip", json!([[5, 10], [25, 10], [25, 25]])), 340),
        (mask, 4),
    ]
}

pub fn all_shapes_sample() -> String {
    labelme(&every_shape().into_iter().map(|(shape, _)| shape).collect::<Vec<_>>())
}

fn with(name: &str, content: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::new();
    folder.photo("set/a.jpg", SIZE).write(&format!("set/{name}"), content);
    folder
}

#[test]
fn every_format_is_read_as_masks_and_as_boxes_however_its_text_is_saved() {
    for (name, clean) in samples() {
        let windows = format!("\u{feff}\r\n{}\r\n", clean.replace('\n', "\r\n\r\n"));
        let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for content in [clean.as_bytes(), windows.as_bytes(), &wide] {
            let folder = with(name, content);
            folder.write("set/classes.txt", "\u{feff}cow\r\n\r\ndog\r\n");
            assert_eq!(folder.counts("--images set --masks set --class cow"), [[60, 1140, 0]], "{clean}");
            assert_eq!(folder.counts("--images set --boxes set --class COW,dog"), [[0, 1115, 85]], "{clean}");
        }
        let folder = with(name, &clean);
        folder.write("data.yaml", "path: set\nnames:\n  0: cow\n  1: dog\n");
        assert_eq!(folder.counts(&format!("--images set/a.jpg --masks set/{name} --class nonzero")), [[85, 1115, 0]]);
        folder.run("inspect --images set --masks set").fails_with(&["\"cow\", \"dog\"", "--class 'cow'"]);
        folder.run("inspect --images set --boxes set --class cat").fails_with(&["--class cat", "\"cow\", \"dog\""]);
        folder.grey("out/a.png", SIZE, |x, y| u8::from((4..14).contains(&x) && (3..9).contains(&y)));
        assert_eq!(folder.run("eval --predictions out --masks set --class cow --json").json()["iou"], 1.0, "{clean}");
    }
}

#[test]
fn labelme_shapes_cover_earlier_ones_and_ignored_ones_are_void() {
    for (shape, area) in every_shape() {
        assert_eq!(
            with("a.json", labelme(std::slice::from_ref(&shape))).counts("--images set --masks set")[0][0],
            area,
            "{shape}"
        );
    }
    let square = |label: &str, low: u32, high: u32| shape(label, "rectangle", json!([[low, low], [high, high]]));
    let layers =
        [square("cow", 0, 9), square("dog", 8, 12), square("_background_", 1, 2), square("__ignore__", 20, 22)];
    assert_eq!(with("a.json", labelme(&layers)).counts("--images set --masks set --class cow"), [[92, 1099, 9]]);
    let mut parts = [square("cow", 0, 1), square("cow", 8, 9)];
    assert_eq!(with("a.json", labelme(&parts)).counts("--images set --boxes set")[0][2], 8);
    parts.iter_mut().for_each(|part| part["group_id"] = 1.into());
    assert_eq!(with("a.json", labelme(&parts)).counts("--images set --boxes set")[0][2], 100);
}

#[test]
fn coco_has_packed_runs_numbers_negatives_and_more_images_than_are_there() {
    let folder = with("all.json", packed_sample());
    assert_eq!(folder.counts("--images set --masks set/all.json --class 1"), [[25, 1175, 0]]);
    assert_eq!(folder.counts("--images set --boxes set/all.json"), [[0, 1170, 30]]);
    let mut file: Value = serde_json::from_str(&packed_sample()).unwrap();
    file["images"]
        .as_array_mut()
        .unwrap()
        .extend([json!({"id": "b", "file_name": "b.jpg"}), json!({"id": 9, "file_name": "far.jpg"})]);
    folder.write("set/all.json", file.to_string()).photo("set/b.jpg", SIZE);
    assert_eq!(folder.counts("--images set --masks set"), [[25, 1175, 0], [0, 1200, 0]]);
    folder
        .photo("set/c.jpg", SIZE)
        .run("train --images set --masks set --out model")
        .fails_with(&["c.jpg", "has no mask"]);
}

#[test]
fn a_later_coco_polygon_covers_an_earlier_one_only_in_labelme_s_export() {
    let square = |class, low: u32, high: u32| annotation(class, json!([[low, low, high, low, high, high, low, high]]));
    for (layers, area) in [
        ([square(1, 0, 10), square(2, 8, 30)], 96),
        ([square(2, 8, 30), square(1, 0, 10)], 100),
        ([square(1, 0, 10), square(2, 1, 30)], 100),
    ] {
        let cow = |file: String| with("all.json", file).counts("--images set --masks set --class cow")[0][0];
        let exported =
            coco(&layers).replace("\"categories\": [", r#""categories": [{"id": 0, "name": "_background_"},"#);
        assert_eq!([cow(coco(&layers)), cow(exported)], [100, area]);
    }
}

#[test]
fn yolo_has_images_without_files_names_that_are_numbers_and_poses() {
    let folder = with("a.txt", &samples()[4].1);
    folder.write("data.yaml", "names: {0: '1', 1: '2', 7: cat}").photo("set/empty.jpg", SIZE);
    folder.run("train --images set --masks set --class 1 --out m").fails_with(&["empty.jpg", "--negatives set"]);
    let flags = "--images set --masks set --negatives set --class";
    assert_eq!(folder.counts(&format!("{flags} name:1")), [[60, 1140, 0], [0, 1200, 0]]);
    folder
        .write("data.yaml", "kpt_shape: [1, 3]\nnames: {7: cat}")
        .write("set/a.txt", "7 0.225 0.2 0.25 0.2 0.2 0.2 2");
    assert_eq!(folder.counts(&format!("{flags} cat"))[0][0], 60);
}

#[test]
fn a_broken_object_matters_only_if_its_class_is_wanted() {
    let folder = with(
        "all.json",
        coco(&[
            annotation(1, json!([[0, 0, 9, 0, 9, 9, 0, 9]])),
            annotation(2, json!([[0.1, 0.1, 0.5, 0.1, 0.5, 0.5]])),
        ]),
    );
    assert_eq!(folder.counts("--images set --masks set --class cow")[0][0], 81);
    folder.run("inspect --images set --masks set --class dog").fails_with(&["annotation 2 is in shares"]);
}

#[test]
fn shapes_that_were_drawn_on_a_larger_copy_are_scaled() {
    let folder = with("a.json", &samples()[0].1);
    assert_eq!(folder.photo("set/a.jpg", [80, 60]).counts("--images set --masks set --class cow")[0][0], 240);
    assert_eq!(folder.counts("--images set --boxes set --class cow")[0][2], 240);
    folder
        .photo("set/a.jpg", [30, 40])
        .run("inspect --images set --masks set --class cow --json")
        .fails_with(&["40×30", "30×40"]);
}

#[test]
fn a_bad_annotation_names_its_file_and_place() {
    for (name, content, words) in [
        ("a.txt", "0 0.5 0.5 0.1 0.1\n0 12 9 5 5".to_owned(), "line 2 has the coordinate 12"),
        ("a.txt", "0 0,5 0,5 0,1 0,1".to_owned(), "\"0,5\""),
        ("a.txt", "0 0.5 0.5".to_owned(), "line 1 has 3 numbers"),
        ("a.json", labelme(&[shape("cow", "spline", json!([[1, 1]]))]), "shape 1 is a \"spline\""),
        ("a.json", labelme(&[shape("cow", "point", json!([[1e300, 1]]))]), "1e300"),
        ("a.json", samples()[0].1[..90].to_owned(), "not well-formed JSON"),
        ("a.json", "[]".to_owned(), "neither LabelMe nor COCO"),
        ("all.json", packed_sample().replace(PACKED, "Q2:d0"), "annotation 1 has run lengths that do not add up"),
        ("all.json", coco(&[annotation(1, json!([[1, 2, 3, 4, 5, 6, 7]]))]), "odd number"),
        ("all.json", packed_sample().replace("\"image_id\": 7", "\"image_id\": 8"), "not listed"),
        ("a.xml", "<a>".repeat(100_000), "nested"),
    ] {
        with(name, content).run("inspect --images set --masks set").fails_with(&[name, words]);
    }
}
