//! Trimaps, scribbles and boxes as files, and the factors of paths and counts on the command line.

use std::fs;
use std::path::Path;

use holseg::data::{Annotation, Examples, Rect, VOID};
use holseg::io::{Class, Coding, ExampleFiles, LabelFiles, npy};
use image::GrayImage;
use ndarray::{arr1, arr2};
use tempfile::TempDir;

use crate::support::{holseg, squares, write_set};

fn save(folder: &Path, name: &str, width: u32, values: &[u8]) {
    fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    GrayImage::from_raw(width, values.len() as u32 / width, values.to_vec()).unwrap().save(folder.join(name)).unwrap();
}

fn read_trimap(values: [u8; 4], class: &str, background: Option<u16>, unknown: Option<u16>) -> Result<Vec<u8>, String> {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), "image.png", 4, &[9; 4]);
    save(folder.path(), "trimap.png", 4, &values);
    let coding = Coding { class: class.parse().unwrap_or(Class::Auto), ..Coding::default() };
    let labels = LabelFiles {
        trimaps: Some(folder.path().join("trimap.png")),
        coding,
        background,
        unknown,
        ..LabelFiles::default()
    };
    let example = ExampleFiles::with_labels(&folder.path().join("image.png"), &labels).and_then(|files| files.load(0));
    example.map(|example| example.mask().labels().to_vec()).map_err(|error| error.to_string())
}

#[test]
fn trimaps_and_scribbles_are_read_in_their_tools_codings() {
    let expected = Ok(vec![0, VOID, VOID, 1]);
    assert_eq!(read_trimap([0, 1, 254, 255], "", None, None), expected);
    assert_eq!(read_trimap([0, 128, 128, 255], "255", None, None), expected);
    assert_eq!(read_trimap([2, 0, 0, 1], "1", Some(2), Some(0)), expected);
    assert_eq!(read_trimap([2, 3, 0, 1], "1", Some(2), None), expected);
    assert_eq!(read_trimap([7, 255, 255, 1], "1", None, Some(255)), expected);
    assert_eq!(read_trimap([128, 0, 0, 255], "", Some(128), Some(0)), expected);
    assert_eq!(read_trimap([2, 0, 0, 5], "nonzero", Some(2), Some(0)), expected);
}

#[test]
fn any_other_coding_is_refused_with_the_flags_that_name_it() {
    for (values, class, background, unknown) in [
        ([2, 0, 0, 1], "", None, None),
        ([2, 0, 0, 1], "1", None, None),
        ([2, 0, 0, 1], "", None, Some(0)),
        ([0, 255, 255, 1], "", None, None),
        ([0, 100, 100, 200], "", None, None),
        ([2, 0, 3, 1], "1", Some(2), Some(0)),
        ([2, 0, 0, 1], "1", Some(1), Some(0)),
        ([2, 0, 0, 1], "1", Some(9), Some(0)),
    ] {
        let message = read_trimap(values, class, background, unknown).unwrap_err();
        assert!(
            ["trimap.png", "class=", "background=", "unknown="].iter().all(|part| message.contains(part)),
            "{message}"
        );
    }
    assert!(read_trimap([2, 0, 0, 1], "7", Some(2), Some(0)).unwrap_err().contains("`class=7` occurs nowhere"));
}

#[test]
fn what_is_unpainted_on_a_clear_layer_is_unknown() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), "image.png", 3, &[9; 3]);
    let labels = LabelFiles { trimaps: Some(folder.path().join("layer.png")), ..LabelFiles::default() };
    for (pixels, expected) in [
        ([[255; 4], [0, 0, 0, 255], [9, 0, 0, 0]], [1, 0, VOID]),
        ([[255; 4], [255, 255, 255, 20], [0; 4]], [1, VOID, VOID]),
    ] {
        image::RgbaImage::from_raw(3, 1, pixels.concat()).unwrap().save(folder.path().join("layer.png")).unwrap();
        let example = ExampleFiles::with_labels(&folder.path().join("image.png"), &labels).unwrap().load(0).unwrap();
        assert_eq!(example.mask().labels(), expected);
    }
}

#[test]
fn masks_and_scribbles_may_have_different_foregrounds() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| Some(folder.path().join(name));
    for (name, values) in
        [("images/a", [9; 3]), ("images/b", [9; 3]), ("masks/a", [0, 1, 10]), ("trimaps/b", [0, 1, 2])]
    {
        save(folder.path(), &format!("{name}.png"), 3, &values);
    }
    let open = |class: Vec<u16>, foreground| {
        let coding = Coding { class: Class::Values(class), ..Coding::default() };
        let (masks, trimaps) = (path("masks"), path("trimaps"));
        let labels = LabelFiles {
            masks,
            trimaps,
            coding,
            foreground,
            background: Some(2),
            unknown: Some(0),
            ..LabelFiles::default()
        };
        ExampleFiles::with_labels(&folder.path().join("images"), &labels).and_then(|files| files.load_all())
    };
    let examples = open(vec![10], Some(1)).unwrap();
    assert_eq!([examples[0].mask().labels(), examples[1].mask().labels()], [[0, 0, 1], [VOID, 1, 0]]);
    assert!(open(vec![10, 1], None).unwrap_err().to_string().contains("`foreground`"));
}

#[test]
fn a_trimap_under_a_palette_of_greys_is_read_by_its_greys() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), "image.png", 3, &[9; 3]);
    let mut encoder = png::Encoder::new(fs::File::create(folder.path().join("trimap.png")).unwrap(), 3, 1);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette([255, 0, 128].map(|grey| [grey; 3]).concat());
    encoder.write_header().unwrap().write_image_data(&[0, 1, 2]).unwrap();
    let labels = LabelFiles { trimaps: Some(folder.path().join("trimap.png")), ..LabelFiles::default() };
    let example = ExampleFiles::with_labels(&folder.path().join("image.png"), &labels).unwrap().load(0).unwrap();
    assert_eq!(example.mask().labels(), [1, 0, VOID]);
}

fn voc(objects: &[(&str, [&str; 4])]) -> String {
    let object = |(name, [left, top, right, bottom]): &(&str, [&str; 4])| {
        let corners = format!("<xmin>{left}</xmin><ymin>{top}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax>");
        format!(
            "<object><part><name>head</name><bndbox/></part><name>{name}</name><bndbox>{corners}</bndbox></object>\n"
        )
    };
    format!(
        "<annotation>\n<size><width>32</width><height>32</height></size>\n{}</annotation>",
        objects.iter().map(object).collect::<String>()
    )
}

/// An image `a`, with this as its box file.
fn with_boxes(xml: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), "images/a.png", 32, &[9; 1024]);
    fs::write(folder.path().join("images/a.xml"), xml).unwrap();
    folder
}

#[test]
fn boxes_are_read_as_tools_write_them() {
    let clean =
        voc(&[("cow", ["1", "5", "32", "9"]), ("dog", ["3", "1", "3", "3"]), (" Cow\n", ["0", " 2.4 ", "10.6", "33"])]);
    let windows = format!("\u{feff}<?xml version=\"1.0\"?>\r\n{}\r\n", clean.replace('\n', "\r\n\r\n"));
    for xml in [&clean, &windows, &clean.replace("<width>32", "<width>0"), &clean.replace(">cow", "><![CDATA[cow]]>")] {
        let folder = with_boxes(xml);
        let images = folder.path().join("images");
        let labels = LabelFiles { boxes: Some(images.clone()), names: vec!["cow".into()], ..LabelFiles::default() };
        let example = ExampleFiles::with_labels(&images, &labels).unwrap().load(0).unwrap();
        assert_eq!(
            *example.annotation(),
            Annotation::Boxes(vec![Rect::spanning(0..32, 4..9), Rect::spanning(0..11, 1..32)])
        );
    }
}

#[test]
fn bad_boxes_name_the_file_and_the_cause() {
    let one = |edges| voc(&[("cow", edges)]);
    let good = one(["2", "2", "9", "9"]);
    for (xml, flags, parts) in [
        (one(["5", "2", "5", "9"]), "", &["a.xml", "line 3", "no area"][..]),
        (one(["9", "2", "5", "9"]), "", &["a.xml", "no area"]),
        (one(["40", "2", "50", "9"]), "", &["a.xml", "outside its 32×32 image"]),
        (one(["2", "2", "9", "1e30"]), "", &["a.xml", "outside"]),
        (one(["-20", "2", "9", "9"]), "", &["a.xml", "outside"]),
        (one(["0.3", "0.25", "0.7", "0.75"]), "", &["a.xml", "in pixels"]),
        (one(["2,5", "2", "9", "9"]), "", &["a.xml", "\"2,5\" for <xmin>"]),
        (one(["NaN", "2", "9", "9"]), "", &["a.xml", "<xmin>"]),
        (good.replace("<width>32", "<width>64"), "", &["a.xml", "64×32", "32×32"]),
        (good[..60].to_owned(), "", &["a.xml", "XML"]),
        ("<annotations/>".to_owned(), "", &["a.xml", "not VOC XML"]),
        (voc(&[]), "", &["images", "foreground"]),
        (good.clone(), " --class dog", &["images", "--class dog", "\"cow\""]),
        (good.clone(), " --class 10", &["images", "--class 10", "\"cow\""]),
        (voc(&[("cow", ["2", "2", "9", "9"]), ("dog", ["2", "2", "9", "9"])]), "", &["\"cow\", \"dog\"", "--class"]),
    ] {
        holseg(with_boxes(&xml).path(), &format!("train --images images --boxes images --out m{flags}"))
            .fails_with(parts);
    }
}

#[test]
fn one_run_takes_all_three_kinds_and_each_image_its_fullest_label() {
    let folder = tempfile::tempdir().unwrap();
    let (path, examples) = (folder.path(), squares(0..3));
    write_set(path, &examples);
    let scribbles: Vec<u8> =
        examples[1].mask().labels().iter().zip(0..).map(|(label, at)| (2 - label) * u8::from(at % 5 == 0)).collect();
    save(path, "trimaps/drawn1.png", 32, &scribbles);
    fs::create_dir(path.join("boxes")).unwrap();
    for name in ["drawn1", "drawn2"] {
        fs::remove_file(path.join(format!("masks/{name}.png"))).unwrap();
        fs::write(
            path.join(format!("boxes/{name}.xml")),
            voc(&[("cow", ["1", "1", "32", "32"]), ("dog", ["1", "1", "9", "9"])]),
        )
        .unwrap();
    }
    let train = "train --images images --masks masks --trimaps trimaps --background 2 --unknown 0 --out m --features raw --epochs 1";
    holseg(path, &format!("{train} --class 1")).fails_with(&["drawn2.png", "no label", "masks or trimaps"]);
    let report = holseg(path, &format!("{train} --boxes boxes --class 1,cow --json")).json();
    assert_eq!(report["losses"], serde_json::json!({"pascal": 1, "lbc": 1, "fullness": 1}));

    save(path, "empty.png", 32, &[[0; 512], [128; 512]].concat());
    holseg(path, "train --images images/drawn0.png --trimaps empty.png --out n")
        .fails_with(&["empty.png", "foreground"]);
    save(path, "small.png", 4, &[0, 128, 128, 255]);
    holseg(path, "train --images images/drawn0.png --trimaps small.png --out n").fails_with(&[
        "small.png",
        "32×32",
        "4×1",
    ]);
    assert_eq!(holseg(path, "train --images images --out n").status, Some(2));
}

#[test]
fn messages_of_paths_and_counts_go_from_file_to_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    npy::write(&path("d.npy"), arr2(&[[5f32, -1.0, 3.0], [9.0, -9.0, -9.0]]).view()).unwrap();
    npy::write(&path("h.npy"), arr1(&[0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0]).view()).unwrap();
    npy::write(&path("short.npy"), arr1(&[0f32, 1.0]).view()).unwrap();
    npy::write(&path("nan.npy"), arr1(&[0.0, f32::NAN]).view()).unwrap();
    npy::write(&path("one.npy"), arr1(&[0f32]).view()).unwrap();
    npy::write(&path("inf.npy"), arr1(&[f32::NEG_INFINITY, f32::INFINITY]).view()).unwrap();
    let run = |arguments: &str| holseg(folder.path(), &format!("messages {arguments} --out m.npy --json"));
    for (factor, expected) in [
        ("lbc --alpha 1", [[0.0, -1.0, 1.0], [0.0, 0.0, 1.0]]),
        ("convexity", [[2.0, 3.0, -1.0], [0.0, 0.0, -9.0]]),
        ("cardinality --potential h.npy --backend cpu", [[0.5; 3]; 2]),
        ("cardinality --potential h.npy --backend gpu", [[0.5; 3]; 2]),
    ] {
        assert_eq!(run(&format!("{factor} --incoming d.npy")).json()["pixels"], 6);
        assert!(
            (npy::read_floats(&path("m.npy")).unwrap() - arr2(&expected)).iter().all(|error| error.abs() < 1e-6),
            "{factor}"
        );
    }
    run("lbc --incoming d.npy --alpha -0.5").fails_with(&["d.npy", "alpha", "-0.5"]);
    run("lbc --incoming nan.npy --alpha 1").fails_with(&["nan.npy", "message 1 is NaN"]);
    run("convexity --incoming nan.npy").fails_with(&["nan.npy", "NaN"]);
    run("convexity --incoming inf.npy").fails_with(&["inf.npy", "finite value"]);
    run("cardinality --incoming d.npy --potential short.npy").fails_with(&["short.npy", "2 values", "7 counts"]);
    run("cardinality --incoming one.npy --potential nan.npy").fails_with(&["nan.npy", "NaN"]);

    let report = holseg(folder.path(), "bench messages --factor lbc --pixels 1000 --json").json();
    assert!(report["rows"][0]["pixels"] == 1000 && report["rows"][0]["max_error"].as_f64().unwrap() < 1e-6, "{report}");
}
