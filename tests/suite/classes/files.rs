//! Reading several classes from masks, scribbles and annotation files.

use std::fs::File;

use serde_json::json;

use crate::support::Folder;

const SIZE: [u32; 2] = [40, 30];
const MASKS: &str = "--images images --masks masks";

/// Four stripes, of 4, 8, 12 and 16 columns.
fn stripe(x: u32) -> usize {
    [4, 12, 24].iter().filter(|&&start| x >= start).count()
}

fn striped(values: [u8; 4]) -> Folder {
    let folder = Folder::new();
    folder.photo("images/a.png", SIZE).grey("masks/a.png", SIZE, |x, _| values[stripe(x)]);
    folder
}

/// A striped mask with a palette.
fn write_palette(folder: &Folder, name: &str, indices: [u8; 4], palette: &[[u8; 3]]) {
    let mut encoder = png::Encoder::new(File::create(folder.at(name)).unwrap(), SIZE[0], SIZE[1]);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette.concat());
    let pixels: Vec<u8> = (0..SIZE[0] * SIZE[1]).map(|pixel| indices[stripe(pixel % SIZE[0])]).collect();
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
}

/// Each class that `inspect` finds, as its name, its value in predictions, and its pixels or else its boxes.
#[track_caller]
fn found(folder: &Folder, arguments: &str) -> String {
    let report = folder.run(&format!("inspect --json {arguments}")).json();
    let amount = |class: &serde_json::Value| class["pixels"].as_u64().unwrap() + class["boxes"].as_u64().unwrap();
    let classes = report["classes"].as_array().unwrap().iter();
    classes
        .map(|class| format!("{}={}:{}", class["class"].as_str().unwrap(), class["value"], amount(class)))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn values_are_kept_joined_and_left_to_the_background() {
    let folder = striped([0, 3, 7, 255]);
    assert_eq!(found(&folder, &format!("{MASKS} --classes all")), "0=0:120 3=3:240 7=7:360");
    assert_eq!(found(&folder, &format!("{MASKS} --classes 7,0+3")), "7=7:360 0+3=0:360");
    assert_eq!(folder.counts(&format!("{MASKS} --classes 7")), [[360, 360, 480]]);
    assert_eq!(found(&folder, &format!("{MASKS} --classes all --void 0")), "3=1:240 7=2:360 255=3:480");
    assert_eq!(
        found(&striped([0, 85, 170, 255]), &format!("{MASKS} --classes all")),
        "0=1:120 85=2:240 170=3:360 255=4:480"
    );
}

#[test]
fn names_come_from_a_file_beside_or_above_the_masks() {
    let (folder, all) = (striped([0, 1, 2, 2]), &format!("{MASKS} --classes all"));
    for (text, expected) in [
        ("\u{feff}land\r\nmain road\r\n\r\nwater\r\n", "land=0:120 main road=1:240 water=2:840"),
        ("road\nwater", "0=0:120 road=1:240 water=2:840"),
        ("2 water\n1 road\n", "0=0:120 road=1:240 water=2:840"),
        ("road\n", "0=0:120 1=1:240 2=2:840"),
    ] {
        assert_eq!(found(folder.write("classes.txt", text), all), expected);
    }
    folder.write("classes.txt", "land\nroad\nwater\nsnow\n");
    assert_eq!(found(&folder, &format!("{MASKS} --classes Water,road")), "water=2:840 road=1:240");
    assert!(folder.run(&format!("inspect --json {all}")).stderr.contains("names \"snow\", which no label"));
    folder.run(&format!("inspect --json {MASKS} --classes road,snow")).fails_with(&[
        "snow",
        "occurs in no label",
        "water",
    ]);
}

#[test]
fn colours_are_classes_in_any_file_and_under_any_palette() {
    let (folder, colours) = (striped([0; 4]), [[0, 0, 0], [128, 0, 0], [0, 128, 0], [0, 0, 128]]);
    image::RgbImage::from_fn(SIZE[0], SIZE[1], |x, _| colours[stripe(x)].into())
        .save(folder.at("masks/a.png"))
        .unwrap();
    write_palette(
        folder.photo("images/b.png", SIZE),
        "masks/b.png",
        [3, 2, 1, 0],
        &[3, 2, 1, 0].map(|index| colours[index]),
    );
    let listed = &format!("{MASKS} --classes #800000,#000080+#008000");
    assert_eq!(found(&folder, listed), "#800000=1:480 #000080+#008000=2:1680");
    write_palette(&folder, "masks/a.png", [0, 1, 2, 3], &colours);
    assert_eq!(found(&folder, listed), "#800000=1:480 #000080+#008000=2:1680");
    folder.write("labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncat:128,0,0::\ndog:0,128,0::\n");
    assert_eq!(found(&folder, &format!("{MASKS} --classes dog,cat")), "dog=1:720 cat=2:480");
}

#[test]
fn every_annotation_format_gives_its_classes() {
    let folder = Folder::new();
    folder.photo("images/a.png", SIZE);
    let rectangle =
        |label: &str, points: [[u32; 2]; 2]| json!({"label": label, "shape_type": "rectangle", "points": points});
    let shapes = [rectangle("dog", [[0, 0], [19, 19]]), rectangle("cat", [[5, 5], [9, 9]])];
    folder.write("labelme/a.json", json!({"shapes": shapes, "imageWidth": 40, "imageHeight": 30}).to_string());
    let object = |class: u32, [x, y, side]: [u32; 3]| json!({"image_id": 1, "category_id": class, "segmentation": [[x, y, x + side, y, x + side, y + side, x, y + side]]});
    let coco = json!({
        "images": [{"id": 1, "file_name": "a.png", "width": 40, "height": 30}],
        "categories": [{"id": 17, "name": "cat"}, {"id": 18, "name": "dog"}],
        "annotations": [object(17, [5, 5, 5]), object(18, [0, 0, 20])],
    });
    folder.write("coco/all.json", coco.to_string());
    let cvat = r#"<annotations><image name="a.png" width="40" height="30"><box label="dog" xtl="0" ytl="0" xbr="20" ybr="20"/>
        <box label="cat" xtl="5" ytl="5" xbr="10" ybr="10"/></image></annotations>"#;
    folder.write("cvat/all.xml", cvat);
    let voc = |name: &str, first: u32, last: u32| {
        format!(
            "<object><name>{name}</name><bndbox><xmin>{first}</xmin><ymin>{first}</ymin><xmax>{last}</xmax><ymax>{last}</ymax></bndbox></object>"
        )
    };
    folder.write("voc/a.xml", format!("<annotation>{}{}</annotation>", voc("cat", 6, 10), voc("dog", 1, 20)));
    folder
        .write("yolo/a.txt", "0 0.1875 0.25 0.125 0.166667\n1 0.25 0.333333 0.5 0.666667\n")
        .write("yolo/classes.txt", "cat\ndog\n");
    for format in ["labelme", "coco", "cvat", "voc", "yolo"] {
        assert_eq!(
            found(&folder, &format!("--images images --masks {format} --classes all")),
            "cat=1:25 dog=2:375",
            "{format}"
        );
        assert_eq!(
            found(&folder, &format!("--images images --boxes {format} --classes dog,cat")),
            "dog=1:1 cat=2:1",
            "{format}"
        );
    }
    assert_eq!(found(&folder, "--images images --masks coco --classes 18"), "dog=1:400");
    folder.run("inspect --json --images images --masks coco").fails_with(&["add `--classes all`", "`--class 'cat'`"]);
}

#[test]
fn scribbles_lie_on_0_or_255_and_images_without_any_are_passed_over() {
    for (values, ground, expected) in
        [([1, 2, 3, 3], 0, "1=1:4 2=2:8 3=3:28"), ([0, 1, 2, 2], 255, "0=0:4 1=1:8 2=2:28")]
    {
        let folder = Folder::new();
        ["a", "b", "c"].iter().for_each(|name| _ = folder.photo(&format!("images/{name}.png"), SIZE));
        folder.grey("strokes/a.png", SIZE, |x, y| if y == 9 { values[stripe(x)] } else { ground });
        folder.grey("strokes/b.png", SIZE, |_, _| ground);
        let arguments = "--images images --trimaps strokes --classes all";
        assert_eq!(found(&folder, arguments), expected);
        assert!(folder.run(&format!("inspect --json {arguments}")).stderr.contains("2 images have no strokes"));
    }
}

#[test]
fn scribbles_that_count_from_1_join_masks_by_their_names() {
    let folder = striped([0, 1, 2, 2]);
    folder.photo("images/b.png", SIZE).grey(
        "strokes/b.png",
        SIZE,
        |x, y| if y == 9 { [1, 2, 3, 3][stripe(x)] } else { 0 },
    );
    folder.write("classes.txt", "land\nroad\nwater\n");
    assert_eq!(
        found(&folder, &format!("{MASKS} --trimaps strokes --classes all")),
        "land=0:124 road=1:248 water=2:868"
    );
}

#[test]
fn a_drawn_background_is_a_class_and_what_is_not_drawn_is_none() {
    let (folder, mixed) = (striped([0, 1, 2, 2]), &format!("{MASKS} --trimaps strokes --classes all"));
    folder.photo("images/b.png", SIZE).grey(
        "strokes/b.png",
        SIZE,
        |x, y| if y == 9 { [1, 2, 3, 3][stripe(x)] } else { 0 },
    );
    folder.run(&format!("inspect --json {mixed}")).fails_with(&["from 0 and the scribbles from 1"]);
    assert_eq!(
        found(folder.write("classes.txt", "background\ncell\nnucleus"), mixed),
        "background=0:124 cell=1:248 nucleus=2:868"
    );

    folder.grey("strokes/b.png", SIZE, |x, y| if y == 9 { [1, 2, 255, 255][stripe(x)] } else { 0 });
    folder
        .run("inspect --json --images images --trimaps strokes --classes all")
        .fails_with(&["--unknown 0", "--unknown 255"]);
    let on_white = |x: u32, y: u32| if y == 9 { [[200, 0, 0], [0, 0, 200]][stripe(x) / 2] } else { [255u8; 3] }.into();
    image::RgbImage::from_fn(SIZE[0], SIZE[1], on_white).save(folder.at("strokes/b.png")).unwrap();
    assert_eq!(found(&folder, "--images images --trimaps strokes --classes all"), "#0000C8=1:28 #C80000=2:12");

    folder.write("classes.txt", "building\nroad\nwater").write("boxes/b.txt", "1 0.5 0.5 0.2 0.2");
    assert_eq!(
        found(&folder, &format!("{MASKS} --boxes boxes --classes all")),
        "building=0:120 road=1:241 water=2:840"
    );
}

#[test]
fn predictions_of_other_programs_are_matched_with_annotation_files_by_name_or_number() {
    let folder = Folder::new();
    folder
        .write("set/labels/a.txt", "0 0.2 0.5 0.2 1\n2 0.8 0.5 0.4 1\n")
        .write("set/labels/classes.txt", "cat\ncow\ndog\n");
    let eval = || folder.run("eval --predictions other/found --masks set/labels --classes all --json");
    folder.grey("other/found/a.png", SIZE, |x, _| [0, 1, 0, 2][stripe(x)]);
    assert!(
        eval().json()["mean_class_iou"] == 1.0 && eval().stderr.contains("from 1 up are taken for \"cat\", \"dog\"")
    );
    folder.grey("other/found/a.png", SIZE, |x, _| [0, 1, 0, 3][stripe(x)]);
    eval().fails_with(&["holds 3", "classes.txt"]);
    folder.write("other/found/classes.txt", "cat\ncow\ndog\n");
    assert_eq!(eval().json()["mean_class_iou"], 1.0);
}

#[test]
fn what_cannot_be_classes_is_refused_with_the_cause() {
    let refusal = |folder: &Folder, flags: &str, parts: &[&str]| {
        folder.run(&format!("train {MASKS} --out model{flags}")).fails_with(parts)
    };
    let folder = striped([0, 1, 2, 3]);
    refusal(&folder, "", &["0, 1, 2, 3; add `--classes all`"]);
    refusal(&folder, " --classes 1,9", &["the class 9", "occurs in no label", "0, 1, 2, 3"]);
    refusal(&folder, " --classes 1,1+2", &["1 is in two classes"]);
    refusal(&striped([4; 4]), " --classes all", &["only 4"]);
    assert_eq!(folder.run(&format!("train {MASKS} --out model --classes all --class 1")).status, Some(2));

    let numbered = |side: u32| {
        move |x: u32, y: u32| {
            u16::from(!x.is_multiple_of(side) && !y.is_multiple_of(side))
                * (1 + y / side * SIZE[0].div_ceil(side) + x / side) as u16
        }
    };
    for side in [2, 10] {
        let ids = image::ImageBuffer::from_fn(SIZE[0], SIZE[1], |x, y| image::Luma([numbered(side)(x, y)]));
        ids.save(folder.at("masks/a.png")).unwrap();
        refusal(&folder, " --classes all", &["a.png", "instance ids", "--class nonzero"]);
    }
    assert_eq!(found(&folder, &format!("{MASKS} --classes 1-12")).split(' ').count(), 12);
    let other = Folder::new();
    for file in 0..4 {
        other
            .photo(&format!("images/{file}.png"), SIZE)
            .grey(&format!("masks/{file}.png"), SIZE, |x, _| 1 + 4 * file + stripe(x) as u8);
    }
    other.run(&format!("inspect --json {MASKS} --classes all")).fails_with(&["instance ids"]);
}
