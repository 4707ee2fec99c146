//! Decoding the samples of one page.

use super::directory::{Page, Tiff};
use super::tags::{
    BITS, COLOUR, COMPRESSION, EXTRA_SAMPLES, FILL_ORDER, IMAGE_DEPTH, INK_SET, PHOTOMETRIC, PREDICTOR, SAMPLE_FORMAT,
    STORAGE, STRIP_BYTES, STRIP_OFFSETS, TILE_BYTES, TILE_OFFSETS, YCBCR_COEFFICIENTS,
};
use crate::data::{Depth, Rect, check_shape};
use crate::io::images::{Decoded, Raster, Samples};

/// The values of `PhotometricInterpretation`.
pub const WHITE_IS_ZERO: u64 = 0;
pub const BLACK_IS_ZERO: u64 = 1;
pub const RGB: u64 = 2;
pub const PALETTE: u64 = 3;
const TRANSPARENCY_MASK: u64 = 4;
const INKS: u64 = 5;
const YCBCR: u64 = 6;
const LAB: u64 = 8;

/// The values of `Compression`.
const GROUP_4: u64 = 4;
const JPEG: u64 = 7;
const WEBP: u64 = 50001;
/// None, LZW, Deflate under both its numbers, PackBits, LERC and Zstandard.
const OTHER_CODECS: [u64; 7] = [1, 5, 8, 32946, 32773, 34887, 50000];

const CONVERT: &str = "convert it, as with `gdal_translate -co COMPRESS=DEFLATE IN.tif OUT.tif`";

/// A strip or a tile.
pub struct Block {
    /// A tile may reach beyond the image.
    pub rect: Rect,
    offset: u64,
    len: u64,
}

impl Block {
    /// GDAL leaves out a block that holds nothing but the value for missing data, or zeros.
    pub fn is_left_out(&self) -> bool {
        self.offset == 0 || self.len == 0
    }
}

/// The blocks of a page's first plane.
pub fn blocks(page: &Page) -> Decoded<Vec<Block>> {
    let (tags, [width, height]) = (page.tags(), page.size());
    let (size, offsets, lens) = match tags.tile_width().zip(tags.tile_height()) {
        Some((across, down)) => ([across as usize, down as usize], TILE_OFFSETS, TILE_BYTES),
        None => ([width, height.min(tags.rows_per_strip() as usize)], STRIP_OFFSETS, STRIP_BYTES),
    };
    check_shape(size[0], size[1], 1).map_err(|cause| format!("in its strips or tiles, {cause}"))?;
    let rects = Rect::whole(width, height).tiles_of(size).map(|rect| Rect { width: size[0], height: size[1], ..rect });
    let places = page.numbers(offsets).into_iter().zip(page.numbers(lens));
    let blocks: Vec<_> = rects.zip(places).map(|(rect, (offset, len))| Block { rect, offset, len }).collect();
    if blocks.len() < width.div_ceil(size[0]) * height.div_ceil(size[1]) {
        return Err("its tags list too few strips or tiles".into());
    }
    Ok(blocks)
}

/// Refuses, by its name, any tag whose value is not understood. Returns the type of the samples.
fn check_tags(page: &Page) -> Decoded<Depth> {
    let refuse = |tag: &str, value: String, advice: &str| {
        Err(format!("its {tag} is {value}, which is not read; {advice}").into())
    };
    let codec = page.number(COMPRESSION).unwrap_or(1);
    if !([GROUP_4, JPEG, WEBP].contains(&codec) || OTHER_CODECS.contains(&codec)) {
        let name = match codec {
            2 => " (CCITT modified Huffman)",
            3 => " (CCITT Group 3 fax)",
            6 => " (old-style JPEG)",
            33003..=33005 | 34712 => " (JPEG 2000)",
            34925 => " (LZMA)",
            50002 | 52546 => " (JPEG XL)",
            _ => "",
        };
        return refuse("Compression", format!("{codec}{name}"), CONVERT);
    }
    if let Some(other) = page.number(PHOTOMETRIC).filter(|&kind| kind > YCBCR && kind != LAB) {
        return refuse("PhotometricInterpretation", other.to_string(), "save it as grey or RGB");
    }
    let coefficients = page.tags().tag(YCBCR_COEFFICIENTS).and_then(|tag| tag.value.as_f64_vec()).unwrap_or_default();
    let is_unusual = coefficients.iter().zip([0.299, 0.587, 0.114]).any(|(own, usual)| (own - usual).abs() > 0.002);
    if is_unusual && page.number(PHOTOMETRIC) == Some(YCBCR) {
        return refuse("YCbCrCoefficients", format!("{coefficients:?}"), "save it as RGB");
    }
    if let Some(slices) = page.number(IMAGE_DEPTH).filter(|&slices| slices > 1) {
        return refuse("ImageDepth", slices.to_string(), "save it with a page for each slice");
    }
    if let Some(other) = page.number(PREDICTOR).filter(|&predictor| predictor > 3) {
        return refuse("Predictor", other.to_string(), CONVERT);
    }
    let (all_bits, formats) = (page.numbers(BITS), page.numbers(SAMPLE_FORMAT));
    let (bits, format) = (page.number(BITS).unwrap_or(1), page.number(SAMPLE_FORMAT).unwrap_or(1));
    let advice = "save it with 8 or 16 bits, or as float32";
    if !(1..=4).contains(&format) || formats.iter().any(|&other| other != format) {
        return refuse("SampleFormat", format!("{formats:?}"), advice);
    }
    match (format, bits) {
        _ if all_bits.iter().any(|&other| other != bits) => refuse("BitsPerSample", format!("{all_bits:?}"), advice),
        (1 | 4, 1..=16 | 32 | 64) => Ok(Depth::Unsigned(bits as u8)),
        (2, 8 | 16 | 32 | 64) => Ok(Depth::Signed(bits as u8)),
        (3, 16 | 32 | 64) => Ok(Depth::Float),
        _ => refuse("BitsPerSample", format!("{bits} under SampleFormat {format}"), advice),
    }
}

/// The decoder has no fax codes, in which scanners and image editors save black and white.
fn group_4(tiff: &Tiff, page: &Page, blocks: &[Block]) -> Decoded<Vec<u8>> {
    let [width, height] = page.size();
    let (is_reversed, mut samples) = (page.number(FILL_ORDER) == Some(2), vec![0; width * height]);
    for block in blocks.iter().filter(|block| !block.is_left_out()) {
        let bytes = tiff.bytes(block.offset, block.len)?.into_iter();
        let bytes = bytes.map(|byte| if is_reversed { byte.reverse_bits() } else { byte });
        let shown = block.rect.within(Rect::whole(width, height));
        let (columns, lines) = (u16::try_from(block.rect.width)?, u16::try_from(shown.height)?);
        let mut rows = shown.of_mut(&mut samples, width);
        let fill_row = |changes: &[u16]| {
            for (sample, colour) in rows.next().into_iter().flatten().zip(fax::decoder::pels(changes, columns)) {
                *sample = u8::from(colour == fax::Color::Black);
            }
        };
        fax::decoder::decode_g4(bytes, columns, Some(lines), fill_row).ok_or("its fax code is damaged")?;
    }
    Ok(samples)
}

fn typed(bytes: Vec<u8>, depth: Depth, bytes_each: usize) -> Samples {
    fn floats<T: bytemuck::Pod>(bytes: &[u8], convert: impl Fn(T) -> f32) -> Samples {
        Samples::Floats(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).map(convert).collect())
    }
    match (depth, bytes_each) {
        (Depth::Unsigned(_), 1) => Samples::Bytes(bytes),
        (Depth::Unsigned(_), 2) => Samples::Words(bytemuck::pod_collect_to_vec(&bytes)),
        (Depth::Unsigned(_), 4) => floats(&bytes, |value: u32| value as f32),
        (Depth::Unsigned(_), _) => floats(&bytes, |value: u64| value as f32),
        (Depth::Signed(_), 1) => floats::<i8>(&bytes, f32::from),
        (Depth::Signed(_), 2) => floats::<i16>(&bytes, f32::from),
        (Depth::Signed(_), 4) => floats(&bytes, |value: i32| value as f32),
        (Depth::Signed(_), _) => floats(&bytes, |value: i64| value as f32),
        (Depth::Float, 2) => floats(&bytes, |bits: u16| half::f16::from_bits(bits).to_f32()),
        (Depth::Float, 4) => floats(&bytes, |value: f32| value),
        (Depth::Float, _) => floats(&bytes, |value: f64| value as f32),
    }
}

/// The samples of a page as they are stored, or as RGB if they are in CMYK, YCbCr or Lab.
pub fn read(tiff: &Tiff, page: &Page) -> Decoded<Raster> {
    let ([width, height], stored) = (page.size(), usize::from(page.tags().samples_per_pixel()));
    check_shape(width, height, stored)?;
    let (depth, blocks, codec) = (check_tags(page)?, blocks(page)?, page.number(COMPRESSION));
    if codec == Some(GROUP_4) {
        let samples = Samples::Bytes(group_4(tiff, page, &blocks)?);
        return Ok(Raster { depth, ..Raster::new(width, height, stored, samples)? });
    }
    let photometric = page.number(PHOTOMETRIC).unwrap_or(BLACK_IS_ZERO);
    let is_cmyk = photometric == INKS && page.number(INK_SET) != Some(2);
    let is_converted = is_cmyk || [YCBCR, LAB].contains(&photometric);
    let mut tags = if is_converted { [&STORAGE[..], &COLOUR].concat() } else { STORAGE.to_vec() };
    // The decoder has no 16-bit floats, but hands over their bits if it takes them for integers.
    tags.retain(|&tag| !(tag == SAMPLE_FORMAT && depth == Depth::Float && page.number(BITS) == Some(16)));
    let (Page(file), _) = tiff.page(page.tags().offset(), &tags)?;
    let (layout, bytes) = if is_converted {
        (file.ifd(0)?.decoded_raster_layout()?, file.read_decoded_image_bytes(0)?)
    } else {
        (file.ifd(0)?.raster_layout()?, file.read_image_bytes(0)?)
    };
    let depth = if is_converted { Depth::Unsigned(layout.bits_per_sample as u8) } else { depth };
    let (channels, samples) = (layout.samples_per_pixel, typed(bytes, depth, layout.bytes_per_sample));

    let is_grey = [WHITE_IS_ZERO, BLACK_IS_ZERO, TRANSPARENCY_MASK].contains(&photometric);
    let has_alpha = match page.numbers(EXTRA_SAMPLES)[..] {
        [] => photometric == RGB && channels == 4,
        [1 | 2] => channels == if is_grey { 2 } else { 4 },
        [.., 0, 1 | 2] => true,
        _ => false,
    };
    let is_lossy_webp = |block: &Block| {
        let bytes = std::io::Cursor::new(tiff.bytes(block.offset, block.len).unwrap_or_default());
        image_webp::WebPDecoder::new(bytes).is_ok_and(|mut decoder| decoder.is_lossy())
    };
    let first = blocks.iter().find(|block| !block.is_left_out());
    let is_lossy = codec == Some(JPEG) || (codec == Some(WEBP) && first.is_some_and(is_lossy_webp));
    Ok(Raster { depth, has_alpha, is_lossy, ..Raster::new(width, height, channels, samples)? })
}
