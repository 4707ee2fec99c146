//! Writes DINOv2-small's patch features of an image, and prints the seconds of the fastest pass.
//!
//!     cargo run --release --example patch_features -- cpu|gpu PIXELS.npy FEATURES.npy PASSES [WEIGHTS]
//!
//! The pixels are H×W×3, from 0 to 1, with sides that are multiples of 14. Without a folder of weights, they come from
//! the Hugging Face Hub. `benches/dinov2.py` runs this beside PyTorch.

use std::path::Path;
use std::time::Instant;

use holseg::io::npy;
use holseg::unary::{Backbone, Encoder, PATCH};
use holseg::{Backend, Cpu, Gpu};
use ndarray::{Array3, Ix3};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn run(backend: &impl Backend, backbone: &Backbone, input: &str, output: &str, passes: usize) -> Result<f64> {
    let image = npy::read_floats(Path::new(input))?.into_dimensionality::<Ix3>()?;
    let ((height, width, _), pixels) = (image.dim(), image.into_iter().collect::<Vec<_>>());
    let (encoder, mut features, mut fastest) = (Encoder::new(backend, backbone)?, Vec::new(), f64::INFINITY);
    for _ in 0..passes.max(1) {
        let start = Instant::now();
        features = encoder.patches(backend, &pixels, width, height)?;
        fastest = fastest.min(start.elapsed().as_secs_f64());
    }
    let features = Array3::from_shape_vec((height / PATCH, width / PATCH, backbone.width()), features)?;
    npy::write(Path::new(output), features.view())?;
    Ok(fastest)
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [backend, input, output, passes, weights @ ..] = &arguments[..] else {
        return Err("usage: patch_features cpu|gpu PIXELS.npy FEATURES.npy PASSES [WEIGHTS]".into());
    };
    let backbone = match weights {
        [] => Backbone::fetch(&|_| {})?,
        [folder, ..] => Backbone::open(Path::new(folder))?,
    };
    let seconds = match backend.as_str() {
        "cpu" => run(&Cpu, &backbone, input, output, passes.parse()?)?,
        "gpu" => run(&Gpu::new()?, &backbone, input, output, passes.parse()?)?,
        other => return Err(format!("the backend is cpu or gpu, not {other}").into()),
    };
    println!("{seconds}");
    Ok(())
}
