//! Files as CVAT, Label Studio, Ultralytics, nnU-Net and others lay them out.

use ndarray::{Array3, Axis};
use ndarray_npy::write_npy;
use serde_json::json;

use crate::annotations::SIZE;
use crate::support::Folder;

fn with_image() -> Folder {
    let folder = Folder::new();
    folder.photo("images/a.png", SIZE);
    folder
}

fn foreground(folder: &Folder, name: &str, text: impl ToString) -> u64 {
    folder.write(name, text.to_string()).counts(&format!("--images images --masks {name}"))[0][0]
}

pub fn cvat(shapes: &str) -> String {
    format!(
        r#"<annotations><version>1.1</version><image name="a.png" width="40" height="30">{shapes}</image></annotations>"#
    )
}

#[test]
fn cvat_s_shapes_are_filled_in_the_order_of_their_layers() {
    let folder = with_image();
    for (shapes, area) in [
        (r#"<polygon label="cow" points="4,3;14,3;14,9;4,9"/><tag label="day"/>"#, 60),
        (r#"<box label="cow" xtl="0" ytl="0" xbr="20" ybr="4" rotation="90"/>"#, 48),
        (r#"<ellipse label="cow" cx="20" cy="15" rx="10" ry="5"/>"#, 160),
        (r#"<mask label="cow" rle="1, 3, 1, 1" left="2" top="2" width="3" height="2"/>"#, 4),
        (
            r#"<box label="background" xtl="0" ytl="0" xbr="2" ybr="2" z_order="1"/><box label="cow" xtl="0" ytl="0" xbr="4" ybr="4"/>"#,
            12,
        ),
    ] {
        assert_eq!(foreground(&folder, "all.xml", cvat(shapes)), area, "{shapes}");
    }
    folder.write("all.xml", cvat(r#"<polyline label="cow" points="1,1;9,9"/>"#));
    folder.run("inspect --images images --masks all.xml --json").fails_with(&["<polyline>"]);
}

#[test]
fn coco_may_turn_its_boxes_quote_its_numbers_and_list_a_file_twice() {
    let folder = with_image();
    let image = |id: u32, width: u32| json!({"id": id, "file_name": "a.png", "width": width.to_string(), "height": 30});
    let turned = json!({"image_id": 1, "category_id": 1, "segmentation": [], "bbox": [0, 0, "20.0", "4"], "attributes": {"rotation": 90}});
    let polygon = json!({"image_id": 2, "category_id": 1, "segmentation": [["20", 20, 25, 20, 25, 25, 20, 25]]});
    let file = |width| json!({"images": [image(1, 40), image(2, width)], "annotations": [turned, polygon]});
    assert_eq!(foreground(&folder, "all.json", file(40)), 48 + 25);
    folder
        .write("all.json", file(80).to_string())
        .run("inspect --images images --masks all.json --json")
        .fails_with(&["ids 1 and 2"]);
}

#[test]
fn a_thin_yolo_polygon_keeps_its_outline_and_a_pose_is_no_polygon() {
    let folder = with_image();
    for (bottom, area) in [("0.333333", 21), ("0.366666", 42), ("0.4", 63)] {
        assert_eq!(
            foreground(&folder, "a.txt", format!("0 0.25 0.333333 0.25 {bottom} 0.75 {bottom} 0.75 0.333333")),
            area
        );
    }
    for visible in [1, 2] {
        let pose = format!("0 0.5 0.5 0.25 0.2 0.45 0.45 {visible} 0.55 0.55 {visible} 0 0 0 0.5 0.5 {visible}");
        assert_eq!(foreground(&folder, "a.txt", pose), 60);
    }
    for points in ["0.4 0.5 0.9 0.6 0.55 0.8 0.45 0.45 0.7 0.5 0.5 0.9", "0.45 0.45 0.55 0.55 0.45 0.55"] {
        folder.write("a.txt", format!("0 0.5 0.5 0.25 0.2 {points}"));
        folder.run("inspect --images images --masks a.txt --json").fails_with(&["poses", "kpt_shape"]);
    }
    assert_eq!(
        folder.write("data.yaml", "names: [cow]\nkpt_shape: [3, 2]").counts("--images images --masks a.txt")[0][0],
        60
    );
}

#[test]
fn label_studio_s_prefix_is_passed_over_and_a_suffix_chooses_among_labels() {
    let folder = Folder::new();
    folder.photo("images/part 1.png", SIZE).write("labels/7c01e5a1-part_1.txt", "0 0.225 0.2 0.25 0.2");
    assert_eq!(folder.counts("--images images --masks labels")[0][0], 60);
    for name in ["town_01", "town_02"] {
        folder.photo(&format!("left/{name}_leftImg8bit.png"), SIZE).grey(
            &format!("out/{name}_leftImg8bit.png"),
            SIZE,
            |x, _| u8::from(x < 2),
        );
        for (kind, width) in [("color", 1), ("labelIds", 2)] {
            folder.grey(&format!("fine/{name}_gtFine_{kind}.png"), SIZE, |x, _| u8::from(x < width));
        }
    }
    folder.run("train --images left --masks fine --out model").fails_with(&["`--suffix=_labelIds`"]);
    assert_eq!(folder.counts("--images left --masks fine --suffix=_labelIds"), [[60, 1140, 0]; 2]);
    assert_eq!(folder.run("eval --predictions out --masks fine --suffix _labelIds.png --json").json()["iou"], 1.0);
}

#[test]
fn a_file_for_each_channel_is_one_image_but_frames_stay_frames() {
    let folder = Folder::new();
    for case in 0..2 {
        folder.photo(&format!("images/case_{case}_0000.png"), [16; 2]);
        for name in [format!("images/case_{case}_0001.png"), format!("masks/case_{case}.png")] {
            folder.grey(&name, [16; 2], |x, y| 200 * u8::from(x + case < y));
        }
    }
    folder.run("train --images images --masks masks --features raw --epochs 1 --out model --json").json();
    assert_eq!(folder.run("predict --model model --out out images --json").json()["images"], 2);
    assert_eq!(folder.run("eval --predictions out --masks masks --json").json()["iou"], 1.0);
    for frame in 0..2 {
        folder.photo(&format!("film/a_000{frame}.png"), [16; 2]).grey(
            &format!("drawn/a_000{frame}.png"),
            [16; 2],
            |x, _| u8::from(x < 4),
        );
    }
    assert_eq!(folder.counts("--images film --masks drawn").len(), 2);
}

#[test]
fn an_array_may_have_its_channels_first() {
    let (folder, pixels) =
        (Folder::new(), Array3::from_shape_fn((12, 16, 3), |(y, x, band)| (100 * y + 3 * x + band) as f32));
    write_npy(folder.at("a.npy"), &pixels.view().permuted_axes([2, 0, 1]).as_standard_layout()).unwrap();
    write_npy(folder.at("mask.npy"), &pixels.index_axis(Axis(2), 0).mapv(|value| value < 100.0).insert_axis(Axis(0)))
        .unwrap();
    assert_eq!(holseg::data::Image::open(&folder.at("a.npy")).unwrap().pixels(), pixels);
    assert_eq!(folder.counts("--images a.npy --masks mask.npy"), [[16, 176, 0]]);
}

#[test]
fn strokes_of_two_greys_are_no_trimap_and_an_animation_is_no_image() {
    let folder = with_image();
    folder.grey("strokes/a.png", SIZE, |x, y| {
        [(5, 255), (20, 128)].iter().find(|row| row.0 == y && x > 9).map_or(0, |row| row.1)
    });
    let inspect = "--images images --trimaps strokes";
    folder.run(&format!("inspect --json {inspect}")).fails_with(&["`--background 128 --unknown 0`"]);
    assert_eq!(folder.counts(&format!("{inspect} --background 128 --unknown 0")), [[30, 30, 1140]]);
    for (ground, rows, advice) in
        [(0, [70, 255, 180, 30, 128], "`--background 128`"), (255, [255, 0, 255, 255, 128], "on white")]
    {
        folder.grey("strokes/a.png", SIZE, |x, y| match (y, x) {
            (4..=6, 10..) => rows[y as usize - 4],
            (19..=22, 10..) => rows[3 + usize::from(y > 19)],
            _ => ground,
        });
        folder.run(&format!("inspect --json {inspect}")).fails_with(&[advice]);
    }

    let frames = [0, 99].map(|level| image::Frame::new(image::RgbaImage::from_pixel(2, 2, [level, 0, 0, 255].into())));
    image::codecs::gif::GifEncoder::new(std::fs::File::create(folder.at("a.gif")).unwrap())
        .encode_frames(frames)
        .unwrap();
    let mut encoder = png::Encoder::new(std::fs::File::create(folder.at("a.png")).unwrap(), 1, 1);
    encoder.set_animated(2, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    [[0], [99]].iter().for_each(|frame| writer.write_image_data(frame).unwrap());
    writer.finish().unwrap();
    for name in ["a.gif", "a.png"] {
        assert!(holseg::data::Image::open(&folder.at(name)).unwrap_err().to_string().contains("animation"));
    }
}

/// The areas are those of pycocotools, and of OpenCV as Ultralytics calls it.
#[test]
fn polygons_have_the_pixels_that_their_own_tools_give_them() {
    let folder = with_image();
    for (corners, area) in [
        (json!([3.5, 2.5, 30.5, 9.5, 12.5, 25.5]), 276),
        (json!([2.2, 3.1, 33.7, 21.4, 34.7, 21.9, 3.2, 3.6]), 2),
        (json!([-4, 5, 45, -3, 20.3, 38]), 812),
    ] {
        let annotation = json!({"image_id": 1, "category_id": 1, "segmentation": [corners]});
        let file = json!({"images": [{"id": 1, "file_name": "a.png"}], "annotations": [annotation]});
        assert_eq!(foreground(&folder, "all.json", file), area);
    }
    assert_eq!(foreground(&folder, "a.txt", "0 0.1 0.1 0.5 0.37 0.25 0.9"), 203);
}
