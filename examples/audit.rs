//! Measures the approximate solvers against the exact ones on real images.
//!
//!     cargo run --release --example audit -- MODEL IMAGES MASKS [COUNT]
//!
//! Every image is predicted on both backends. The slow reference sweep runs on the first COUNT.

use std::path::Path;

use holseg::backend::Canvas;
use holseg::data::{Coding, Confusion, Example, ExampleFiles, Pyramid};
use holseg::infer::reference::swept_hinge;
use holseg::infer::{Field, Margin, Pascal};
use holseg::unary::{Mlp, Unary};
use holseg::{Backend, Cpu, Gpu, Model, Result, predict};

/// The reference sweep tries this many values of each of its two constants.
const STEPS: usize = 24;

fn field<B: Backend>(backend: &B, model: &Model, example: &Example) -> Result<Field<B>> {
    let frame = example.image().frame();
    let features = model.bank().features(&Pyramid::new(example.image()).into(), frame)?;
    let canvas = Canvas::stack([(&features, frame)]);
    let (scores, ()) = Mlp::new(backend, model)?.forward(backend, &canvas)?;
    Field::new(backend, &canvas, scores, model.pairwise(), example.mask().labels())
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, images, masks, count @ ..] = &arguments[..] else {
        return Err("usage: audit MODEL IMAGES MASKS [COUNT]".into());
    };
    let (model, gpu, pascal) = (Model::load(Path::new(model))?, Gpu::new()?, Pascal::default());
    let examples = ExampleFiles::open(Path::new(images), Path::new(masks), &Coding::default())?.load_all()?;
    let swept = count.first().map_or(Ok(usize::MAX), |count| count.parse())?;

    println!("{}\nmask IoU  energy gap  hinge, cpu  hinge, gpu", gpu.describe());
    let mut worst = [1.0, 0.0, f64::NAN, f64::NAN];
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
        println!("{iou:>8.4}{:>12.3}{cpu:>12.4}{gpu_share:>12.4}  {}", found.energy_gap, example.name());
        worst = [iou.min(worst[0]), found.energy_gap.max(worst[1]), cpu.min(worst[2]), gpu_share.min(worst[3])];
    }
    println!(
        "{:>8.4}{:>12.3}{:>12.4}{:>12.4}  the worst of {}",
        worst[0],
        worst[1],
        worst[2],
        worst[3],
        examples.len()
    );
    Ok(())
}
