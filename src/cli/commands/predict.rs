//! `holseg predict`.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Instant;

use holseg::backend::{Backend, Job};
use holseg::data::{FOREGROUND, Image};
use holseg::infer::{Outputs, Prediction, Predictor};
use holseg::io::picture::{overlay, save_result};
use holseg::io::{Entry, Seal, Writer, check_writable, join_channel_files, list_inputs, npy, place_of};
use holseg::{Error, Model, Result};
use serde::Serialize;
use serde_json::json;

use crate::cli::Global;
use crate::cli::device::{Extent, on};
use crate::cli::flags::{Profiling, Units, Weights};
use crate::cli::progress::Bar;
use crate::cli::report::{misuse, note};
use crate::cli::table::write_table;

#[derive(clap::Args)]
pub struct Predict {
    /// A model written by `train`
    #[arg(long, value_name = "MODEL")]
    model: PathBuf,
    #[command(flatten)]
    weights: Weights,
    /// Where to write the masks, as <stem>.png with 0 and 255
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Also write each image with its foreground tinted, as <stem>.png
    #[arg(long, value_name = "DIR")]
    overlays: Option<PathBuf>,
    /// Also write each pixel's score before smoothing, as float32 <stem>.npy
    #[arg(long, value_name = "DIR")]
    scores: Option<PathBuf>,
    /// Also write a CSV file with each image's foreground area and number of objects
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
    /// Drop objects of fewer pixels than this
    #[arg(long, value_name = "N", default_value_t = 0)]
    min_area: usize,
    /// Add this to every score: above 0 for more recall, below for more precision. Try steps of 0.5
    #[arg(long, value_name = "B", default_value_t = 0.0, allow_negative_numbers = true)]
    bias: f32,
    #[command(flatten)]
    units: Units,
    #[command(flatten)]
    profiling: Profiling,
    /// Image files or folders
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
}

/// The result on one image.
#[derive(Serialize)]
pub struct Done {
    image: String,
    /// The file's path below its input.
    #[serde(skip)]
    pub name: String,
    pub page: Option<usize>,
    mask: String,
    pub width: usize,
    pub height: usize,
    /// The pixels that have data.
    #[serde(skip)]
    pub with_data: usize,
    pub foreground: usize,
    pub objects: usize,
    energy_gap: f64,
}

/// The path of an image's file below the folder that it was found in.
fn name_of(entry: &Entry) -> String {
    entry.name.with_file_name(entry.path.file_name().unwrap_or_default()).display().to_string()
}

impl Predict {
    pub(crate) fn run(self, global: Global) -> Result<()> {
        let started = Instant::now();
        self.profiling.start();
        let model = Model::load(&self.model)?.with_bias(self.bias).unwrap_or_else(|cause| misuse(cause));
        let found = list_inputs(&self.inputs)?;
        found.notes.iter().for_each(|text| note(format_args!("note: {text}")));
        let (mut entries, mut failures): (_, Vec<_>) =
            (found.images, found.failures.iter().map(Error::to_string).collect());
        join_channel_files(&mut entries, model.bank().input().channels());
        self.check_outputs(global, &entries)?;
        failures.iter().for_each(|failure| note(format_args!("error: {failure}")));

        let total = entries.len() + failures.len();
        let Extent { pixels, patches } = Extent::of(&entries, model.scale(), model.bank().probe().is_some());
        let job = Job::Predict { pixels, patches };
        let (device, model) = (global.backend.open(job)?, self.weights.attach(model)?);
        let done = on!(device, |backend| {
            let predictor = Predictor::new(backend, &model)?.with_white(self.units.white);
            self.segment_all(&predictor, &entries, global.writer(), &mut failures)
        });
        if let Some(table) = &self.table {
            write_table(global.writer(), table, &done)?;
        }

        let gap = done.iter().map(|result| result.energy_gap).fold(0.0, f64::max);
        let seconds = started.elapsed().as_secs_f64();
        let mut text = format!(
            "wrote {} of {total} masks to {} in {seconds:.1} s (largest energy gap {gap:.3})",
            done.len(),
            self.out.display()
        );
        let mut json = json!({
            "images": done.len(),
            "backend": device.name(),
            "seconds": seconds,
            "energy_gap": gap,
            "per_image": done,
            "failures": failures,
        });
        self.profiling.append(&device, &mut json, &mut text)?;
        global.report(&json, &text)?;
        match failures.len() {
            0 => Ok(()),
            _ if total == 1 => Err(Error::Invalid(failures.remove(0))),
            _ => Err(Error::Invalid(format!("{} of {total} inputs failed", total - done.len()))),
        }
    }

    /// Segments every image that it can, and adds what stops the others to `failures`.
    fn segment_all<B: Backend>(
        &self,
        predictor: &Predictor<'_, B>,
        entries: &[Entry],
        writer: Writer,
        failures: &mut Vec<String>,
    ) -> Vec<Done> {
        let (bar, mut done, is_batch) = (Bar::start(), Vec::new(), entries.len() + failures.len() > 1);
        let report = &mut |result: Result<Done>| match result {
            Ok(result) => done.push(result),
            Err(error) => {
                if is_batch {
                    bar.note(format_args!("error: {error}"));
                }
                failures.push(error.to_string());
            }
        };
        let save = &|entry: &Entry, image: &Image, prediction| self.save(writer, entry, image, prediction);
        let outputs = Outputs { wants_scores: self.scores.is_some(), save, report };
        predictor.predict_files(entries, outputs, &|share| bar.set("predicting", share));
        done
    }

    /// Refuses, before anything is written, outputs that would replace an input or each other, or anybody's work.
    fn check_outputs(&self, global: Global, entries: &[Entry]) -> Result<()> {
        let inputs: HashSet<String> =
            entries.iter().flat_map(Entry::paths).chain([&*self.model]).map(place_of).collect();
        let mut outputs = HashMap::new();
        for (folder, extension, seal) in [
            (Some(&self.out), "png", Seal::Png),
            (self.overlays.as_ref(), "png", Seal::Png),
            (self.scores.as_ref(), "npy", Seal::Npy),
        ] {
            let Some(folder) = folder else { continue };
            for entry in entries {
                let output = entry.output(folder, extension);
                if inputs.contains(&place_of(&output)) {
                    return Err(Error::file(&output, "is an input and would be overwritten; write to another folder"));
                }
                global.writer().check_replaceable(&output, seal)?;
                match outputs.insert(place_of(&output), entry) {
                    Some(other) if other == entry => {
                        return Err(Error::file(
                            folder,
                            "cannot hold both the masks and the overlays, which have the same names",
                        ));
                    }
                    Some(other) => {
                        return Err(Error::file(&output, format!("would be written for both {other} and {entry}")));
                    }
                    None => {}
                }
            }
            entries.first().map_or(Ok(()), |first| check_writable(&first.output(folder, extension)))?;
        }
        match &self.table {
            Some(table) if inputs.contains(&place_of(table)) || outputs.contains_key(&place_of(table)) => {
                Err(Error::file(table, "is an input or another output, and would be overwritten by the table"))
            }
            table => table.as_deref().map_or(Ok(()), |table| global.check_side_output(table, Seal::Beside)),
        }
    }

    fn save(&self, writer: Writer, entry: &Entry, image: &Image, mut prediction: Prediction) -> Result<Done> {
        if self.min_area > 1 {
            prediction.mask = prediction.mask.without_specks(self.min_area);
        }
        let mask = entry.output(&self.out, "png");
        save_result(writer, &prediction.mask.to_grey().into(), image.gaps(), &mask)?;
        if let Some(folder) = &self.overlays {
            save_result(writer, &overlay(image, &prediction.mask).into(), None, &entry.output(folder, "png"))?;
        }
        if let Some(folder) = &self.scores {
            let scores = prediction.scores.as_slice().expect("a standard layout");
            npy::write_sealed(writer, &entry.output(folder, "npy"), prediction.scores.shape(), scores)?;
        }
        Ok(Done {
            image: entry.path.display().to_string(),
            name: name_of(entry),
            page: entry.page.map(|page| page.number),
            mask: mask.display().to_string(),
            width: image.width(),
            height: image.height(),
            with_data: image.pixels_with_data(),
            objects: prediction.mask.objects().len(),
            foreground: prediction.mask.count(FOREGROUND),
            energy_gap: prediction.energy_gap,
        })
    }
}
