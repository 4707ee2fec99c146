//! What the tests share.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use holseg::backend::{Canvas, Features, NO_EDGE, Shape};
use holseg::data::{Confusion, Example, Image, Mask, Pyramid};
use holseg::experiment::scenes::scene;
use holseg::infer::Field;
use holseg::io::picture::{render, save_png};
use holseg::unary::Unary;
use holseg::{Backend, Cpu, Gpu, Model, Settings, Trained};
use ndarray::{Array2, Array3};
use rand::{RngExt, SeedableRng};

pub type Random = rand::rngs::Xoshiro256PlusPlus;

pub fn random(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

pub fn new_gpu() -> Gpu {
    let adapter = Gpu::first_adapter().expect("these tests need an adapter; `scripts/test` installs a software one");
    Gpu::open_at_default_limits(&adapter).unwrap()
}

pub fn gpu() -> &'static Gpu {
    static GPU: OnceLock<Gpu> = OnceLock::new();
    GPU.get_or_init(new_gpu)
}

pub fn epochs(count: usize) -> Settings {
    Settings { epochs: Some(count), ..Settings::default() }
}

pub fn scenes(side: usize, seeds: std::ops::Range<u64>) -> Vec<Example> {
    seeds.map(|seed| scene(side, seed)).collect()
}

/// A model of the demo's scenes, trained once.
pub fn scene_model() -> &'static Model {
    static MODEL: OnceLock<Model> = OnceLock::new();
    MODEL.get_or_init(|| holseg::train(&Cpu, &scenes(96, 0..40), &epochs(2), &|_| {}).unwrap().model)
}

pub fn pooled(backend: &impl Backend, model: &Model, examples: &[Example]) -> Confusion {
    let counts = |example: &Example| {
        Confusion::between(&holseg::predict(backend, model, example.image()).unwrap().mask, example.mask()).unwrap()
    };
    examples.iter().map(counts).sum()
}

/// The features of a whole example, as one tile.
pub fn features<B: Backend>(model: &Model, example: &Example) -> Features<B> {
    model.bank().features(&Pyramid::new(example.image()).into(), example.image().frame()).unwrap()
}

pub fn field<B: Backend>(backend: &B, model: &Model, example: &Example) -> Field<B> {
    let features = features(model, example);
    let canvas = Canvas::stack([(&features, example.image().frame())]);
    let (scores, ()) = model.unary(backend).unwrap().forward(backend, &canvas).unwrap();
    Field::new(backend, &canvas, scores, model.pairwise(), example.mask().labels()).unwrap()
}

/// Contrasts for a grid, with one edge in eight missing.
pub fn random_contrasts(shape: Shape, rng: &mut Random) -> Vec<f32> {
    let exists =
        (0..shape.pixels()).flat_map(|pixel| [(pixel + 1) % shape.width != 0, pixel + shape.width < shape.pixels()]);
    exists.map(|exists| if exists && rng.random_ratio(7, 8) { rng.random_range(0.0..2.0) } else { NO_EDGE }).collect()
}

/// Every labelling of some variables.
pub fn labellings(count: usize) -> impl Iterator<Item = Vec<u8>> {
    (0..1u32 << count).map(move |bits| (0..count).map(|bit| (bits >> bit & 1) as u8).collect())
}

/// `1 − IoU`, straight from the definition.
pub fn iou_loss(labels: &[u8], truth: &[u8]) -> f64 {
    let known = || labels.iter().zip(truth).filter(|(_, truth)| **truth != 255);
    let (both, either) = (known().filter(|(a, b)| *a & *b == 1).count(), known().filter(|(a, b)| *a | *b == 1).count());
    if either == 0 { 0.0 } else { 1.0 - both as f64 / either as f64 }
}

/// Writes `images/` and `masks/` below a folder.
pub fn write_set(folder: &Path, examples: &[Example]) {
    for example in examples {
        let name = format!("{}.png", example.name());
        save_png(&render(example.image()).into(), &folder.join("images").join(&name)).unwrap();
        example.mask().save(&folder.join("masks").join(&name)).unwrap();
    }
}

/// A temporary folder to put a set's files in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A path below it, whose folders exist.
    pub fn at(&self, name: &str) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.at(name), content).unwrap();
        self
    }

    pub fn grey(&self, name: &str, [width, height]: [u32; 2], value: impl Fn(u32, u32) -> u8) -> &Self {
        image::GrayImage::from_fn(width, height, |x, y| [value(x, y)].into()).save(self.at(name)).unwrap();
        self
    }

    /// An image of noise.
    pub fn photo(&self, name: &str, size: [u32; 2]) -> &Self {
        self.grey(name, size, |x, y| random(u64::from(y * size[0] + x)).random())
    }

    pub fn run(&self, arguments: &str) -> Run {
        holseg(self.0.path(), arguments)
    }

    /// The foreground, background and unknown pixels of each pair that `inspect` finds.
    #[track_caller]
    pub fn counts(&self, arguments: &str) -> Vec<[u64; 3]> {
        let found = self.run(&format!("inspect --json {arguments}")).json();
        let counts =
            |pair: &serde_json::Value| ["foreground", "background", "unknown"].map(|key| pair[key].as_u64().unwrap());
        found["pairs"].as_array().unwrap().iter().map(counts).collect()
    }
}

/// What a run of the binary gave.
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs the binary in a folder, with arguments split at spaces.
pub fn holseg_with(folder: &Path, arguments: &str, environment: &[(&str, &str)]) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_holseg"));
    let output =
        command.current_dir(folder).args(arguments.split(' ')).envs(environment.iter().copied()).output().unwrap();
    Run {
        status: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

pub fn holseg(folder: &Path, arguments: &str) -> Run {
    holseg_with(folder, arguments, &[])
}

impl Run {
    /// The whole of standard output as JSON, from a run that succeeded.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Asserts status 1 and a single error line that has all the given parts.
    #[track_caller]
    pub fn fails_with(&self, parts: &[&str]) {
        assert_eq!(self.status, Some(1), "{}", self.stderr);
        let errors: Vec<_> = self.stderr.lines().filter(|line| !line.starts_with("backend: ")).collect();
        assert!(errors.len() == 1 && parts.iter().all(|part| errors[0].contains(part)), "{}", self.stderr);
    }
}

pub fn train(examples: &[Example], settings: &Settings) -> Trained {
    holseg::train(&Cpu, examples, settings, &|_| {}).unwrap()
}

/// A grey image with a little noise, from the value and label of each `(x, y)`.
pub fn drawn(width: usize, height: usize, seed: u64, pixel: impl Fn(usize, usize) -> (f32, u8)) -> Example {
    let rng = &mut random(seed);
    let image = Array3::from_shape_fn((height, width, 1), |(y, x, _)| pixel(x, y).0 + rng.random_range(-0.05..0.05));
    let mask = Array2::from_shape_fn((height, width), |(y, x)| pixel(x, y).1);
    Example::new(format!("drawn{seed}"), Image::new(image).unwrap(), Mask::new(mask).unwrap()).unwrap()
}

pub fn in_square(x: usize, y: usize, seed: u64) -> bool {
    let rng = &mut random(seed);
    x.wrapping_sub(rng.random_range(0..20)) < 12 && y.wrapping_sub(rng.random_range(0..20)) < 12
}

/// A bright square somewhere.
pub fn squares(seeds: std::ops::Range<u64>) -> Vec<Example> {
    seeds.map(|seed| drawn(32, 32, seed, |x, y| if in_square(x, y, seed) { (0.7, 1) } else { (0.3, 0) })).collect()
}
