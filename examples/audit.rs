//! Measures the approximate solvers against the exact ones on real images.
//!
//!     cargo run --release --example audit -- MODEL IMAGES MASKS [COUNT]
//!
//! Every image is predicted on both backends. The slow reference sweep runs on the first COUNT.

use std::path::Path;

use holseg::backend::{Arrays, Canvas, Effort};
use holseg::data::{Confusion, Example, Pyramid};
use holseg::experiment::swept_hinge;
use holseg::infer::Field;
use holseg::io::{Coding, ExampleFiles};
use holseg::loss::{Margin, Pascal};
use holseg::unary::Unary;
use holseg::{Backend, Cpu, Gpu, Model, Result, predict};

/// The reference sweep tries this many values of each of its two constants.
const STEPS: usize = 24;

fn field<B: Backend>(backend: &B, model: &Model, example: &Example) -> Result<Field<B>> {
    let frame = example.image().frame();
    let features = model.bank().features(&Pyramid::new(example.image()).into(), frame)?;
    let canvas = Canvas::stack([(&features, frame)]);
    let (scores, ()) = model.unary(backend)?.forward(backend, &canvas)?;
    Field::new(backend, &canvas, scores, model.pairwise(), example.mask().labels())
}

/// The bytes that the GPU's cut in prediction reads and writes, for each pixel.
fn cut_traffic(gpu: &Gpu, model: &Model, example: &Example) -> Result<f64> {
    let Field { shape, scores, contrasts, pairwise, .. } = field(&Cpu, model, example)?;
    let (scores, contrasts) = (gpu.upload(&scores)?, gpu.upload(&contrasts)?);
    let before = gpu.counters();
    let mut grid = gpu.grid(shape, &contrasts, pairwise)?;
    gpu.cut_and_read(&mut grid, &scores, Effort::Close, |labels| gpu.fetch_labels(labels))?;
    Ok((gpu.counters() - before).moved_bytes as f64 / example.image().frame().area() as f64)
}

fn print_row([iou, gap, cpu, gpu, bytes]: [f64; 5], name: &str) {
    println!("{iou:>8.4}{gap:>12.3}{cpu:>12.4}{gpu:>12.4}{bytes:>11.0}  {name}");
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, images, masks, count @ ..] = &arguments[..] else {
        return Err("usage: audit MODEL IMAGES MASKS [COUNT]".into());
    };
    let (model, gpu, pascal) = (Model::load(Path::new(model))?, Gpu::new()?, Pascal::default());
    let examples = ExampleFiles::open(Path::new(images), Path::new(masks), &Coding::default())?.load_all()?;
    let swept = count.first().map_or(Ok(usize::MAX), |count| count.parse())?;

    println!("{}\nmask IoU  energy gap  hinge, cpu  hinge, gpu  cut bytes", gpu.describe());
    let mut worst = [1.0, 0.0, f64::NAN, f64::NAN, 0.0];
    for (index, example) in examples.iter().enumerate() {
        let found = predict(&gpu, &model, example.image())?;
        let iou = Confusion::between(&found.mask, &predict(&Cpu, &model, example.image())?.mask)?.iou();
        let [mut cpu, mut gpu_share] = [f64::NAN; 2];
        if index < swept {
            let on_cpu = field(&Cpu, &model, example)?;
            let reference = swept_hinge(&on_cpu, pascal, STEPS)?;
            cpu = pascal.most_violating(&Cpu, &on_cpu)?.hinge / reference;
            gpu_share = pascal.most_violating(&gpu, &field(&gpu, &model, example)?)?.hinge / reference;
        }
        let row = [iou, found.energy_gap, cpu, gpu_share, cut_traffic(&gpu, &model, example)?];
        print_row(row, example.name());
        let worse = [f64::min, f64::max, f64::min, f64::min, f64::max];
        worst = std::array::from_fn(|column| worse[column](worst[column], row[column]));
    }
    print_row(worst, &format!("the worst of {}", examples.len()));
    Ok(())
}
