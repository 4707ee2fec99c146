//! What is decided for a whole set of masks: soft edges, classes, sizes and file types.

use ndarray::Array2;
use ndarray_npy::write_npy;

use crate::image_files::plain_tiff;
use crate::support::Folder;

const SET: &str = "--images images --masks masks";
const SIZE: [u32; 2] = [64, 48];
const PIXELS: u64 = 64 * 48;

fn is_inside(x: u32, y: u32) -> bool {
    (13..43).contains(&x) && (11..31).contains(&y)
}

const BLOCK: [u64; 3] = [600, PIXELS - 600, 0];

fn with_mask(name: &str, value: impl Fn(u32, u32) -> u8) -> Folder {
    let folder = Folder::new();
    folder.photo("images/a.png", SIZE).grey(&format!("masks/{name}"), SIZE, value);
    folder
}

/// The block, fading from 255 to 0 across its outline in steps of `step`.
fn faded(x: u32, y: u32, step: i32) -> u8 {
    let depth = [x as i32 - 13, 42 - x as i32, y as i32 - 11, 30 - y as i32].into_iter().min().unwrap();
    (128 + step / 2 + step * depth).clamp(0, 255) as u8
}

#[test]
fn jpeg_and_soft_masks_are_thresholded_at_half_and_that_is_said_once() {
    let red = with_mask("a.jpg", |_, _| 0);
    let painted = image::RgbImage::from_fn(64, 48, |x, y| [if is_inside(x, y) { 255 } else { 0 }, 0, 0].into());
    painted
        .write_with_encoder(image::codecs::jpeg::JpegEncoder::new_with_quality(
            std::fs::File::create(red.at("masks/a.jpg")).unwrap(),
            95,
        ))
        .unwrap();
    let folders = [
        with_mask("a.jpg", |x, y| if is_inside(x, y) { 255 } else { 0 }),
        with_mask("a.jpg", |x, y| if is_inside(x, y) { 160 } else { 0 }),
        with_mask("a.png", |x, y| faded(x, y, 120)),
        with_mask("a.png", |x, y| faded(x, y, 24)),
        red,
    ];
    for (index, folder) in folders.iter().enumerate() {
        folder.photo("images/b.png", SIZE).grey("masks/b.png", SIZE, |_, _| 0);
        assert_eq!(folder.counts(SET), [BLOCK, [0, PIXELS, 0]], "{index}");
        assert_eq!(folder.counts(&format!("{SET} --class 0"))[0], [PIXELS - 600, 600, 0], "{index}");
    }
    let run = folders[0].run(&format!("train {SET} --out model --features raw --epochs 1 --backend cpu"));
    assert_eq!((run.status, run.stderr.matches("thresholded at half").count()), (Some(0), 1), "{}", run.stderr);
    assert_eq!(folders[2].counts(&format!("{SET} --class nonzero"))[0][0], 32 * 22);
}

#[test]
fn regions_and_instances_are_not_taken_for_soft_edges() {
    let regions = with_mask("a.png", |x, y| if is_inside(x, y) { 255 } else { 128 * u8::from(x >= 43) });
    regions.run(&format!("inspect {SET}")).fails_with(&["a.png", "0, 128, 255", "--class 128"]);
    assert_eq!(regions.counts(&format!("{SET} --class 128")), [[21 * 48, 43 * 48, 0]]);
    assert_eq!(regions.counts(&format!("{SET} --class 255 --void 128")), [[600, 43 * 48 - 600, 21 * 48]]);

    let line = with_mask("a.png", |x, y| if is_inside(x, y) { 255 } else { 128 * u8::from(x == 50) });
    line.run(&format!("inspect {SET}")).fails_with(&["0, 128, 255"]);
    for (side, count) in [(1, 192), (2, 4 * 192), (4, 16 * 192)] {
        let cells =
            with_mask("a.png", |x, y| if x % 4 < side && y % 4 < side { (64 + y / 4 * 16 + x / 4) as u8 } else { 0 });
        cells.run(&format!("inspect {SET}")).fails_with(&["64, 65, 66", "more", "--class nonzero"]);
        assert_eq!(cells.counts(&format!("{SET} --class nonzero"))[0][0], count);
    }
    let lossy = with_mask("a.jpg", |x, y| if is_inside(x, y) { 255 } else { 128 * u8::from(x >= 43) });
    lossy.run(&format!("inspect {SET}")).fails_with(&["a.jpg", "not black and white"]);
}

#[test]
fn thresholding_never_wipes_out_low_values() {
    let classes = with_mask("a.png", |x, y| if y < 9 { 255 } else { (x / 4) as u8 });
    classes.run(&format!("inspect {SET}")).fails_with(&["14, 15, 255", "--class"]);
    let mixed = with_mask("a.png", |x, y| faded(x, y, 14));
    mixed.photo("images/b.png", SIZE).grey("masks/b.png", SIZE, |x, y| is_inside(x, y).into());
    mixed.run(&format!("inspect {SET}")).fails_with(&["b.png", "end at 1"]);
}

#[test]
fn soft_edges_are_found_in_a_colour_and_under_a_palette() {
    let folder = with_mask("a.png", |_, _| 0);
    image::RgbImage::from_fn(64, 48, |x, y| [faded(x, y, 24), 0, 0].into()).save(folder.at("masks/a.png")).unwrap();
    assert_eq!([folder.counts(SET), folder.counts(&format!("{SET} --class #FF0000"))], [[BLOCK]; 2]);
    let mut png = png::Encoder::new(std::fs::File::create(folder.at("masks/a.png")).unwrap(), 64, 48);
    png.set_color(png::ColorType::Indexed);
    png.set_palette((0..=255).rev().flat_map(|grey| [grey; 3]).collect::<Vec<u8>>());
    let indices: Vec<u8> = (0..64 * 48).map(|at| 255 - faded(at % 64, at / 64, 24)).collect();
    png.write_header().unwrap().write_image_data(&indices).unwrap();
    assert_eq!(folder.counts(SET), [BLOCK]);
}

#[test]
fn swapped_folders_are_refused() {
    with_mask("a.png", |x, y| is_inside(x, y).into())
        .run("inspect --images masks --masks images")
        .fails_with(&["--class"]);
}

#[test]
fn every_file_type_gives_the_same_labels() {
    for name in ["a.bmp", "a.tif", "a.webp", "a.pgm"] {
        assert_eq!(with_mask(name, |x, y| if is_inside(x, y) { 255 } else { 0 }).counts(SET), [BLOCK], "{name}");
    }
    let (folder, inside) = (Folder::new(), Array2::from_shape_fn((48, 64), |(y, x)| is_inside(x as u32, y as u32)));
    write_npy(folder.at("masks/0.npy"), &inside).unwrap();
    write_npy(folder.at("masks/1.npy"), &inside.mapv(i64::from)).unwrap();
    write_npy(folder.at("masks/2.npy"), &inside.mapv(f32::from)).unwrap();
    let indices: Vec<u8> = inside.iter().map(|&on| on.into()).collect();
    let mut gif =
        gif::Encoder::new(std::fs::File::create(folder.at("masks/3.gif")).unwrap(), 64, 48, &[9, 0, 0, 0, 9, 0])
            .unwrap();
    gif.write_frame(&gif::Frame::from_indexed_pixels(64, 48, indices.clone(), None)).unwrap();
    drop(gif);
    let mut bmp = std::fs::File::create(folder.at("masks/4.bmp")).unwrap();
    let palette = [[9, 0, 0], [0, 9, 0]];
    image::codecs::bmp::BmpEncoder::new(&mut bmp)
        .encode_with_palette(&indices, 64, 48, image::ExtendedColorType::L8, Some(&palette))
        .unwrap();
    folder.write("masks/5.tif", plain_tiff(SIZE, &[(258, &[8]), (262, &[0])], &indices));
    (0..6).for_each(|index| _ = folder.photo(&format!("images/{index}.png"), SIZE));
    assert_eq!(folder.counts(SET), [BLOCK; 6]);
    write_npy(folder.at("masks/1.npy"), &inside.mapv(|on| -0.5 * f32::from(on))).unwrap();
    folder.run(&format!("inspect {SET}")).fails_with(&["1.npy", "the value -0.5"]);
}

#[test]
fn a_mask_of_the_same_proportions_is_resized_and_any_other_is_refused() {
    let folder = with_mask("a.png", |_, _| 0);
    for (size, columns) in [([32, 24], 8), ([128, 96], 32), ([16, 12], 4)] {
        folder.grey("masks/a.png", size, |x, _| u8::from(x < columns));
        assert_eq!(folder.counts(SET), [[16 * 48, 48 * 48, 0]]);
        assert!(folder.run(&format!("inspect {SET} --json")).stderr.contains("to its image's 64×48"));
    }
    for (size, words) in [([64, 47], "64×47"), ([32, 32], "32×32"), ([48, 64], "turned")] {
        folder.grey("masks/a.png", size, |x, _| u8::from(x < 9));
        folder.run(&format!("inspect {SET} --json")).fails_with(&["a.png", words, "64×48"]);
    }
}

#[test]
fn inspect_goes_on_past_problems_and_draws_what_it_can_read() {
    let folder = with_mask("a.png", |x, y| is_inside(x, y).into());
    folder.photo("images/lonely.png", SIZE).photo("images/b.png", SIZE).write("masks/b.png", "not an image");
    folder.write("images/c.png", "nor this").grey("masks/c.png", SIZE, |_, _| 0).grey(
        "masks/stray.png",
        SIZE,
        |_, _| 0,
    );
    let run = folder.run(&format!("inspect {SET} --json --sheet sheet.png"));
    let found: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((run.status, found["pairs"].as_array().unwrap().len()), (Some(1), 1));
    assert!(
        found["pairs"][0]["foreground"] == 600 && found["pairs"][0]["width"] == 64 && found["pairs"][0]["height"] == 48
    );
    assert_eq!(found["encodings"][0], "masks of grey values: foreground 1; background 0");
    let problems = found["problems"].as_array().unwrap();
    assert_eq!(problems.len(), 4);
    for (problem, name) in problems.iter().zip(["lonely.png", "stray.png", "b.png", "c.png"]) {
        assert!(problem.as_str().unwrap().contains(name), "{problem}");
    }
    let sheet = image::open(folder.at("sheet.png")).unwrap().into_rgb8();
    assert!(sheet[(100, 80)][0] > sheet[(100, 80)][1] && sheet[(9, 9)][0] == sheet[(9, 9)][1]);
    assert!(folder.run(&format!("inspect {SET} --sheet images/lonely.png")).stderr.contains("is an input"));
}
