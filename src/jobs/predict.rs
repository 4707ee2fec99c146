//! Segmenting files into files.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::runner::job_size;
use super::table::write_table;
use super::{Event, PredictedClass, PredictedImage, Runner};
use crate::backend::{Device, Job};
use crate::data::{Classes, Image};
use crate::infer::{Outputs, Prediction, Predictor};
use crate::io::picture::{class_overlay, save_mask, save_result};
use crate::io::{Entry, Seal, Writer, check_writable, join_channel_files, list_inputs, npy, place_of};
use crate::unary::Backbone;
use crate::{Error, Model, Result, with_backend};

/// Writes a mask for each image.
#[derive(Clone, Debug, Default)]
pub struct PredictJob {
    /// The model file.
    pub model: PathBuf,
    /// For a model with pretrained features: the folder of their weights, if not the Hugging Face cache.
    pub weights: Option<PathBuf>,
    /// Image files and folders.
    pub inputs: Vec<PathBuf>,
    /// The folder for the masks.
    pub out: PathBuf,
    /// A folder for the images with their foreground or classes tinted.
    pub overlays: Option<PathBuf>,
    /// A folder for the scores before smoothing, as NumPy files.
    pub scores: Option<PathBuf>,
    /// A CSV file for the area and the number of objects of each image.
    pub table: Option<PathBuf>,
    /// Objects of fewer pixels are dropped.
    pub min_area: usize,
    /// The same for single classes, each as [`Classes::find`] takes it.
    pub class_min_areas: Vec<(String, usize)>,
    /// This is added to the score of every class but the background.
    pub bias: f32,
    /// These are added to the scores of single classes.
    pub class_biases: Vec<(String, f32)>,
    /// The number that stands for white in the images, where their numbers do not show it.
    pub white: Option<f32>,
}

/// What a [`PredictJob`] has done.
#[non_exhaustive]
pub struct Predicted {
    /// The images that have their masks.
    pub images: Vec<PredictedImage>,
    /// What stopped the others.
    pub failures: Vec<String>,
    /// The number of all inputs. After a GPU's failure, those that are left are in neither list.
    pub total: usize,
    /// Where it ran.
    pub device: Device,
}

impl PredictJob {
    /// Segments every image that it can. One that fails does not stop the others.
    pub fn run(&self, runner: &Runner<'_>) -> Result<Predicted> {
        let mut model = Model::load(&self.model)?.with_bias(self.bias)?;
        let classes = &model.classes().clone();
        for (class, bias) in &self.class_biases {
            model = model.with_class_bias(classes.find(class)?, *bias)?;
        }
        let min_areas = &self.min_areas(classes)?;
        let has_backbone = model.bank().probe().is_some();
        let message = "the option `weights` goes with a model that has pretrained features";
        Error::usage_if(self.weights.is_some() && !has_backbone, message)?;
        let found = list_inputs(&self.inputs)?;
        found.notes.iter().for_each(|note| runner.note(note));
        let mut entries = found.images;
        join_channel_files(&mut entries, model.bank().input().channels());
        self.check_outputs(runner, &entries)?;

        let (mut images, mut failures, total) = (Vec::new(), Vec::new(), entries.len() + found.failures.len());
        let report = &mut |result: Result<PredictedImage>| match result.map_err(|error| runner.worded(error)) {
            Ok(image) => images.push(image),
            Err(failure) => {
                if total > 1 {
                    runner.tell(Event::Failure(&failure));
                }
                failures.push(failure);
            }
        };
        found.failures.into_iter().map(Err).for_each(&mut *report);
        let (pixels, patches) = job_size(&entries, model.scale(), has_backbone);
        let device = runner.open(Job::Predict { pixels, patches })?;
        let (model, writer) = (self.attach_backbone(runner, model)?, runner.writer());
        let save = &|entry: &Entry, image: &Image, mut prediction: Prediction| {
            if min_areas.iter().any(|&area| area > 1) {
                prediction.mask = prediction.mask.without_specks_of(min_areas);
            }
            self.save(writer, entry, image, &prediction, classes)
        };
        let outputs = Outputs { wants_scores: self.scores.is_some(), save, report };
        let progress = &|done| runner.tell(Event::Working("predicting", done));
        with_backend!(device, |backend| {
            Predictor::new(backend, &model)?.with_white(self.white).predict_files(&entries, outputs, progress)
        });
        if let Some(table) = &self.table {
            write_table(writer, table, &images, classes.is_named())?;
        }
        Ok(Predicted { images, failures, total, device })
    }

    /// The least area of an object of each label.
    fn min_areas(&self, classes: &Classes) -> Result<Vec<usize>> {
        let mut areas = vec![0; classes.labels()];
        areas[classes.scored().start.into()..].fill(self.min_area);
        for (class, area) in &self.class_min_areas {
            areas[usize::from(classes.find(class)?)] = *area;
        }
        Ok(areas)
    }

    fn attach_backbone(&self, runner: &Runner<'_>, model: Model) -> Result<Model> {
        match (model.bank().probe(), &self.weights) {
            (None, _) => Ok(model),
            (Some(_), Some(folder)) => {
                model.with_backbone(Backbone::open(folder)?).map_err(|cause| Error::file(folder, cause))
            }
            (Some(probe), None) => {
                let backbone = probe.fetch_backbone(&|done| runner.tell(Event::Downloading(done)))?;
                model.with_backbone(backbone)
            }
        }
    }

    /// Refuses, before anything is written, outputs that would replace an input or each other, or anybody's work.
    fn check_outputs(&self, runner: &Runner<'_>, entries: &[Entry]) -> Result<()> {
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
                runner.writer().check_replaceable(&output, seal)?;
                match outputs.insert(place_of(&output), entry) {
                    Some(other) if other == entry => {
                        let cause = "cannot hold both the masks and the overlays, which have the same names";
                        return Err(Error::file(folder, cause));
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
            table => table.as_deref().map_or(Ok(()), |table| runner.check_side_output(table, Seal::Beside)),
        }
    }

    fn save(
        &self,
        writer: Writer,
        entry: &Entry,
        image: &Image,
        prediction: &Prediction,
        classes: &Classes,
    ) -> Result<PredictedImage> {
        let mask = entry.output(&self.out, "png");
        save_mask(writer, &prediction.mask, classes, image.gaps(), &mask)?;
        if let Some(folder) = &self.overlays {
            let overlay = class_overlay(image, &prediction.mask, classes);
            save_result(writer, &overlay.into(), None, &entry.output(folder, "png"))?;
        }
        if let Some(folder) = &self.scores {
            let scores =
                if classes.planes() > 1 { prediction.class_scores.as_slice() } else { prediction.scores.as_slice() };
            let shape = [classes.planes(), image.height(), image.width()];
            let shape = if classes.is_named() { &shape[..] } else { &shape[1..] };
            npy::write_sealed(writer, &entry.output(folder, "npy"), shape, scores.expect("a standard layout"))?;
        }
        let measures = prediction.mask.measure(classes.scored());
        let named = classes.named().iter().skip(classes.scored().start.into()).zip(&measures);
        let per_class = named.map(|(class, &[area, objects])| PredictedClass {
            class: class.name.clone(),
            value: class.value,
            area,
            objects,
        });
        Ok(PredictedImage {
            image: entry.path.display().to_string(),
            name: entry.name.with_file_name(entry.path.file_name().unwrap_or_default()).display().to_string(),
            page: entry.page.map(|page| page.number),
            mask: mask.display().to_string(),
            width: image.width(),
            height: image.height(),
            with_data: image.pixels_with_data(),
            objects: measures.iter().map(|[_, objects]| objects).sum(),
            foreground: measures.iter().map(|[area, _]| area).sum(),
            per_class: per_class.collect(),
            energy_gap: prediction.energy_gap,
        })
    }
}
