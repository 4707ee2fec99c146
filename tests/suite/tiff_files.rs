//! The ways in which TIFF stores pixels, and the axes of stacks. `benches/tiff_grid.py` tries more, beside tifffile.

use std::collections::BTreeMap;

use holseg::data::Image;
use holseg::io::list_images;
use ndarray::Array3;

use crate::support::{Folder, scene_model};

/// One page to write: its tags with their type, count and bytes, and its strips or tiles.
#[derive(Clone)]
pub struct Tiff {
    tags: BTreeMap<u16, (u16, usize, Vec<u8>)>,
    blocks: Vec<Vec<u8>>,
}

impl Tiff {
    pub fn new([width, height]: [u32; 2]) -> Self {
        Self { tags: BTreeMap::new(), blocks: Vec::new() }.longs(256, &[width]).longs(257, &[height]).tag(262, &[1])
    }

    pub fn tag(mut self, tag: u16, values: &[u16]) -> Self {
        self.tags.insert(tag, (3, values.len(), values.iter().flat_map(|value| value.to_le_bytes()).collect()));
        self
    }

    fn longs(mut self, tag: u16, values: &[u32]) -> Self {
        self.tags.insert(tag, (4, values.len(), values.iter().flat_map(|value| value.to_le_bytes()).collect()));
        self
    }

    pub fn text(mut self, tag: u16, text: &str) -> Self {
        self.tags.insert(tag, (2, text.len() + 1, [text.as_bytes(), &[0]].concat()));
        self
    }

    /// Adds a strip, or a tile if it has tiles.
    pub fn strip(mut self, bytes: &[u8]) -> Self {
        self.blocks.push(bytes.to_vec());
        self
    }

    pub fn bytes(self) -> Vec<u8> {
        file_of([self])
    }
}

pub fn file_of(pages: impl IntoIterator<Item = Tiff>) -> Vec<u8> {
    let (mut file, mut link) = (b"II*\0\0\0\0\0".to_vec(), 4);
    for page in pages {
        let mut append = |bytes: &[u8]| (file.len() as u32, file.extend(bytes)).0;
        let (offsets, lens): (Vec<_>, Vec<_>) =
            page.blocks.iter().map(|block| (append(block), block.len() as u32)).unzip();
        let [of_offsets, of_lens] = if page.tags.contains_key(&322) { [324, 325] } else { [273, 279] };
        let tags = page.longs(of_offsets, &offsets).longs(of_lens, &lens).tags;
        let mut directory = (tags.len() as u16).to_le_bytes().to_vec();
        for (tag, (kind, count, mut bytes)) in tags {
            bytes = if bytes.len() > 4 { append(&bytes).to_le_bytes().into() } else { bytes };
            bytes.resize(4, 0);
            directory
                .extend([&tag.to_le_bytes()[..], &kind.to_le_bytes(), &(count as u32).to_le_bytes(), &bytes].concat());
        }
        let start = append(&[directory, vec![0; 4]].concat());
        file[link..link + 4].copy_from_slice(&start.to_le_bytes());
        link = file.len() - 4;
    }
    file
}

fn open(file: Vec<u8>) -> holseg::Result<Image> {
    let folder = Folder::new();
    Image::open(&folder.write("a.tif", file).at("a.tif"))
}

/// A row of samples, with the highest bit first.
fn packed(samples: impl Iterator<Item = u16>, bits: u16) -> Vec<u8> {
    if bits == 16 {
        return samples.flat_map(u16::to_le_bytes).collect();
    }
    let all: Vec<u8> = samples.flat_map(|sample| (0..bits).rev().map(move |bit| (sample >> bit & 1) as u8)).collect();
    all.chunks(8).map(|bits| bits.iter().zip((0..8).rev()).map(|(bit, place)| bit << place).sum()).collect()
}

#[test]
fn every_depth_is_read_in_strips_tiles_planes_and_either_order_of_bits() {
    for (bits, options) in (1..=16u16).flat_map(|bits| (0..8).map(move |options| (bits, options))) {
        let [is_tiled, is_planar, is_reversed] = [1, 2, 4].map(|option| options & option != 0);
        let white = u16::MAX >> (16 - bits);
        let sample =
            |y: usize, x: usize, channel: usize| ((y * 7919 + x * 104_729 + channel * 31) % 65_521) as u16 & white;
        let mut tiff = Tiff::new([21, 19]).tag(258, &[bits; 3]).tag(262, &[2]).tag(277, &[3]);
        tiff = tiff.tag(284, &[1 + u16::from(is_planar)]).tag(266, &[1 + u16::from(is_reversed)]);
        tiff = if is_tiled { tiff.tag(322, &[16]).tag(323, &[16]) } else { tiff.tag(278, &[16]) };
        for channels in if is_planar { vec![0..1, 1..2, 2..3] } else { std::iter::once(0..3).collect() } {
            let blocks = if is_tiled {
                vec![[0, 16, 0, 16], [0, 16, 16, 32], [16, 32, 0, 16], [16, 32, 16, 32]]
            } else {
                vec![[0, 16, 0, 21], [16, 19, 0, 21]]
            };
            for [top, bottom, left, right] in blocks {
                let row = |y| {
                    packed((left..right).flat_map(|x| channels.clone().map(move |channel| sample(y, x, channel))), bits)
                };
                let bytes =
                    (top..bottom).flat_map(row).map(|byte| if is_reversed { byte.reverse_bits() } else { byte });
                tiff = tiff.strip(&bytes.collect::<Vec<_>>());
            }
        }
        let expected =
            Array3::from_shape_fn((19, 21, 3), |(y, x, channel)| f32::from(sample(y, x, channel)) / f32::from(white));
        assert!(
            (open(tiff.bytes()).unwrap().pixels() - expected).iter().all(|error| error.abs() < 1e-6),
            "{bits} {options}"
        );
    }
}

#[test]
fn a_tile_that_is_left_out_is_zero_or_no_data() {
    let sparse = Tiff::new([32, 16]).tag(258, &[8]).tag(322, &[16]).tag(323, &[16]).strip(&[255; 256]).strip(&[]);
    let plain = open(sparse.clone().bytes()).unwrap();
    assert_eq!((plain.pixels().sum(), plain.pixels_with_data()), (256.0, 512));
    assert_eq!(open(sparse.text(42113, "7").bytes()).unwrap().pixels_with_data(), 256);
}

#[test]
fn masks_scales_and_look_up_tables_are_honoured() {
    let page = || Tiff::new([2, 1]).tag(258, &[8]).strip(&[10, 20]);
    let mask = Tiff::new([2, 1]).longs(254, &[4]).tag(262, &[4]).strip(&[0b0100_0000]);
    assert_eq!(open(file_of([page(), mask])).unwrap().gaps().unwrap().labels(), [255, 0]);
    let items = r#"<GDALMetadata><Item sample="0" role="scale">0.5</Item><Item sample="0" role="offset">-1</Item></GDALMetadata>"#;
    assert_eq!(open(page().text(42112, items).bytes()).unwrap().pixels().as_slice().unwrap(), [4.0, 9.0]);
    let floats =
        Tiff::new([2, 1]).tag(258, &[32]).tag(339, &[3]).tag(262, &[0]).strip(bytemuck::cast_slice(&[0.25f32, 7.0]));
    assert_eq!(open(floats.bytes()).unwrap().pixels().as_slice().unwrap(), [0.25, 7.0]);
    let halves = Tiff::new([2, 1]).tag(258, &[16]).tag(339, &[3]).strip(&[0, 0x34, 0, 0x47]);
    assert_eq!(open(halves.clone().bytes()).unwrap().pixels().as_slice().unwrap(), [0.25, 7.0]);
    assert_eq!(open(halves.clone().text(42113, "7.001").bytes()).unwrap().gaps().unwrap().labels(), [0, 255]);
    assert!(open(halves.text(42113, "-nan(ind)").bytes()).unwrap().gaps().is_none());
    let bands = Tiff::new([3, 1]).tag(258, &[32; 4]).tag(339, &[3; 4]).tag(277, &[4]).tag(262, &[2]).tag(338, &[2]);
    let values = [1f32, 2.0, 3.0, 4.0, 1.0, 2.0, 3.0, -9999.0, 1.0, 2.0, 3.0, 9.0];
    let image = open(bands.text(42113, "-9999").strip(bytemuck::cast_slice(&values)).bytes()).unwrap();
    assert!(image.channels() == 4 && image.gaps().unwrap().labels() == [0, 255, 0]);
}

#[test]
fn compressed_masks_are_read_and_jpeg_is_known_to_be_lossy() {
    let (folder, is_on) = (Folder::new(), |x: u32, y: u32| (5..21).contains(&x) && (3..13).contains(&y));
    let mut fax = fax::encoder::Encoder::new(fax::VecWriter::new());
    for y in 0..16 {
        fax.encode_line((0..32).map(|x| if is_on(x, y) { fax::Color::Black } else { fax::Color::White }), 32).unwrap();
    }
    let (grey, mut jpeg) = (image::GrayImage::from_fn(32, 16, |x, y| [255 * u8::from(is_on(x, y))].into()), Vec::new());
    grey.write_with_encoder(image::codecs::jpeg::JpegEncoder::new_with_quality(&mut jpeg, 60)).unwrap();
    folder.photo("a.png", [32, 16]);
    let page = || Tiff::new([32, 16]);
    for mask in [
        page().tag(259, &[4]).strip(&fax.finish().unwrap().finish()),
        page().tag(258, &[8]).tag(259, &[7]).strip(&jpeg),
    ] {
        assert_eq!(folder.write("mask.tif", mask.bytes()).counts("--images a.png --masks mask.tif"), [[160, 352, 0]]);
    }
}

#[test]
fn what_is_not_read_is_refused_by_the_name_of_its_tag() {
    for (tag, value, words) in [
        (259, 34925, "Compression is 34925 (LZMA)"),
        (259, 3, "gdal_translate"),
        (262, 32803, "PhotometricInterpretation"),
        (258, 24, "BitsPerSample"),
        (339, 6, "SampleFormat"),
        (317, 34892, "Predictor"),
        (32997, 2, "ImageDepth"),
    ] {
        let error = open(Tiff::new([1, 1]).tag(258, &[8]).tag(tag, &[value]).strip(&[0; 4]).bytes()).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

/// The images of a file whose pages hold their own numbers, each as the pages that are its channels.
fn images_of(description: &str, pages: u8) -> holseg::Result<Vec<Vec<u8>>> {
    let folder = Folder::new();
    let page = |number: u8| Tiff::new([1, 1]).tag(258, &[8]).text(270, description).strip(&[number]);
    let entries = list_images(&folder.write("a.ome.btf", file_of((0..pages).map(page))).at("."))?;
    entries
        .iter()
        .map(|entry| Ok(entry.open()?.pixels().iter().map(|value| (255.0 * value).round() as u8).collect()))
        .collect()
}

pub fn ome(order: &str, data: &str) -> String {
    format!(
        r#"<OME UUID="own"><Image><Pixels DimensionOrder="{order}" SizeC="2" SizeZ="3" SizeT="1">{data}</Pixels></Image></OME>"#
    )
}

#[test]
fn each_plane_of_a_stack_is_one_image_with_all_its_channels() {
    let (by_channel, by_slice) = ([[0, 1], [2, 3], [4, 5]], [[0, 3], [1, 4], [2, 5]]);
    let backwards: String = (0..6)
        .map(|page| format!(r#"<TiffData IFD="{}" FirstC="{}" FirstZ="{}"/>"#, 5 - page, page % 2, page / 2))
        .collect();
    for (description, expected) in [
        ("ImageJ=1.54\nimages=6\nchannels=2\nslices=3\n".into(), by_channel),
        (ome("XYCZT", "<TiffData/>"), by_channel),
        (ome("XYZCT", "") + "<!-- a comment -->", by_slice),
        (r#"{"shape": [2, 1, 1], "axes": "CYX"}"#.into(), by_channel),
        (ome("XYTZC", r#"<TiffData IFD="0" PlaneCount="6"/>"#), by_slice),
        (ome("XYCZT", &backwards), [[5, 4], [3, 2], [1, 0]]),
        (r#"{"shape": [2, 3, 1, 1], "axes": "CZYX"}"#.into(), by_slice),
    ] {
        assert_eq!(images_of(&description, 6).unwrap(), expected, "{description}");
    }
    assert_eq!(images_of("ImageJ=1.54\nimages=2\nslices=2\n", 2).unwrap(), [[0], [1]]);
    for description in [r#"{"shape": [6, 6, 2], "axes": "YXC"}"#, r#"{"shape": [6, 6, 2]}"#] {
        assert!(images_of(description, 6).unwrap_err().to_string().contains("planarconfig"));
    }
    let slices = Tiff::new([1, 1]).tag(258, &[8; 3]).tag(277, &[3]).text(270, r#"{"shape": [3, 1, 1], "axes": "ZYX"}"#);
    assert!(open(slices.strip(&[0; 3]).bytes()).unwrap_err().to_string().contains("minisblack"));
    let elsewhere = r#"<TiffData PlaneCount="3"><UUID>own</UUID></TiffData><TiffData FirstC="1" PlaneCount="3"><UUID>other</UUID></TiffData>"#;
    assert!(images_of(&ome("XYZCT", elsewhere), 3).unwrap_err().to_string().contains("other files"));
}

#[test]
fn the_levels_of_a_pyramid_are_no_images_and_a_format_that_is_not_read_is_reported() {
    let folder = Folder::new();
    let level = |[width, height]: [u32; 2]| {
        Tiff::new([width, height]).tag(258, &[8]).strip(&vec![9; (width * height) as usize])
    };
    folder.write("set/slide.qptiff", file_of([[33, 21], [16, 10], [9, 6]].map(level)));
    folder.write("set/pages.lsm", file_of([[32, 20], [16, 20]].map(level)));
    folder.write("set/scan.nii.gz", "x").write("set/cells.czi", "x").write("set/store.zarr/0", "x");
    scene_model().save(&folder.at("model")).unwrap();
    let report: serde_json::Value =
        serde_json::from_str(&folder.run("predict --model model --out out set --json").stdout).unwrap();
    assert!(report["images"] == 3 && report["failures"].as_array().unwrap().len() == 3, "{report}");
    assert!(["slide", "pages_p1", "pages_p2"].iter().all(|name| folder.at(&format!("out/{name}.png")).exists()));
}
