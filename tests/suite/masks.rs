//! Reading masks and images as people save them.

use std::fs::File;
use std::path::Path;

use holseg::data::{Image, VOID};
use holseg::io::Coding;
use png::{BitDepth, ColorType};

const CLASSES: Option<&[u8]> = Some(&[200; 768]);

/// One row of a PNG, as its raw bytes.
struct Row<'a>(u32, ColorType, BitDepth, Option<&'a [u8]>, &'a [u8]);

impl Row<'_> {
    fn write(&self, path: &Path) {
        let mut encoder = png::Encoder::new(File::create(path).unwrap(), self.0, 1);
        encoder.set_color(self.1);
        encoder.set_depth(self.2);
        self.3.into_iter().for_each(|palette| encoder.set_palette(palette));
        encoder.write_header().unwrap().write_image_data(self.4).unwrap();
    }
}

fn grey(values: &[u8]) -> Row<'_> {
    Row(values.len() as u32, ColorType::Grayscale, BitDepth::Eight, None, values)
}

fn indexed(values: &[u8]) -> Row<'_> {
    Row(values.len() as u32, ColorType::Indexed, BitDepth::Eight, CLASSES, values)
}

/// The labels of a set of files, end to end.
fn read(rows: &[Row<'_>], class: Option<&str>, void: Option<&str>) -> Result<Vec<u8>, String> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = (0..rows.len()).map(|index| folder.path().join(format!("{index}.png"))).collect();
    rows.iter().zip(&paths).for_each(|(row, path)| row.write(path));
    let coding = Coding {
        class: class.map(|text| text.parse().unwrap()).unwrap_or_default(),
        void: void.map(|text| text.parse().unwrap()).unwrap_or_default(),
    };
    let legend = coding
        .legend(&paths.iter().map(|path| path.as_path()).collect::<Vec<_>>())
        .map_err(|error| error.to_string())?;
    Ok(paths.iter().flat_map(|path| legend.read(path).unwrap().labels().to_vec()).collect())
}

#[test]
fn every_binary_encoding_gives_the_same_labels() {
    let rows = [
        grey(&[0, 1, 1]),
        grey(&[0, 255, 255]),
        indexed(&[0, 1, 1]),
        indexed(&[0, 255, 255]),
        Row(3, ColorType::Grayscale, BitDepth::One, None, &[0b0110_0000]),
        Row(3, ColorType::Indexed, BitDepth::Two, Some(&[9; 12]), &[0b0010_1000]),
        Row(3, ColorType::Grayscale, BitDepth::Sixteen, None, &[0, 0, 0, 1, 0, 1]),
        Row(3, ColorType::Rgb, BitDepth::Eight, None, &[0, 0, 0, 255, 255, 255, 255, 255, 255]),
        Row(3, ColorType::Rgba, BitDepth::Eight, None, &[0, 0, 0, 255, 1, 1, 1, 255, 1, 1, 1, 255]),
        Row(3, ColorType::Rgba, BitDepth::Eight, None, &[0, 0, 0, 0, 255, 0, 0, 255, 255, 0, 0, 255]),
        Row(3, ColorType::Indexed, BitDepth::Eight, Some(&[255, 255, 255, 0, 0, 0]), &[1, 0, 0]),
        Row(3, ColorType::Indexed, BitDepth::One, Some(&[0, 0, 0, 255, 255, 255]), &[0b0110_0000]),
        Row(3, ColorType::GrayscaleAlpha, BitDepth::Eight, None, &[0, 0, 255, 0, 255, 0]),
        Row(3, ColorType::GrayscaleAlpha, BitDepth::Eight, None, &[0, 0, 0, 255, 0, 255]),
    ];
    for (index, row) in rows.into_iter().enumerate() {
        assert_eq!(read(&[row], None, None), Ok(vec![0, 1, 1]), "encoding {index}");
    }
}

#[test]
fn one_bit_files_go_with_either_kind_of_binary_set() {
    for on in [1, 255] {
        let bit = Row(2, ColorType::Grayscale, BitDepth::One, None, &[0b0100_0000]);
        assert_eq!(read(&[bit, grey(&[on, 0])], None, None), Ok(vec![0, 1, 1, 0]));
    }
}

#[test]
fn class_and_void_choose_values_and_never_rescale_them() {
    let classes = || [indexed(&[0, 7, 12, 255])];
    assert_eq!(read(&classes(), Some("7"), None), Ok(vec![0, 1, 0, VOID]));
    assert_eq!(read(&classes(), Some("7,12"), None), Ok(vec![0, 1, 1, VOID]));
    assert_eq!(read(&classes(), Some("nonzero"), Some("none")), Ok(vec![0, 1, 1, 1]));
    assert_eq!(read(&classes(), Some("0"), Some("12")), Ok(vec![1, 0, VOID, 0]));
    assert_eq!(read(&[grey(&[0, 1, 255])], None, Some("255")), Ok(vec![0, 1, VOID]));
    assert_eq!(read(&[Row(2, ColorType::Grayscale, BitDepth::Four, None, &[0x23])], Some("3"), None), Ok(vec![0, 1]));
    assert_eq!(
        read(&[Row(2, ColorType::Grayscale, BitDepth::Sixteen, None, &[1, 44, 0, 44])], Some("300"), None),
        Ok(vec![1, 0])
    );
}

#[test]
fn the_coding_is_decided_for_the_whole_set() {
    assert_eq!(read(&[indexed(&[0, 255]), indexed(&[1, 0])], None, None), Ok(vec![0, VOID, 1, 0]));
    let message = read(&[grey(&[0, 1]), grey(&[0, 2])], None, None).unwrap_err();
    assert!(message.contains("1.png") && message.contains("0, 1, 2") && message.contains("`class="), "{message}");
}

#[test]
fn ambiguous_masks_are_refused() {
    assert!(read(&[grey(&[0, 1])], Some("3"), None).unwrap_err().contains("`class=3` occurs in no mask"));
    let colours = Row(2, ColorType::Rgb, BitDepth::Eight, None, &[9, 0, 0, 0, 9, 0]);
    assert!(read(&[colours], None, None).unwrap_err().contains("#000900, #090000; add `classes=all`"));
}

#[test]
fn images_keep_their_depth_and_follow_their_orientation() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("really-a-png.jpg");
    Row(2, ColorType::Grayscale, BitDepth::Sixteen, None, &[0, 1, 255, 255]).write(&path);
    assert_eq!(
        Image::open(&path).unwrap().pixels().iter().map(|value| (value * 65535.0).round()).collect::<Vec<_>>(),
        [1.0, 65535.0]
    );

    let mut info = png::Info::with_size(2, 1);
    // One TIFF field: orientation 8, a quarter turn to the left.
    info.exif_metadata = Some(b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x08\0\0\0\0\0\0\0".into());
    png::Encoder::with_info(File::create(&path).unwrap(), info)
        .unwrap()
        .write_header()
        .unwrap()
        .write_image_data(&[0, 255])
        .unwrap();
    assert_eq!(Image::open(&path).unwrap().pixels(), ndarray::array![[[1.0]], [[0.0]]]);
}

#[test]
fn a_stack_is_not_taken_for_its_first_page() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("stack.tif");
    let mut encoder = tiff::encoder::TiffEncoder::new(File::create(&path).unwrap()).unwrap();
    (0..2).for_each(|page| encoder.write_image::<tiff::encoder::colortype::Gray8>(1, 1, &[page]).unwrap());
    assert!(Image::open(&path).unwrap_err().to_string().contains("several pages"));
}

#[test]
fn a_keyed_out_colour_is_still_a_value() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("keyed.png");
    let mut encoder = png::Encoder::new(File::create(&path).unwrap(), 2, 1);
    encoder.set_trns(vec![0, 255]);
    encoder.write_header().unwrap().write_image_data(&[0, 255]).unwrap();
    assert_eq!(Coding::default().legend(&[&path]).unwrap().read(&path).unwrap().labels(), [0, 1]);
}

#[test]
fn a_jpeg_is_refused_when_it_is_cut_short() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("disc.jpg");
    image::GrayImage::from_fn(99, 99, |x, y| [if x * x + y * y < 5000 { 255 } else { 0 }].into()).save(&path).unwrap();
    let bytes = std::fs::read(&path).unwrap();
    std::fs::write(&path, [&bytes[..], b"\xff\xda a phone's trailer"].concat()).unwrap();
    assert_eq!(Image::open(&path).unwrap().width(), 99);
    std::fs::write(&path, &bytes[..bytes.len() - 100]).unwrap();
    assert!(Image::open(&path).unwrap_err().to_string().contains("cut short"));
}

#[test]
fn a_marker_of_missing_data_is_a_gap() {
    assert_eq!(Image::new(ndarray::array![[[0.5], [f32::MIN]]]).unwrap().gaps().unwrap().labels(), [0, 255]);
}

#[test]
fn a_colour_is_found_whatever_the_order_of_each_palette() {
    let (water, land) = ([0xe2, 0xa9, 0x29], [0x84, 0x29, 0xf6]);
    let (one, other, pixels) = ([water, land].concat(), [land, water].concat(), [land, water, [0; 3]].concat());
    let palettes =
        || [&one, &other].map(|palette| Row(3, ColorType::Indexed, BitDepth::Eight, Some(palette), &[0, 1, 1]));
    let rows: Vec<_> = palettes().into_iter().chain([Row(3, ColorType::Rgb, BitDepth::Eight, None, &pixels)]).collect();
    assert_eq!(read(&rows, Some("#e2a929"), None), Ok(vec![1, 0, 0, 0, 1, 1, 0, 1, 0]));
    assert_eq!(read(&rows, Some("#E2A929"), Some("#8429F6")), Ok(vec![1, VOID, VOID, VOID, 1, 1, VOID, 1, 0]));
    assert_eq!(read(&rows, Some("0"), None), Ok(vec![0, 0, 0, 0, 0, 0, 0, 0, 1]));
    assert!(read(&rows, Some("#123456"), None).unwrap_err().contains("occurs in no mask"));
    assert!(read(&rows, Some("1"), None).unwrap_err().contains("class='#8429F6'"));
    assert!(read(&palettes(), None, None).unwrap_err().contains("another order"));
    assert_eq!(read(&palettes(), Some("1"), None), Ok(vec![0, 1, 1, 0, 1, 1]));

    let classes: Vec<u8> = (0..=255).flat_map(|index| [index, 7, 7]).collect();
    let voc = Row(3, ColorType::Indexed, BitDepth::Eight, Some(&classes), &[0, 15, 255]);
    assert_eq!(read(&[voc], Some("#0F0707"), None), Ok(vec![0, 1, VOID]));
}

#[test]
fn one_colour_on_black_and_a_grey_ramp_are_binary() {
    assert_eq!(
        read(&[Row(2, ColorType::Rgb, BitDepth::Eight, None, &[0, 0, 0, 128, 0, 0])], None, None),
        Ok(vec![0, 1])
    );
    let ramp: Vec<u8> = (0..=255).flat_map(|grey| [grey; 3]).collect();
    let row = Row(3, ColorType::Indexed, BitDepth::Eight, Some(&ramp), &[0, 1, 255]);
    assert_eq!(read(&[row], Some("nonzero"), None), Ok(vec![0, 1, 1]));
}

#[test]
fn a_set_that_is_held_in_alpha_may_have_a_full_mask_or_a_photograph_under_it() {
    let layer = |pixels| Row(2, ColorType::GrayscaleAlpha, BitDepth::Eight, None, pixels);
    assert_eq!(
        read(&[layer(&[0, 0, 0, 255]), layer(&[0, 255, 0, 255]), layer(&[0; 4])], None, None),
        Ok(vec![0, 1, 1, 1, 0, 0])
    );
    let cut_out: Vec<u8> =
        (0..400u32).flat_map(|at| [at as u8, (at / 256) as u8, 9, if at < 100 { 0 } else { 255 }]).collect();
    let labels = read(&[Row(400, ColorType::Rgba, BitDepth::Eight, None, &cut_out)], None, None);
    assert_eq!(labels, Ok([vec![0; 100], vec![1; 300]].concat()));
}

#[test]
fn the_colours_of_layers_are_classes_of_the_whole_set() {
    let layer = |pixels| Row(3, ColorType::Rgba, BitDepth::Eight, None, pixels);
    let (clear, red, green) = ([0; 4], [255, 0, 0, 255], [0, 255, 0, 255]);
    let [reds, greens, both] =
        [[clear, red, red], [clear, green, clear], [clear, red, green]].map(|pixels| pixels.concat());
    assert_eq!(read(&[layer(&reds), layer(&both)], Some("#FF0000"), None), Ok(vec![0, 1, 1, 0, 1, 0]));
    assert_eq!(read(&[layer(&reds)], Some("#FF0000"), None), Ok(vec![0, 1, 1]));
    assert!(read(&[layer(&reds), layer(&greens)], None, None).unwrap_err().contains("#00FF00, #FF0000"));
}

#[test]
fn a_palette_is_not_read_by_index_where_that_would_invert_or_void_a_mask() {
    let inverted = || [Row(2, ColorType::Indexed, BitDepth::Eight, Some(&[255, 0, 0, 0, 0, 0]), &[1, 0])];
    assert!(read(&inverted(), None, None).unwrap_err().contains("class='#FF0000'"));
    assert_eq!(read(&inverted(), Some("#FF0000"), None), Ok(vec![0, 1]));
    let mixed = || [indexed(&[0, 1]), grey(&[0, 255])];
    assert!(read(&mixed(), None, None).unwrap_err().contains("class=nonzero, void=none"));
    assert_eq!(read(&mixed(), Some("nonzero"), Some("none")), Ok(vec![0, 1, 0, 1]));
}
