//! Every shader against its CPU twin, on inputs made here. `holseg devices --check` and the tests both run this.

use ndarray::{Array2, Array3};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::Serialize;

use super::gpu::pascal::Factor;
use super::{Backend, Cpu, Encoder, Features, Link, Links, Pick, Shape, Tilt, Truth, Window, cpu, gpu};
use crate::Result;
use crate::data::{Image, Pyramid, Rect, VOID};
use crate::factor::cardinality::Potential;
use crate::factor::pascal::{ONE, Sides, Solution};
use crate::factor::primitives::{scan, sort_pairs};
use crate::gpu::{Gpu, Length, Scan};
use crate::model::backbone::PATCH;
use crate::model::{Backbone, FeatureKind, Model, Pairwise, UnaryKind};

/// What reordered `f32` sums may differ by, relative to the largest value.
const ROUNDING: f64 = 2e-4;

/// One comparison of the device with the CPU.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// The kernel or kernels compared.
    pub name: String,
    /// The largest difference, relative to the largest value. For integers, the share that differ.
    pub error: f64,
    /// The most that `error` may be.
    pub tolerance: f64,
    /// Whether it is within that.
    pub passed: bool,
}

struct Checker<'a> {
    gpu: &'a Gpu,
    rng: Xoshiro256PlusPlus,
    checks: Vec<Check>,
}

/// Compares the kernels that differ on a device with subgroups: scans, the sort, and the factors that use them.
pub fn check_scans(gpu: &Gpu) -> Result<Vec<Check>> {
    let mut checker = Checker { gpu, rng: Xoshiro256PlusPlus::seed_from_u64(0), checks: Vec::new() };
    checker.scans()?;
    checker.factor()?;
    checker.cardinality()?;
    Ok(checker.checks)
}

/// Runs every kernel on the device and on the CPU, and compares them.
pub fn check_kernels(gpu: &Gpu) -> Result<Vec<Check>> {
    let mut checker = Checker { gpu, rng: Xoshiro256PlusPlus::seed_from_u64(1), checks: check_scans(gpu)? };
    for (channels, features, unary) in
        [(3, FeatureKind::Filters, UnaryKind::Mlp), (18, FeatureKind::Raw, UnaryKind::Linear)]
    {
        let image = checker.image(channels)?;
        let model = Model::untrained(&image, features, unary, 0);
        checker.features(&model, &image)?;
        let case = Case::new(&mut checker.rng, model, image);
        for ((name, found), (_, expected)) in case.run(gpu)?.into_iter().zip(case.run(&Cpu)?) {
            checker.close(name, &found, &expected, ROUNDING);
        }
    }
    checker.transformer()?;
    Ok(checker.checks)
}

impl Checker<'_> {
    /// Keeps the worst error under each name.
    fn record(&mut self, name: &str, error: f64, tolerance: f64) {
        let check = Check { name: name.to_owned(), error, tolerance, passed: error <= tolerance };
        match self.checks.iter_mut().find(|earlier| earlier.name == name) {
            Some(earlier) if earlier.error < error => *earlier = check,
            Some(_) => {}
            None => self.checks.push(check),
        }
    }

    fn equal<T: PartialEq>(&mut self, name: &str, found: &[T], expected: &[T]) {
        let same = found.iter().zip(expected).filter(|(found, expected)| found == expected).count();
        self.record(name, 1.0 - same as f64 / found.len().max(expected.len()) as f64, 0.0);
    }

    fn close(&mut self, name: &str, found: &[f32], expected: &[f32], tolerance: f64) {
        let largest = expected.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        // `min` turns a NaN into the worst error rather than losing it.
        let errors = found.iter().zip(expected).map(|(found, expected)| ((found - expected).abs() / largest).min(1.0));
        self.record(name, errors.fold(f32::from(found.len() != expected.len()), f32::max).into(), tolerance);
    }

    fn scans(&mut self) -> Result<()> {
        let gpu = self.gpu;
        for len in [1, 17, 2049, 300_001] {
            let (values, length): (Vec<u64>, _) =
                ((0..len + 5).map(|_| self.rng.random_range(0..1 << 44)).collect(), Length::exactly(len));
            for order in [Scan::Sum, Scan::Maximum, Scan::MaximumBackward] {
                let (buffer, mut expected) = (gpu.copy(&gpu.buffer_of(&values)?)?, values.clone());
                gpu.scan(&buffer, &length, order)?;
                scan(&mut expected[..len], order);
                self.equal(
                    if order == Scan::Sum { "prefix_sum" } else { "running_maximum" },
                    &gpu.read(&buffer)?,
                    &expected,
                );
            }
            let mut pairs: Vec<_> = (0..len as u32)
                .map(|index| ([self.rng.random(), index % 7, u32::MAX][index as usize % 3], index))
                .collect();
            let (keys, values): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
            let (keys, values) = (gpu.buffer_of(&keys)?, gpu.buffer_of(&values)?);
            gpu.radix_sort(&keys, &values, &length)?;
            sort_pairs(&mut pairs);
            self.equal("radix_sort", &gpu.read(&keys)?.into_iter().zip(gpu.read(&values)?).collect::<Vec<_>>(), &pairs);
        }
        Ok(())
    }

    /// The stages are compared in their order, so the first that fails has the fault.
    fn factor(&mut self) -> Result<()> {
        const SCALE: f32 = 4096.0;
        let (gpu, labels) = (self.gpu, random_truth(&mut self.rng, 200_003));
        let (truth, sides) = (Truth::new(gpu, &labels)?, Sides::of(&labels));
        let unit = SCALE / sides.foreground as f32;
        let draw = |&label: &u8| self.rng.random_range(-0.1..1.1) * if label == 1 { unit } else { -unit };
        let mut incoming: Vec<f32> = labels.iter().map(draw).collect();
        incoming[..4].copy_from_slice(&[f32::INFINITY, f32::NEG_INFINITY, 0.0, -0.0]);
        let on_device = gpu.upload(&incoming)?;
        let found = Factor::new(gpu, &on_device, &truth, SCALE).solve()?;
        let expected = Solution::new(&incoming, &labels, sides, SCALE);

        self.equal("pascal_histogram", &gpu.read(&found.totals)?, &expected.layout.histogram.totals);
        self.equal("pascal_window", &gpu.read(&found.places)?, &expected.layout.places);
        let keys: Vec<u32> = expected.window.iter().map(|pair| pair.0).collect();
        self.equal("pascal_compact", &gpu.read_range(&found.keys, 0..keys.len())?, &keys);
        let items = 0..expected.items.paid.len();
        self.equal("pascal_items", &gpu.read_range(&found.paid, items.clone())?, &expected.items.paid);
        let profile = [("pascal_profile", &found.profile, &expected.items.pascal_profile(sides))];
        let terms =
            found.terms.iter().zip(&expected.terms.0).map(|(found, expected)| ("pascal_terms", found, expected));
        for (name, found, expected) in profile.into_iter().chain(terms) {
            let errors = gpu
                .read_range(found, items.clone())?
                .into_iter()
                .zip(expected)
                .map(|(found, expected)| found.abs_diff(*expected));
            self.record(name, errors.max().unwrap_or(0) as f64 / ONE as f64, 1e-6);
        }
        let on_cpu = Truth::new(&Cpu, &labels)?;
        let messages = gpu.read(&gpu.pascal(&on_device, &truth, SCALE)?)?;
        self.close("message_differences", &messages, &Cpu.pascal(&incoming, &on_cpu, SCALE)?, 1e-5);
        let labels = gpu.download_labels(&gpu.pascal_labels(&on_device, &truth, SCALE)?)?;
        self.equal("pascal_labels", &labels, &Cpu.pascal_labels(&incoming, &on_cpu, SCALE)?);
        Ok(())
    }

    /// Inputs of every size, so that each branch of the rounding is taken.
    fn cardinality(&mut self) -> Result<()> {
        for len in [3, 20_011] {
            let mut draw = |_| self.rng.random_range(-1.0..1.0) * self.rng.random_range(-90f32..0.0).exp2();
            let incoming: Vec<f32> = (0..len).map(&mut draw).collect();
            let potential = Potential::new(&incoming, &(0..=len).map(draw).map(f64::from).collect::<Vec<_>>());
            let [found, expected] =
                [self.gpu.cardinality(&incoming, &potential)?, Cpu.cardinality(&incoming, &potential)?];
            let ratios = found
                .iter()
                .zip(&expected)
                .map(|(&found, &expected)| if found == expected { 1.0 } else { found / expected });
            self.close("cardinality", &ratios.collect::<Vec<_>>(), &vec![1.0; len], 1e-6);
        }
        Ok(())
    }

    /// Each kernel at a size that no tile divides, and then a whole pass, which has the products of attention too.
    fn transformer(&mut self) -> Result<()> {
        const COLUMNS: usize = 80;
        let (gpu, backbone) = (self.gpu, Backbone::random(128, 2, 0));
        let (weights, resident) = (backbone.weights(), gpu.transformer(&backbone)?);
        let mut draw = |rows| Array2::from_shape_simple_fn((rows, COLUMNS), || self.rng.random_range(-8.0..8.0));
        let (pixels, mut state) = (draw(weights.embedding.inputs), draw(backbone.width()));
        let flat = |matrix: &Array2<f32>| matrix.iter().copied().collect::<Vec<_>>();
        let (on_device, normed) = (gpu.upload(&flat(&state))?, gpu.zeros(state.len())?);

        gpu::columns::add_affine(gpu, &resident.embedding, &gpu.upload(&flat(&pixels))?, &on_device)?;
        cpu::transformer::add_affine(&weights.embedding, &pixels, &mut state);
        self.close("matrix_product", &gpu.read(&on_device)?, &flat(&state), ROUNDING);

        let mut values = flat(&state);
        let mut expected = values.clone();
        gpu::columns::layer_norm(gpu, &resident.norm, &gpu.upload(&values)?, &normed)?;
        cpu::columns::layer_norm(&weights.norm, &values, &mut expected);
        self.close("layer_norm", &gpu.read(&normed)?, &expected, ROUNDING);

        let on_device = gpu.upload(&values)?;
        gpu::columns::gelu(gpu, &on_device)?;
        cpu::columns::gelu(&mut values);
        self.close("gelu", &gpu.read(&on_device)?, &values, ROUNDING);

        let scores = &mut values[..2 * 37 * COLUMNS];
        let on_device = gpu.upload(scores)?;
        gpu::columns::softmax(gpu, &on_device, [2, 37, COLUMNS])?;
        scores.chunks_mut(37 * COLUMNS).for_each(|head| cpu::columns::softmax(head, COLUMNS));
        self.close("softmax", &gpu.read(&on_device)?, scores, ROUNDING);

        let (width, height) = (11 * PATCH, 7 * PATCH);
        let image: Vec<f32> = (0..3 * width * height).map(|_| self.rng.random()).collect();
        let found = Encoder::new(gpu, &backbone)?.patches(gpu, &image, width, height)?;
        self.close("encode", &found, &Encoder::new(&Cpu, &backbone)?.patches(&Cpu, &image, width, height)?, ROUNDING);
        Ok(())
    }

    /// Waves and noise, at a size that no vector or workgroup divides.
    fn image(&mut self, channels: usize) -> Result<Image> {
        Image::new(Array3::from_shape_fn((72, 111, channels), |(y, x, channel)| {
            (x as f32 * 0.2 + channel as f32).sin() * (y as f32 * 0.3).cos() + self.rng.random_range(0.0..0.4)
        }))
    }

    fn features(&mut self, model: &Model, image: &Image) -> Result<()> {
        let (found, expected) =
            (Features::new(self.gpu, model.bank(), image)?, Features::new(&Cpu, model.bank(), image)?);
        let arena = self.gpu.read(&found.arena)?;
        for step in &expected.plan.steps {
            let name = format!("{:?}", step.kernel).to_lowercase();
            self.close(&name, &arena[step.target.range()], &expected.arena[step.target.range()], ROUNDING);
        }
        Ok(())
    }
}

fn random_truth(rng: &mut Xoshiro256PlusPlus, len: usize) -> Vec<u8> {
    (0..len).map(|_| [0, 0, 0, 0, 0, 0, 1, 1, 1, VOID][rng.random_range(0..10)]).collect()
}

/// Inputs for the kernels that work on tables and canvases.
struct Case {
    model: Model,
    image: Image,
    picks: Vec<Pick>,
    truth: Vec<u8>,
    labels: Vec<u8>,
    scores: Vec<f32>,
}

impl Case {
    const SHAPE: Shape = Shape { width: 50, height: 61 };
    const TILE: Rect = Rect { x: 41, y: 27, width: 67, height: 45 };
    const WINDOWS: [(Rect, usize); 2] =
        [(Rect { x: 58, y: 32, width: 50, height: 40 }, 0), (Rect { x: 41, y: 27, width: 33, height: 21 }, 40)];

    fn new(rng: &mut Xoshiro256PlusPlus, model: Model, image: Image) -> Self {
        let pixels = Self::SHAPE.pixels();
        let mut truth = random_truth(rng, pixels);
        truth.chunks_mut(Self::SHAPE.width).skip(40).for_each(|row| row[33..].fill(VOID));
        let picks = (0..301)
            .rev()
            .map(|row| Pick { pixel: rng.random_range(0..Self::WINDOWS[0].0.area()) as u32, row })
            .collect();
        let labels = (0..pixels).map(|_| rng.random_range(0..2)).collect();
        let scores = (0..pixels).map(|pixel| (pixel as f32 / 7.9).sin() + rng.random_range(-2.0..2.0)).collect();
        Self { model, image, picks, truth, labels, scores }
    }

    /// The output of each kernel, by name.
    fn run<B: Backend>(&self, backend: &B) -> Result<Vec<(&'static str, Vec<f32>)>> {
        let (net, shape, rows) = (self.model.scorer(), Self::SHAPE, self.picks.len());
        let (pixels, pairwise) = (shape.pixels(), Pairwise::new([0.1, 0.3, 0.5, 0.7])?);
        let features = Features::of_tile(backend, self.model.bank(), &Pyramid::new(&self.image), Self::TILE)?;
        let windows = Self::WINDOWS.map(|(rect, top)| Window { features: &features, rect, top });
        let (truth, labels) = (Truth::new(backend, &self.truth)?, backend.upload_labels(&self.labels)?);

        let mut table = backend.zeros(rows * net.inputs())?;
        backend.gather(windows[0], &self.picks, &mut table)?;
        let (mut unary, mut contrasts) = (backend.zeros(pixels)?, backend.zeros(2 * pixels)?);
        for (window, detach) in windows.into_iter().zip([Some(&truth), None]) {
            backend.score_window(&net, window, shape.width, &mut unary)?;
            backend.contrast(window, shape.width, detach, &mut contrasts)?;
        }
        let scores = backend.upload(&self.scores)?;
        let tilted = backend.tilt(&scores, &truth, Tilt { background: 0.5, foreground: -2.0, void: 1.0 })?;
        let tally = backend.tally(shape, &scores, &contrasts, &truth, &labels)?;
        let cut = backend.cut(&mut backend.grid(shape, &contrasts, pairwise)?, &scores)?;
        let energy = backend
            .tally(shape, &scores, &contrasts, &Truth::new(backend, &vec![0; pixels])?, &cut.labels)?
            .preference(pairwise);
        // Three images of 50×20, with links between them.
        let (stacked, links) = (
            Shape { height: 60, ..shape },
            [(0, 1, 0.7), (2, 0, 0.4)].map(|(a, b, weight)| Link { images: [a, b], weight }),
        );
        let weights: Vec<f32> = (0..3000)
            .flat_map(|pixel| [pixel % 50 < 49, pixel % 1000 < 950])
            .map(|exists| 0.3 * f32::from(exists))
            .collect();
        let mut linked = backend.linked_grid(stacked, &weights, &Links::new(3, 1000, links.into()))?;
        let linked = backend
            .download_labels(&backend.cut_closely(&mut linked, &backend.upload(&self.scores[..3000])?)?.labels)?;
        Ok(vec![
            ("gather", backend.download(&table, rows * net.inputs())?),
            ("score_table", backend.download(&backend.score_table(&net, &table)?, rows)?),
            ("score_window", backend.download(&unary, pixels)?),
            ("logistic_gradient", backend.logistic_gradient(&net, &table, &labels, 7..rows, 0.3)?),
            ("hinge_gradient", backend.hinge_gradient(&net, &windows, shape.width, &truth, &labels)?),
            ("contrast", backend.download(&contrasts, 2 * pixels)?),
            ("tilt", backend.download(&tilted, pixels)?),
            ("add", backend.download(&backend.add(&scores, &tilted)?, pixels)?),
            (
                "mean_field",
                backend.download(&backend.mean_field(shape, &contrasts, pairwise, &scores, &labels)?, pixels)?,
            ),
            (
                "tally",
                [tally.missed as f64, tally.spurious as f64, tally.unary]
                    .iter()
                    .chain(&tally.edges)
                    .map(|&sum| sum as f32)
                    .collect(),
            ),
            ("cut", vec![energy as f32]),
            ("linked_cut", vec![linked.iter().zip(&self.scores).map(|(&label, score)| f32::from(label) * score).sum()]),
        ])
    }
}
