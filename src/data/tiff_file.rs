//! TIFF files: stacks of pages, any number of channels, and any type of number.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use image::metadata::Orientation;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::{ByteOrder, Tag};

use super::files::Page;
use super::image_file::Purpose;
use super::raster::{Outcome, Raster, Samples, check_shape};

/// The most pages of a stack.
const MOST_PAGES: usize = 100_000;

/// The values of the photometric interpretation.
const INVERTED: u16 = 0;
const GREY: u16 = 1;
const RGB: u16 = 2;
const PALETTE: u16 = 3;
const CMYK: u16 = 5;

/// A file with a few bytes read as others. The decoder cannot go straight to a page, refuses palettes, and drops the
/// channels after red, green and blue. So it is shown a file that begins with the page, and calls that page grey.
struct Patched {
    file: BufReader<File>,
    position: u64,
    patches: Vec<(u64, u8)>,
}

impl Read for Patched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (start, count) = (self.position, self.file.read(buffer)?);
        self.position += count as u64;
        for (at, byte) in self.patches.iter().filter(|(at, _)| (start..self.position).contains(at)) {
            buffer[(at - start) as usize] = *byte;
        }
        Ok(count)
    }
}

impl Seek for Patched {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to).inspect(|&position| self.position = position)
    }
}

fn decoder(path: &Path, patches: &[(u64, u8)]) -> Outcome<Decoder<Patched>> {
    Ok(Decoder::new(Patched { file: BufReader::new(File::open(path)?), position: 0, patches: patches.to_vec() })?)
}

/// The pages of a file, without its thumbnails. If their chain breaks, the last is one that cannot be read.
pub(super) fn pages(path: &Path) -> Vec<Page> {
    let Ok(mut decoder) = decoder(path, &[]) else { return Vec::new() };
    let mut pages = Vec::new();
    for _ in 0..MOST_PAGES {
        let kind: Option<u32> = decoder.find_tag_unsigned(Tag::NewSubfileType).unwrap_or(None);
        // The bits of a smaller copy and of a transparency mask.
        if kind.unwrap_or(0) & 0b101 == 0 {
            pages.push(Page { number: pages.len() + 1, offset: decoder.ifd_pointer().map(|pointer| pointer.0) });
        }
        if !decoder.more_images() {
            return pages;
        }
        if decoder.next_image().is_err() {
            break;
        }
    }
    pages.push(Page { number: pages.len() + 1, offset: None });
    pages
}

/// How a file writes its numbers.
struct Layout {
    is_big_endian: bool,
    /// The bytes of an offset: 4, or 8 in a BigTIFF.
    word: usize,
}

impl Layout {
    fn of(file: &mut Decoder<Patched>) -> Outcome<Self> {
        file.goto_offset(2)?;
        let word = if file.read_short()? == 43 { 8 } else { 4 };
        Ok(Self { is_big_endian: file.byte_order() == ByteOrder::BigEndian, word })
    }

    /// The patches that make the page at an offset the first.
    fn beginning_at(&self, offset: u64) -> Vec<(u64, u8)> {
        (self.word as u64..).zip(self.bytes(offset, self.word)).collect()
    }

    fn bytes(&self, value: u64, len: usize) -> Vec<u8> {
        if self.is_big_endian { value.to_be_bytes()[8 - len..].to_vec() } else { value.to_le_bytes()[..len].to_vec() }
    }

    /// The patch that changes the photometric interpretation of the page at an offset to grey.
    fn grey(&self, file: &mut Patched, offset: u64, was: u16) -> Outcome<(u64, u8)> {
        let parts = [(Tag::PhotometricInterpretation.to_u16(), 2), (3, 2), (1, self.word), (was, 2)];
        let entry = parts.map(|(value, len)| self.bytes(value.into(), len)).concat();
        let mut directory = Vec::new();
        file.seek(SeekFrom::Start(offset))?;
        file.take(1 << 12).read_to_end(&mut directory)?;
        let start = directory.windows(entry.len()).position(|found| found == entry).ok_or("its colours are unknown")?;
        Ok((offset + (start + entry.len() - if self.is_big_endian { 1 } else { 2 }) as u64, GREY as u8))
    }
}

fn samples(decoded: DecodingResult) -> Samples {
    match decoded {
        DecodingResult::U8(values) => Samples::Bytes(values),
        DecodingResult::U16(values) => Samples::Words(values),
        DecodingResult::F32(values) => Samples::Floats(values),
        DecodingResult::U32(values) => Samples::of_numbers(values, |value| value as f32),
        DecodingResult::U64(values) => Samples::of_numbers(values, |value| value as f32),
        DecodingResult::F16(values) => Samples::of_numbers(values, f32::from),
        DecodingResult::F64(values) => Samples::of_numbers(values, |value| value as f32),
        DecodingResult::I8(values) => Samples::of_numbers(values, f32::from),
        DecodingResult::I16(values) => Samples::of_numbers(values, f32::from),
        DecodingResult::I32(values) => Samples::of_numbers(values, |value| value as f32),
        DecodingResult::I64(values) => Samples::of_numbers(values, |value| value as f32),
    }
}

/// Red, green and blue from the first four inks of each pixel.
fn from_inks(raster: Raster) -> Outcome<Raster> {
    fn light<T: Copy + Into<u32> + TryFrom<u32>>(inks: &[T], channels: usize, full: u32) -> Vec<T> {
        let left = move |ink: T| full - ink.into();
        let shades = inks.chunks(channels).flat_map(|inks| [0, 1, 2].map(|ink| left(inks[ink]) * left(inks[3]) / full));
        shades.filter_map(|shade| shade.try_into().ok()).collect()
    }
    let samples = match &raster.samples {
        Samples::Bytes(inks) => Samples::Bytes(light(inks, raster.channels, 255)),
        Samples::Words(inks) => Samples::Words(light(inks, raster.channels, 65_535)),
        Samples::Floats(_) => return Err("its inks are not 8-bit or 16-bit".into()),
    };
    Ok(Raster::new(raster.width, raster.height, 3, samples)?)
}

fn offset_of(page: Page) -> Outcome<u64> {
    Ok(page.offset.ok_or(format!("the stack is damaged here, or has over {MOST_PAGES} pages"))?)
}

/// The width, height and channels of one page.
pub(super) fn shape(path: &Path, page: Page) -> Outcome<[usize; 3]> {
    let mut tags = decoder(path, &Layout::of(&mut decoder(path, &[])?)?.beginning_at(offset_of(page)?))?;
    let ((width, height), channels) = (tags.dimensions()?, tags.find_tag_unsigned(Tag::SamplesPerPixel)?);
    Ok([width, height, channels.unwrap_or(1)].map(|len| len as usize))
}

/// Reads one page.
pub(super) fn read(path: &Path, page: Page, purpose: Purpose) -> Outcome<Raster> {
    let (offset, mut first) = (offset_of(page)?, decoder(path, &[])?);
    // ImageJ and tifffile can store a whole stack behind the directory of its first page.
    let description = first.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    let count = description.lines().find_map(|line| line.strip_prefix("images=")?.parse::<usize>().ok());
    if !first.more_images() && (count > Some(1) || description.contains("\"truncated\": true")) {
        return Err(
            "it is a stack with a directory for its first page only; save it as a BigTIFF, or as single images".into(),
        );
    }
    let layout = Layout::of(&mut first)?;
    let mut patches = layout.beginning_at(offset);

    let mut tags = decoder(path, &patches)?;
    let mut numbers = |tag| tags.find_tag_unsigned_vec::<u16>(tag).map(Option::unwrap_or_default);
    let (extras, colours) = (numbers(Tag::ExtraSamples)?, numbers(Tag::ColorMap)?);
    let [photometric, channels, bits, orientation] =
        [Tag::PhotometricInterpretation, Tag::SamplesPerPixel, Tag::BitsPerSample, Tag::Orientation]
            .map(|tag| numbers(tag).map(|values| values.first().copied().unwrap_or(1)));
    let (photometric, channels, bits) = (photometric?, usize::from(channels?), usize::from(bits?));
    let (width, height) = tags.dimensions().map(|(width, height)| (width as usize, height as usize))?;
    check_shape(width, height, channels)?;
    if !(matches!(bits, 8 | 16 | 32 | 64) || (matches!(bits, 1 | 2 | 4) && channels == 1)) {
        return Err(format!("it has {channels} channels of {bits} bits, which is not supported").into());
    }
    match photometric {
        PALETTE => patches.push(layout.grey(tags.inner(), offset, PALETTE)?),
        RGB if channels > 3 => patches.push(layout.grey(tags.inner(), offset, RGB)?),
        // NumPy's booleans and ImageJ's masks are stored so, with the foreground as the higher value.
        INVERTED if purpose == Purpose::Labels => patches.push(layout.grey(tags.inner(), offset, INVERTED)?),
        INVERTED | GREY | RGB => {}
        CMYK if channels >= 4 => {}
        _ => return Err("its colour space is not grey, RGB, CMYK or a palette; save it as RGB".into()),
    }

    let mut limits = Limits::default();
    limits.decoding_buffer_size = (width * height * channels * bits.div_ceil(8)).max(limits.decoding_buffer_size);
    limits.intermediate_buffer_size = 2 * limits.decoding_buffer_size;
    let mut decoded = DecodingResult::U8(Vec::new());
    let planes = decoder(path, &patches)?.with_limits(limits).read_image_to_buffer(&mut decoded)?.planes;
    let samples = match samples(decoded) {
        Samples::Bytes(bytes) if bits < 8 => Samples::unpacked(&bytes, width, bits),
        samples => samples,
    };
    let mut raster = Raster::new(width, height, channels, samples)?;
    if planes > 1 {
        raster.samples = raster.samples.rearranged([channels, height, width], [1, 2, 0], &[]);
    }
    raster.bits = (bits < 8).then_some(bits);
    raster.has_alpha =
        matches!((photometric, channels, &extras[..]), (INVERTED | GREY, 2, [1 | 2]) | (RGB, 4, [] | [1 | 2]));
    if photometric == PALETTE && channels == 1 && bits <= 8 {
        let count = colours.len() / 3;
        let colour = |index: usize| [0, 1, 2].map(|part| (colours[part * count + index] >> 8) as u8);
        raster.palette = (0..count).map(colour).collect();
    } else if photometric == CMYK {
        raster = from_inks(raster)?;
    }
    let orientation = u8::try_from(orientation?).ok().and_then(Orientation::from_exif);
    Ok(raster.oriented(orientation.unwrap_or(Orientation::NoTransforms)))
}
