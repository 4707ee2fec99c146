//! Images of every file type, depth and number of channels.

use std::fs::File;

use holseg::Settings;
use holseg::data::{Example, Image};
use holseg::io::list_images;
use image::{ImageBuffer, Luma};
use ndarray::{Array2, Array3, array};
use ndarray_npy::write_npy;
use tiff::encoder::{TiffEncoder, colortype};

use crate::support::{Folder, epochs, pooled, scene_model, scenes, train};
use crate::tiff_files::Tiff;

/// A TIFF of one strip, with some more tags of 16-bit values.
pub fn plain_tiff(size: [u32; 2], tags: &[(u16, &[u16])], data: &[u8]) -> Vec<u8> {
    tags.iter().fold(Tiff::new(size), |tiff, (tag, values)| tiff.tag(*tag, values)).strip(data).bytes()
}

pub fn stack(folder: &Folder, name: &str, pages: &[[u8; 4]]) {
    let mut encoder = TiffEncoder::new(File::create(folder.at(name)).unwrap()).unwrap();
    pages.iter().for_each(|page| encoder.write_image::<colortype::Gray8>(2, 2, page).unwrap());
}

#[test]
fn every_file_type_and_depth_gives_the_same_pixels() {
    let (folder, bytes) = (Folder::new(), array![[0u8, 51], [102, 255]]);
    let expected = bytes.mapv(|byte| f32::from(byte) / 255.0);
    let grey = image::DynamicImage::from(image::GrayImage::from_raw(2, 2, vec![0, 51, 102, 255]).unwrap());
    for extension in ["png", "tif", "bmp", "gif", "webp"] {
        grey.to_rgba8().save(folder.at(&format!("rgba.{extension}"))).unwrap();
    }
    for extension in ["png", "tif"] {
        grey.to_luma16().save(folder.at(&format!("deep.{extension}"))).unwrap();
        grey.to_rgba16().save(folder.at(&format!("deep rgba.{extension}"))).unwrap();
    }
    let mut encoder = TiffEncoder::new_big(File::create(folder.at("float.tif")).unwrap()).unwrap();
    encoder.write_image::<colortype::Gray32Float>(2, 2, expected.as_slice().unwrap()).unwrap();
    folder.write("inverted.tif", plain_tiff([2, 2], &[(258, &[8]), (262, &[0])], &[255, 204, 153, 0]));
    let inks = [0, 0, 0, 255, 0, 0, 0, 204, 153, 153, 153, 0, 0, 0, 0, 0];
    folder.write("inks.tif", plain_tiff([2, 2], &[(258, &[8; 4]), (262, &[5]), (277, &[4])], &inks));
    let palette = [255, 102, 51, 0].map(|grey| grey * 257).repeat(3);
    folder.write(
        "palette.tif",
        plain_tiff([2, 2], &[(258, &[2]), (262, &[3]), (320, &palette)], &[0b1110_0000, 0b0100_0000]),
    );
    write_npy(folder.at("bytes.npy"), &bytes).unwrap();
    write_npy(folder.at("columns.npy"), &array![[0.0f64, 0.4], [0.2, 1.0]].reversed_axes()).unwrap();
    let entries = list_images(&folder.at(".")).unwrap();
    assert_eq!(entries.len(), 15);
    for entry in entries {
        let pixels = entry.open().unwrap().pixels();
        assert!(matches!(pixels.dim(), (2, 2, 1 | 3)), "{entry}");
        assert!(
            pixels.indexed_iter().all(|((y, x, _), value)| (value - expected[(y, x)]).abs() < 1e-6),
            "{entry}: {pixels}"
        );
    }
}

#[test]
fn more_than_three_channels_are_kept_and_a_mismatch_names_both_counts() {
    let folder = Folder::new();
    folder.write(
        "infrared.tif",
        plain_tiff([1, 1], &[(258, &[8; 4]), (262, &[2]), (277, &[4]), (338, &[0])], &[0, 0, 0, 255]),
    );
    assert_eq!(Image::open(&folder.at("infrared.tif")).unwrap().pixels(), array![[[0.0, 0.0, 0.0, 1.0]]]);
    let bands = Array3::from_shape_fn((4, 6, 5), |(y, x, band)| (100 * y + 10 * x + band) as i16 - 7);
    write_npy(folder.at("images/bands.npy"), &bands).unwrap();
    assert_eq!(Image::open(&folder.at("images/bands.npy")).unwrap().pixels(), bands.mapv(f32::from));
    scene_model().save(&folder.at("model")).unwrap();
    folder.run("predict --model model --out out images").fails_with(&["bands.npy", "5 channels", "takes 3"]);
    folder.photo("images/grey.png", [6, 4]);
    ["bands", "grey"]
        .iter()
        .for_each(|name| _ = folder.grey(&format!("masks/{name}.png"), [6, 4], |x, _| u8::from(x > 2)));
    for command in ["inspect --json", "train --out new"] {
        folder.run(&format!("{command} --images images --masks masks")).fails_with(&[
            "grey.png",
            "1 channels",
            "bands.npy has 5",
        ]);
    }
}

#[test]
fn every_orientation_is_applied_as_viewers_do() {
    let (folder, stored) = (Folder::new(), [0, 40, 80, 120, 160, 200]);
    for code in 1..=8 {
        folder.write("a.tif", plain_tiff([3, 2], &[(258, &[8]), (262, &[1]), (274, &[code])], &stored));
        let mut shown = image::DynamicImage::from(image::GrayImage::from_raw(3, 2, stored.into()).unwrap());
        shown.apply_orientation(image::metadata::Orientation::from_exif(code as u8).unwrap());
        let image = Image::open(&folder.at("a.tif")).unwrap();
        assert_eq!(image.width(), shown.width() as usize);
        assert!(
            image.pixels().iter().zip(shown.as_bytes()).all(|(found, &byte)| *found == f32::from(byte) / 255.0),
            "{code}"
        );
    }

    let mut encoder = image::codecs::jpeg::JpegEncoder::new(File::create(folder.at("images/a.jpg")).unwrap());
    let turned = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    image::ImageEncoder::set_exif_metadata(&mut encoder, turned.into()).unwrap();
    image::GrayImage::new(24, 16).write_with_encoder(encoder).unwrap();
    folder.grey("masks/a.png", [16, 24], |_, y| u8::from(y < 3));
    assert_eq!(folder.counts("--images images --masks masks"), [[48, 336, 0]]);
    scene_model().save(&folder.at("model")).unwrap();
    folder.run("predict --model model --out out images --json").json();
    assert_eq!(image::image_dimensions(folder.at("out/a.png")).unwrap(), (16, 24));
}

#[test]
fn each_page_of_a_stack_is_an_image() {
    let folder = Folder::new();
    stack(&folder, "images/z.tif", &[[9; 4], [99; 4], [199; 4]]);
    stack(&folder, "masks/z_mask.tif", &[[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0]]);
    let expected = [[1, 3, 0], [2, 2, 0], [3, 1, 0]];
    assert_eq!(folder.counts("--images images --masks masks"), expected);
    assert_eq!(folder.counts("--images images/z.tif --masks masks/z_mask.tif"), expected);
    (1..=3)
        .for_each(|page| _ = folder.grey(&format!("pages/z_p{page}.png"), [2, 2], |x, y| u8::from(2 * y + x < page)));
    assert_eq!(folder.counts("--images images --masks pages"), expected);
    assert_eq!(folder.run("eval --predictions pages --masks masks --json").json()["iou"], 1.0);
    folder
        .grey("one/z.png", [2, 2], |x, _| x as u8)
        .run("train --images images --masks one --out new")
        .fails_with(&["z.tif", "page 1"]);

    scene_model().save(&folder.at("model")).unwrap();
    assert_eq!(folder.run("predict --model model --out out images --json").json()["images"], 3);
    assert!((1..=3).all(|page| folder.at(&format!("out/z_p{page}.png")).exists()));
    folder.run("predict --model model --out clash images pages").fails_with(&["z_p1.png", "for both"]);
    let mut encoder = TiffEncoder::new(File::create(folder.at("whole.tif")).unwrap()).unwrap();
    let mut first = encoder.new_image::<colortype::Gray8>(1, 1).unwrap();
    first.encoder().write_tag(tiff::tags::Tag::ImageDescription, "ImageJ=1.54\nimages=9\n").unwrap();
    first.write_data(&[0]).unwrap();
    folder.run("predict --model model --out out whole.tif").fails_with(&["whole.tif", "its first page only"]);
    let bytes = std::fs::read(folder.at("images/z.tif")).unwrap();
    let run = folder.write("cut.tif", &bytes[..bytes.len() - 40]).run("predict --model model --out cut cut.tif");
    assert!(
        run.status == Some(1) && run.stderr.contains("page 3") && folder.at("cut/cut_p2.png").exists(),
        "{}",
        run.stderr
    );
}

#[test]
fn a_sliver_of_16_bits_trains_as_well_as_8_and_a_blank_frame_stays_blank() {
    let folder = Folder::new();
    let twin = |example: &Example, offset: Option<u16>| {
        let pixels = example.image().pixels();
        let level = |x: u32, y: u32| (255.0 * pixels[(y as usize, x as usize, 0)].clamp(0.0, 1.0)) as u8;
        match offset {
            Some(offset) => ImageBuffer::from_fn(48, 48, |x, y| Luma([offset + u16::from(level(x, y))]))
                .save(folder.at("a.png"))
                .unwrap(),
            None => _ = folder.grey("a.png", [48; 2], level),
        }
        Example::new("twin", Image::open(&folder.at("a.png")).unwrap(), example.mask().clone()).unwrap()
    };
    let ious = [None, Some(0), Some(30_000)].map(|offset| {
        let examples: Vec<_> = scenes(48, 0..20).iter().map(|example| twin(example, offset)).collect();
        let models = [0, 1, 2].map(|seed| train(&examples[..8], &Settings { seed, ..epochs(1) }).model);
        let usual = examples[0].image().pixels().mean().unwrap();
        let flicker = if offset.is_some() { 1.0 / 65_535.0 } else { 1.0 / 255.0 };
        let blank = Array2::from_shape_fn((48, 48), |(y, x)| usual + flicker * f32::from(x > 20 && y > 20));
        let blank = Image::new(blank.insert_axis(ndarray::Axis(2))).unwrap();
        assert_eq!(holseg::predict(&holseg::Cpu, &models[0], &blank).unwrap().mask.count(1), 0, "{offset:?}");
        models.map(|model| pooled(&holseg::Cpu, &model, &examples[8..]).iou())
    });
    // Rounding can tip one of training's choices, so the means of the seeds are compared.
    let means = ious.map(|seeds| seeds.iter().sum::<f64>() / 3.0);
    assert!(ious[0].iter().any(|&iou| iou > 0.3) && means.iter().all(|&mean| mean > means[0] - 0.03), "{ious:?}");
}
