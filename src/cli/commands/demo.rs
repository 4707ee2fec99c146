//! `holseg demo`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use holseg::backend::Job;
use holseg::data::{Confusion, Example};
use holseg::experiment::scenes::scene;
use holseg::io::picture::{overlay, render, save_sealed, side_by_side};
use holseg::io::{Seal, Writer};
use holseg::learn::Progress;
use holseg::{Loss, Result, Settings, with_backend};
use serde_json::json;

use crate::cli::global::Global;
use crate::cli::progress::Bar;
use crate::cli::report::note;

const SIDE: usize = 128;
const TRAIN: u64 = 24;
const TEST: u64 = 12;
const LOSSES: [(Loss, &str); 2] = [(Loss::Hamming, "hamming"), (Loss::Pascal, "pascal")];
/// Tells the user what the folder holds.
const GUIDE: (&str, &str) = (
    "holseg-demo.txt",
    "Written by `holseg demo`.\n\n\
     pictures/      each test scene: the image, the truth, the Hamming result, the PASCAL result\n\
     train/ test/   the generated images and masks, laid out as `holseg train` takes them\n\
     *.safetensors  the two models\n",
);

#[derive(clap::Args)]
pub struct Demo {
    /// Where to write the data, models and pictures
    #[arg(long, value_name = "DIR", default_value = "holseg-demo")]
    out: PathBuf,
}

fn picture_path(folder: &Path, example: &Example) -> PathBuf {
    folder.join(example.name()).with_extension("png")
}

impl Demo {
    /// Fails if the demo would replace anybody's work.
    fn check_outputs(&self, writer: Writer, train: &[Example], test: &[Example]) -> Result<()> {
        writer.check(&self.out.join(GUIDE.0), Seal::Beside)?;
        for (_, name) in LOSSES {
            writer.check(&self.model_path(name), Seal::Beside)?;
        }
        let folders = [
            ("train/images", train),
            ("train/masks", train),
            ("test/images", test),
            ("test/masks", test),
            ("pictures", test),
        ];
        for (folder, examples) in folders {
            for example in examples {
                writer.check_replaceable(&picture_path(&self.out.join(folder), example), Seal::Png)?;
            }
        }
        Ok(())
    }

    fn model_path(&self, loss: &str) -> PathBuf {
        self.out.join(loss).with_extension("safetensors")
    }

    pub(crate) fn run(self, global: Global) -> Result<()> {
        let started = Instant::now();
        let device = global.open(Job::Train { pixels: TRAIN as usize * SIDE * SIDE, patches: 0, searches: false })?;
        let [train, test] =
            [0..TRAIN, TRAIN..TRAIN + TEST].map(|seeds| seeds.map(|seed| scene(SIDE, seed)).collect::<Vec<_>>());
        let writer = global.writer();
        self.check_outputs(writer, &train, &test)?;
        writer.write(&self.out.join(GUIDE.0), Seal::Beside, &[GUIDE.1.as_bytes()])?;
        for (part, examples) in [("train", &train), ("test", &test)] {
            for example in examples {
                let path = |kind: &str| picture_path(&self.out.join(part).join(kind), example);
                save_sealed(writer, &render(example.image()).into(), &path("images"))?;
                save_sealed(writer, &example.mask().to_grey().into(), &path("masks"))?;
            }
        }

        let with_truth = |example: &Example| vec![render(example.image()), overlay(example.image(), example.mask())];
        let mut panels: Vec<_> = test.iter().map(with_truth).collect();
        let (mut rows, mut lines) =
            (Vec::new(), vec![format!("{:<10}{:>10}{:>11}{:>8}", "loss", "test IoU", "precision", "recall")]);
        for (loss, name) in LOSSES {
            note(format_args!("training with the {name} loss on {TRAIN} scenes"));
            let (settings, bar) = (&Settings { loss, test: false, ..Settings::default() }, Bar::new());
            let show = &|progress| {
                if !matches!(progress, Progress::Epoch(_)) {
                    bar.show_training(progress);
                }
            };
            let model = with_backend!(device, |backend| holseg::train(backend, &train, settings, show))?.model;
            writer.write(&self.model_path(name), Seal::Beside, &[&model.to_bytes()])?;
            let mut counts = Vec::new();
            for (example, panels) in test.iter().zip(&mut panels) {
                let mask = with_backend!(device, |backend| holseg::predict(backend, &model, example.image()))?.mask;
                counts.push(Confusion::between(&mask, example.mask())?);
                panels.push(overlay(example.image(), &mask));
            }
            let pooled: Confusion = counts.into_iter().sum();
            lines.push(format!("{name:<10}{:>10.3}{:>11.3}{:>8.3}", pooled.iou(), pooled.precision(), pooled.recall()));
            rows.push(
                json!({"loss": loss, "iou": pooled.iou(), "precision": pooled.precision(), "recall": pooled.recall()}),
            );
        }
        let pictures = self.out.join("pictures");
        for (example, panels) in test.iter().zip(&panels) {
            save_sealed(writer, &side_by_side(panels).into(), &picture_path(&pictures, example))?;
        }
        lines.push(format!("pictures in {}: image, truth, Hamming, PASCAL", pictures.display()));
        let json = json!({"rows": rows, "pictures": pictures.display().to_string(), "backend": device.name(), "seconds": started.elapsed().as_secs_f64()});
        global.report(&json, &lines.join("\n"))
    }
}
