//! Pixels without data, in images and in masks, and bands that are only called alpha.

use holseg::data::{Example, Image, VOID};
use holseg::{Cpu, predict};
use ndarray::{Array2, Array3, s};
use ndarray_npy::write_npy;

use crate::support::{Folder, epochs, in_square, scene_model, scenes, squares, train};
use crate::tiff_files::Tiff;

fn is_gap(x: usize, y: usize) -> bool {
    x < 4 || (14..17).contains(&x) && (14..17).contains(&y)
}

fn with_gaps(example: &Example) -> Example {
    let mut pixels = example.image().pixels();
    pixels.indexed_iter_mut().filter(|((y, x, _), _)| is_gap(*x, *y)).for_each(|(_, value)| *value = f32::NAN);
    Example::new(example.name(), Image::new(pixels).unwrap(), example.mask().clone()).unwrap()
}

#[test]
fn gaps_are_void_in_training_background_in_the_output_and_harmless_to_their_neighbours() {
    let whole = squares(0..8);
    let examples: Vec<_> = whole.iter().map(with_gaps).collect();
    assert_eq!(examples[0].mask().count(VOID), 4 * 32 + 9);
    let model = train(&examples[..4], &epochs(1)).model;
    for (whole, example) in whole.iter().zip(&examples).skip(4) {
        let (found, expected) = (predict(&Cpu, &model, example.image()).unwrap(), whole.mask().labels());
        let wanted = |pixel: usize| if is_gap(pixel % 32, pixel / 32) { 0 } else { expected[pixel] };
        assert!((0..1024).filter(|&pixel| found.mask.labels()[pixel] != wanted(pixel)).count() <= 2);
        assert!(found.scores.slice(s![.., ..4]).iter().all(|&score| score < 0.0));
    }
    let nothing = Image::new(Array3::from_elem((9, 9, 1), f32::INFINITY)).unwrap();
    assert_eq!(predict(&Cpu, &model, &nothing).unwrap().mask.count(1), 0);
}

#[test]
fn a_wide_margin_without_data_changes_no_statistic() {
    let (plain, settings) = (squares(0..1), holseg::Settings { test: false, ..epochs(1) });
    let mut pixels = Array3::from_elem((32, 96, 1), f32::NAN);
    pixels.slice_mut(s![.., ..32, ..]).assign(&plain[0].image().pixels());
    let labels = Array2::from_shape_fn((32, 96), |(y, x)| u8::from(in_square(x, y, 0) || x > 60));
    let wide = Example::new("wide", Image::new(pixels).unwrap(), holseg::data::Mask::new(labels).unwrap()).unwrap();
    let means = [&plain[..], &[wide]].map(|set| {
        let bytes = train(set, &settings).model.to_bytes();
        let file = safetensors::SafeTensors::deserialize(&bytes).unwrap();
        ["input.mean", "input.scale"].map(|name| file.tensor(name).unwrap().data().to_vec())
    });
    assert_eq!(means[0], means[1]);
}

#[test]
fn nodata_nan_and_clear_pixels_are_the_same_gaps_to_every_command() {
    let folder = Folder::new();
    let level = |x: usize, y: usize| if x + y < 20 { 200 } else { 40 + x };
    let pixels = |missing: f32| {
        Array2::from_shape_fn((32, 32), |(y, x)| if is_gap(x, y) { missing } else { level(x, y) as f32 })
    };
    let floats = Tiff::new([32, 32]).tag(258, &[32]).tag(339, &[3]).text(42113, "-9999");
    folder.write("images/nodata.tif", floats.strip(bytemuck::cast_slice(pixels(-9999.0).as_slice().unwrap())).bytes());
    write_npy(folder.at("images/nan.npy"), &pixels(f32::NAN)).unwrap();
    let clear =
        |x: u32, y: u32| [level(x as usize, y as usize) as u8, if is_gap(x as usize, y as usize) { 0 } else { 255 }];
    image::GrayAlphaImage::from_fn(32, 32, |x, y| clear(x, y).into()).save(folder.at("images/clear.png")).unwrap();
    for name in ["nodata", "nan", "clear"] {
        folder.grey(&format!("masks/{name}.png"), [32; 2], |x, y| u8::from(x + y < 20));
    }
    assert_eq!(folder.counts("--images images --masks masks"), [[136, 751, 137]; 3]);
    folder.run("train --images images --masks masks --features raw --epochs 1 --out model --json").json();
    folder.run("predict --model model --out out --table areas.csv images --json").json();
    assert_eq!(folder.run("eval --predictions out --masks masks --json").json()["iou"], 1.0);
    assert!(std::fs::read_to_string(folder.at("areas.csv")).unwrap().contains(",136,0.153326,"));
}

#[test]
fn what_a_mask_marks_as_no_data_is_void_unless_it_is_all_its_background() {
    let folder = Folder::new();
    folder.photo("a.png", [4, 1]);
    for (values, nodata, flags, expected) in [
        ([0, 1, 1, 255], "255", "", [2, 1, 1]),
        ([0, 1, 2, 2], "0", " --class 1", [1, 2, 1]),
        ([0, 0, 0, 1], "0", "", [1, 3, 0]),
        ([0, 0, 0, 255], "255", " --class 255", [1, 3, 0]),
        ([0, 1, 1, 255], "255", " --class 1 --void none", [2, 2, 0]),
    ] {
        folder.write("mask.tif", Tiff::new([4, 1]).tag(258, &[8]).text(42113, nodata).strip(&values).bytes());
        assert_eq!(folder.counts(&format!("--images a.png --masks mask.tif{flags}")), [expected], "{values:?}{flags}");
    }
    for (values, expected) in [
        ([-1.0, 0.0, 1.0, 1.0], [2, 1, 1]),
        ([f32::NAN, 0.0, 0.0, 1.0], [1, 2, 1]),
        ([-1.0, -1.0, -1.0, 1.0], [1, 3, 0]),
    ] {
        write_npy(folder.at("mask.npy"), &ndarray::arr2(&[values])).unwrap();
        assert_eq!(folder.counts("--images a.png --masks mask.npy"), [expected], "{values:?}");
    }
}

#[test]
fn a_fourth_band_that_holds_data_is_kept() {
    let folder = Folder::new();
    let write = |name: &str, band: &dyn Fn(usize, usize) -> u8| {
        let pixels: Vec<u8> = (0..1024).flat_map(|at| [90, 90, (at % 7) as u8, band(at % 32, at / 32)]).collect();
        let tiff = Tiff::new([32, 32]).tag(258, &[8; 4]).tag(262, &[2]).tag(277, &[4]).tag(338, &[2]);
        folder.write(&format!("images/{name}.tif"), tiff.strip(&pixels).bytes());
        folder.grey(&format!("masks/{name}.png"), [32; 2], |x, y| u8::from(band(x as usize, y as usize) > 99));
    };
    write("a", &|x, y| if in_square(x, y, 0) { 200 } else { x as u8 });
    write("b", &|x, y| if in_square(x, y, 1) { 200 } else { y as u8 });
    // By itself, this band would pass for an alpha that was never set.
    write("blank", &|_, _| 0);
    assert_eq!(folder.run("inspect --images images --masks masks --json").json()["pairs"][2]["channels"], 4);
    folder.run("train --images images --masks masks --features raw --epochs 1 --out model --json").json();
    folder.run("predict --model model --out out images --json").json();
    assert_eq!(folder.run("eval --predictions out --masks masks --json").json()["iou"], 1.0);

    // A colour model takes the same band for what its file calls it.
    let scene = holseg::data::picture::render(scenes(32, 0..1)[0].image());
    let faded = image::RgbaImage::from_fn(32, 32, |x, y| {
        [scene[(x, y)][0], scene[(x, y)][1], scene[(x, y)][2], 1 + x as u8].into()
    });
    faded.save(folder.at("faded.png")).unwrap();
    scene.save(folder.at("plain.png")).unwrap();
    let [faded, plain] = ["faded.png", "plain.png"].map(|name| Image::open(&folder.at(name)).unwrap());
    assert_eq!(
        predict(&Cpu, scene_model(), &faded).unwrap().scores,
        predict(&Cpu, scene_model(), &plain).unwrap().scores
    );
}
