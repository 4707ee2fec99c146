//! The PNG files that commands write, and what those of prediction record about themselves.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use image::DynamicImage;

use super::{Seal, Writer};
use crate::data::{Classes, Mask, Rect, Runs, VOID, usual_colour};
use crate::{At, Result};

const SIGNATURE: &str = "holseg predict";
/// The keyword under which a result lists the runs of its pixels, each as 0 or 255 for a gap, and a length.
const GAPS: &str = "holseg gaps";
/// The keyword under which a mask has the classes of its model.
const CLASSES: &str = "holseg classes";

/// Writes an 8-bit PNG as a command's output, with some keywords and their texts. With a palette, grey is an index.
fn save_png(
    writer: Writer,
    picture: &DynamicImage,
    palette: Option<&[[u8; 3]]>,
    texts: Vec<(&str, String)>,
    path: &Path,
) -> Result<()> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, picture.width(), picture.height());
    encoder.set_color(if picture.color().has_color() { png::ColorType::Rgb } else { png::ColorType::Grayscale });
    if let Some(palette) = palette {
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(palette.as_flattened());
    }
    encoder.set_compression(png::Compression::Fast);
    for (keyword, text) in texts {
        // Only the newer kind of text holds every letter of a class's name.
        let add = if keyword == CLASSES { png::Encoder::add_itxt_chunk } else { png::Encoder::add_text_chunk };
        add(&mut encoder, keyword.into(), text).at(path)?;
    }
    let mut png = encoder.write_header().at(path)?;
    png.write_image_data(picture.as_bytes()).and_then(|()| png.finish()).at(path)?;
    writer.write(path, Seal::Png, &[&bytes])
}

/// Writes an 8-bit PNG as a command's output.
pub fn save_sealed(writer: Writer, picture: &DynamicImage, path: &Path) -> Result<()> {
    save_png(writer, picture, None, Vec::new(), path)
}

fn texts_of_result(gaps: Option<&Mask>) -> Vec<(&'static str, String)> {
    let gaps = gaps.map(|gaps| (GAPS, serde_json::json!(gaps.runs()).to_string()));
    [("Software", SIGNATURE.into())].into_iter().chain(gaps).collect()
}

/// The same for a result of prediction, which says that it is one. It also records the gaps of its image, if that has
/// any, so that they are not scored.
pub fn save_result(writer: Writer, picture: &DynamicImage, gaps: Option<&Mask>, path: &Path) -> Result<()> {
    save_png(writer, picture, None, texts_of_result(gaps), path)
}

/// The same for a predicted mask. One foreground is written as 255 on 0, and named classes as their values in a palette.
pub fn save_mask(writer: Writer, mask: &Mask, classes: &Classes, gaps: Option<&Mask>, path: &Path) -> Result<()> {
    if !classes.is_named() {
        return save_result(writer, &mask.to_grey().into(), gaps, path);
    }
    let (mut values, mut palette): (_, Vec<_>) = ([VOID; 256], (0..256).map(usual_colour).collect());
    palette[usize::from(VOID)] = [255; 3];
    for (value, class) in values.iter_mut().zip(classes.named()) {
        *value = class.value;
        palette[usize::from(class.value)] = class.colour;
    }
    let indices = mask.labels().iter().map(|&label| values[usize::from(label)]).collect();
    let indices = image::GrayImage::from_raw(mask.width() as u32, mask.height() as u32, indices).expect("one a pixel");
    let mut texts = texts_of_result(gaps);
    texts.push((CLASSES, serde_json::json!(classes).to_string()));
    save_png(writer, &indices.into(), Some(&palette), texts, path)
}

/// The text of a PNG under a keyword.
fn text_of(path: &Path, keyword: &str) -> Option<String> {
    let png = png::Decoder::new(BufReader::new(File::open(path).ok()?)).read_info().ok()?;
    let plain = png.info().uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == keyword);
    let unicode = || png.info().utf8_text.iter().find(|chunk| chunk.keyword == keyword)?.get_text().ok();
    plain.map(|chunk| chunk.text.clone()).or_else(unicode)
}

/// Whether a file is from [`save_result`], even if it has been changed since.
pub(crate) fn is_result(path: &Path) -> bool {
    text_of(path, "Software").is_some_and(|text| text == SIGNATURE)
}

/// The gaps that [`save_result`] has recorded for a mask of some size.
pub(crate) fn recorded_gaps(path: &Path, frame: Rect) -> Option<Mask> {
    let runs: Runs = serde_json::from_str(&text_of(path, GAPS)?).ok()?;
    let fits = runs.iter().map(|run| u64::from(run.1)).sum::<u64>() == frame.area() as u64;
    fits.then(|| Mask::from_runs(frame.width, &runs))
}

/// The classes that [`save_mask`] has recorded.
pub(crate) fn recorded_classes(path: &Path) -> Option<Classes> {
    serde_json::from_str(&text_of(path, CLASSES)?).ok()
}
