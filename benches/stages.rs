//! The main stages on each backend: `cargo bench`. The GPU rows need a hardware adapter.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use holseg::experiment::inputs::Input;
use holseg::experiment::scenes::scene;
use holseg::model::{FeatureKind, UnaryKind};
use holseg::{Backend, Cpu, Gpu, Model};

const PIXELS: usize = 1 << 20;

fn on_backend(criterion: &mut Criterion, name: &str, backend: &impl Backend) {
    let mut group = criterion.benchmark_group(name);
    group.sample_size(10).throughput(Throughput::Elements(PIXELS as u64));
    for (input, kind) in [(Input::Dense, "dense"), (Input::Gaussian, "gaussian")] {
        let (incoming, truth) = input.generate(PIXELS, 0);
        group.bench_function(BenchmarkId::new("messages", kind), |timer| {
            timer.iter(|| holseg::pascal_messages(backend, black_box(&incoming), &truth).unwrap())
        });
    }
    let example = scene(512, 0);
    let model = Model::untrained(example.image(), FeatureKind::Filters, UnaryKind::Mlp, 0);
    group.throughput(Throughput::Elements(example.mask().labels().len() as u64));
    group.bench_function("predict", |timer| {
        timer.iter(|| holseg::predict(backend, &model, black_box(example.image())).unwrap())
    });
    group.finish();
}

fn stages(criterion: &mut Criterion) {
    on_backend(criterion, "cpu", &Cpu);
    match Gpu::new() {
        Ok(gpu) if gpu.adapter().is_hardware() => on_backend(criterion, "gpu", &gpu),
        _ => eprintln!("no hardware GPU, so no GPU rows: a software adapter's times say nothing about one"),
    }
}

criterion_group!(benches, stages);
criterion_main!(benches);
