//! Files that are cut short, altered or too large. `HOLSEG_FUZZ_CASES` makes the seeded mutations a long run.

use std::fs::File;

use holseg::io::{Class, Coding, ExampleFiles, LabelFiles, list_images, npy};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::annotations::{SIZE, all_shapes_sample, packed_sample, samples};
use crate::image_files::{plain_tiff, stack};
use crate::other_tools::cvat;
use crate::support::{Folder, Random, random};
use crate::tiff_files::{Tiff, file_of, ome};

/// What parsers trip over.
const TOKENS: [&[u8]; 16] = [
    b"-1",
    b"0",
    b"1e308",
    b"999999999",
    b"18446744073709551615",
    b"NaN",
    b"null",
    b"[]",
    b"\"\"",
    b"((((((((",
    b"\n",
    b"oooooooooooooooo",
    b"\xff\xff\xff\x7f",
    b"\0\0",
    b"\xc3\xa9",
    b"1e-320",
];

fn mutated(original: &[u8], rng: &mut Random) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..rng.random_range(1..4) {
        let at = rng.random_range(0..bytes.len());
        let digits = |from: usize| bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (token, end) =
            (TOKENS.choose(rng).unwrap().iter().copied(), (at + rng.random_range(0..9)).min(bytes.len()));
        match rng.random_range(0..8) {
            0 => bytes.truncate(at + 1),
            1 | 2 => bytes[at] ^= 1 << rng.random_range(0..8),
            3 => bytes[at] = rng.random(),
            4 => _ = bytes.splice(at..end, token),
            // A number for a number keeps the file well-formed, so that the change reaches what draws it.
            _ => {
                let start = (at..bytes.len()).find(|&from| digits(from) > 0).unwrap_or(at);
                bytes.splice(start..start + digits(start), TOKENS[..4].choose(rng).unwrap().iter().copied());
            }
        }
    }
    bytes
}

/// Reads mutations of a file. Any result but a panic will do, as long as both kinds occur.
fn fuzz(folder: &Folder, name: &str, original: &[u8], read: impl Fn() -> holseg::Result<()>) {
    let cases = std::env::var("HOLSEG_FUZZ_CASES").map_or(150, |cases| cases.parse().unwrap());
    folder.write(name, original);
    read().unwrap();
    let rng = &mut random(original.len() as u64);
    let refused = (0..cases).filter(|_| (folder.write(name, mutated(original, rng)), read()).1.is_err()).count();
    assert!(refused > 0, "{name}");
}

#[test]
fn a_damaged_annotation_never_panics() {
    let shapes = r#"<mask label="a" rle="1, 3, 2" left="2" top="2" width="3" height="2"/>
        <ellipse label="a" cx="20" cy="15" rx="10" ry="5" rotation="30"/><polygon label="a" points="4,3;14,3;14,9"/>"#;
    let others = [("all.json", packed_sample()), ("a.json", all_shapes_sample()), ("all.xml", cvat(shapes))];
    for (name, text) in samples().into_iter().chain(others) {
        let folder = Folder::new();
        let (images, root) = (folder.grey("a.png", SIZE, |_, _| 0).at("a.png"), Some(folder.at(name)));
        let coding = Coding { class: Class::Nonzero, ..Coding::default() };
        let labels = LabelFiles { coding, ..LabelFiles::default() };
        let kinds = [LabelFiles { masks: root.clone(), ..labels.clone() }, LabelFiles { boxes: root, ..labels }];
        let read = |labels| ExampleFiles::with_labels(&images, labels)?.load_all().map(drop);
        fuzz(&folder, name, text.as_bytes(), || read(&kinds[0]).and(read(&kinds[1])));
    }
}

#[test]
fn a_damaged_image_mask_or_array_never_panics() {
    let folder = Folder::new();
    stack(&folder, "stack.tif", &[[0, 1, 0, 1]; 3]);
    folder.write("palette.tif", plain_tiff([2, 2], &[(258, &[2]), (262, &[3]), (320, &[999; 12])], &[0x40, 0]));
    folder.write("rgba.tif", plain_tiff([1, 1], &[(258, &[8; 4]), (262, &[2]), (277, &[4]), (338, &[2])], &[9; 4]));
    let page = Tiff::new([2, 1]).tag(258, &[8]).text(42113, "7").strip(&[7, 1]);
    let first = page.clone().text(270, &ome("XYZCT", r#"<TiffData IFD="0" FirstZ="0" PlaneCount="6"/>"#));
    folder.write("ome.tif", file_of([first].into_iter().chain(vec![page; 5])));
    npy::write(&folder.at("a.npy"), ndarray::array![[0f32, 1.0], [1.0, 0.0]].view()).unwrap();
    ["a.png", "a.jpg", "a.bmp", "a.webp"].iter().for_each(|name| _ = folder.grey(name, [8, 8], |_, _| 255));
    image::RgbImage::from_pixel(4, 4, [200, 0, 0].into()).save(folder.at("a.gif")).unwrap();
    for name in
        ["ome.tif", "stack.tif", "palette.tif", "rgba.tif", "a.npy", "a.png", "a.jpg", "a.bmp", "a.webp", "a.gif"]
    {
        let path = &folder.at(name);
        let read = || {
            _ = npy::read_floats(path);
            _ = Coding::default().legend(&[path]).and_then(|legend| legend.read(path));
            list_images(path)?.iter().try_for_each(|entry| entry.open().map(drop))
        };
        fuzz(&folder, name, &std::fs::read(path).unwrap(), read);
    }
}

#[test]
fn a_header_that_claims_too_much_is_refused_by_what_it_claims() {
    let folder = Folder::new();
    let mut png = png::Encoder::new(File::create(folder.at("a.png")).unwrap(), 60_000, 60_000).write_header().unwrap();
    png.write_chunk(png::chunk::IDAT, &[0x78, 0x9c]).unwrap();
    drop(png);
    folder.write("a.tif", plain_tiff([60_000, 60_000], &[(258, &[8]), (262, &[1])], &[0]));
    folder.write("bands.tif", plain_tiff([16_000, 16_000], &[(258, &[8; 9]), (262, &[1]), (277, &[9])], &[0]));
    let header = format!("{:117}\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (60000, 60000), }");
    folder.write("a.npy", [b"\x93NUMPY\x01\0\x76\0", header.as_bytes()].concat());
    folder.write("long.npy", b"\x93NUMPY\x02\0\xff\xff\xff\xff{").write("a.pgm", "P5 60000 60000 255\n");
    for (name, words) in [
        ("a.png", "60000×60000"),
        ("a.tif", "60000×60000"),
        ("bands.tif", "9 channels"),
        ("a.npy", "60000"),
        ("long.npy", "header"),
        ("a.pgm", "60000×60000"),
    ] {
        let path = &folder.at(name);
        for error in [holseg::data::Image::open(path).err(), Coding::default().legend(&[path]).err()] {
            let message = error.unwrap().to_string();
            assert!(message.contains(name) && message.contains(words), "{message}");
        }
    }
    File::create(folder.at("a.xml")).unwrap().set_len(257 << 20).unwrap();
    folder.run("inspect --images a.png --boxes a.xml").fails_with(&["a.xml", "256 MiB"]);
}
