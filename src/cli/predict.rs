//! `holseg predict`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use holseg::data::picture::{overlay, save_png};
use holseg::data::{Entry, FOREGROUND, Image, check_writable, list_images, npy};
use holseg::infer::predict_in_tiles;
use holseg::{Backend, Error, Model, Result};
use serde::Serialize;
use serde_json::json;

use super::device::on;
use super::progress::Bar;
use super::{Global, note};

#[derive(clap::Args)]
pub struct Predict {
    /// A model written by `train`
    #[arg(long, value_name = "MODEL")]
    model: PathBuf,
    /// Where to write the masks, as <stem>.png with 0 and 255
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Also write each image with its foreground tinted, as <stem>.png
    #[arg(long, value_name = "DIR")]
    overlays: Option<PathBuf>,
    /// Also write each pixel's score before smoothing, as float32 <stem>.npy
    #[arg(long, value_name = "DIR")]
    scores: Option<PathBuf>,
    /// Image files or folders
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Done {
    image: String,
    mask: String,
    foreground: usize,
    energy_gap: f64,
}

/// A path as the file system will understand it, although its last parts may not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let mut parts = path.components();
    path.canonicalize().unwrap_or_else(|_| match parts.next_back() {
        Some(std::path::Component::ParentDir) => {
            resolved(parts.as_path()).parent().map_or_else(PathBuf::new, Path::to_owned)
        }
        Some(last) => resolved(parts.as_path()).join(last),
        None => Path::new(".").canonicalize().unwrap_or_default(),
    })
}

impl Predict {
    pub(super) fn run(self, global: Global) -> Result<()> {
        let started = Instant::now();
        let model = Model::load(&self.model)?;
        let (mut entries, mut failures) = (Vec::new(), Vec::new());
        for input in &self.inputs {
            match list_images(input) {
                Ok(found) => entries.extend(found),
                Err(error) if self.inputs.len() == 1 => return Err(error),
                Err(error) => failures.push(error.to_string()),
            }
        }
        let mut seen = HashSet::new();
        entries.retain(|entry| seen.insert((resolved(&entry.path), entry.key())));
        self.check_outputs(&entries)?;
        failures.iter().for_each(|failure| note(format_args!("error: {failure}")));

        let total = entries.len() + failures.len();
        let device = global.backend.open()?;
        let (bar, mut done) = (Bar::start(), Vec::new());
        for (index, entry) in entries.iter().enumerate() {
            let progress = |done: f64| bar.set("predicting", (index as f64 + done) / entries.len() as f64);
            progress(0.0);
            match on!(device, |backend| self.segment(backend, &model, entry, &progress)) {
                Ok(result) => done.push(result),
                Err(error) => {
                    if total > 1 {
                        bar.note(format_args!("error: {error}"));
                    }
                    failures.push(error.to_string());
                }
            }
        }
        drop(bar);

        let gap = done.iter().map(|result| result.energy_gap).fold(0.0, f64::max);
        let seconds = started.elapsed().as_secs_f64();
        let text = format!(
            "wrote {} of {total} masks to {} in {seconds:.1} s (largest energy gap {gap:.3})",
            done.len(),
            self.out.display()
        );
        let json = json!({"images": done.len(), "backend": device.name(), "seconds": seconds, "energy_gap": gap, "per_image": done, "failures": failures});
        global.report(&json, &text)?;
        match failures.len() {
            0 => Ok(()),
            _ if total == 1 => Err(Error::Invalid(failures.remove(0))),
            failed => Err(Error::Invalid(format!("{failed} of {total} inputs failed"))),
        }
    }

    /// Refuses, before anything is written, outputs that would replace an input or each other.
    fn check_outputs(&self, entries: &[Entry]) -> Result<()> {
        // Case is ignored, as it is by the file systems of Windows and macOS.
        let identity = |path: &Path| resolved(path).to_string_lossy().to_lowercase();
        let inputs: HashSet<String> =
            entries.iter().map(|entry| &entry.path).chain([&self.model]).map(|path| identity(path)).collect();
        let mut outputs = HashMap::new();
        for (folder, extension) in
            [(Some(&self.out), "png"), (self.overlays.as_ref(), "png"), (self.scores.as_ref(), "npy")]
        {
            let Some(folder) = folder else { continue };
            for entry in entries {
                let output = entry.output(folder, extension);
                if inputs.contains(&identity(&output)) {
                    return Err(Error::file(&output, "is an input and would be overwritten; write to another folder"));
                }
                match outputs.insert(identity(&output), &entry.path) {
                    Some(other) if *other == entry.path => {
                        return Err(Error::file(
                            folder,
                            "cannot hold both the masks and the overlays, which have the same names",
                        ));
                    }
                    Some(other) => {
                        return Err(Error::file(
                            &output,
                            format!("would be written for both {} and {}", other.display(), entry.path.display()),
                        ));
                    }
                    None => {}
                }
            }
            entries.first().map_or(Ok(()), |first| check_writable(&first.output(folder, extension)))?;
        }
        Ok(())
    }

    fn segment(&self, backend: &impl Backend, model: &Model, entry: &Entry, progress: &dyn Fn(f64)) -> Result<Done> {
        let image = Image::open(&entry.path)?;
        let prediction = predict_in_tiles(backend, model, &image, None, progress)
            .map_err(|cause| Error::file(&entry.path, cause))?;
        let mask = entry.output(&self.out, "png");
        prediction.mask.save(&mask)?;
        if let Some(folder) = &self.overlays {
            save_png(&overlay(&image, &prediction.mask).into(), &entry.output(folder, "png"))?;
        }
        if let Some(folder) = &self.scores {
            npy::write(&entry.output(folder, "npy"), prediction.scores.view())?;
        }
        Ok(Done {
            image: entry.path.display().to_string(),
            mask: mask.display().to_string(),
            foreground: prediction.mask.count(FOREGROUND),
            energy_gap: prediction.energy_gap,
        })
    }
}
