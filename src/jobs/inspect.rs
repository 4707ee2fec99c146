//! Showing how images and labels are paired and read.

use std::path::{Path, PathBuf};

use super::{Event, Runner};
use crate::Result;
use crate::io::picture::save_result;
use crate::io::{CONTACT_SHEET, Inspection, LabelFiles, Seal, inspect, list_images, refuse_inputs};

/// Reads a training set as training would, and draws it.
#[derive(Clone, Debug, Default)]
pub struct InspectJob {
    /// A folder of images, or one file.
    pub images: PathBuf,
    /// Where their labels are, and how to read them.
    pub labels: LabelFiles,
    /// The contact sheet of overlays to write, as a PNG.
    pub sheet: Option<PathBuf>,
    /// Whether the sheet otherwise goes into the current folder, if its usual name is free there.
    pub tries_usual_sheet: bool,
}

/// What an [`InspectJob`] has found.
#[non_exhaustive]
pub struct Inspected {
    /// The pairs, the notes and the problems.
    pub inspection: Inspection,
    /// Where the contact sheet is.
    pub sheet: Option<PathBuf>,
}

impl InspectJob {
    /// The set's problems are part of the result, and no error.
    pub fn run(&self, runner: &Runner<'_>) -> Result<Inspected> {
        if let Some(path) = &self.sheet {
            self.refuse_listed(path)?;
            runner.check_side_output(path, Seal::Png)?;
        }
        let mut inspection = inspect(&self.images, &self.labels, &|done| runner.tell(Event::Working("reading", done)))?;
        let path = self.sheet.clone().or(self.tries_usual_sheet.then(|| CONTACT_SHEET.into()));
        let mut sheet = None;
        if let (Some(path), Some(picture)) = (path, &inspection.sheet) {
            refuse_inputs(&path, inspection.paths.iter().map(PathBuf::as_path))?;
            match save_result(runner.writer(), &picture.clone().into(), None, &path) {
                Ok(()) => sheet = Some(path),
                Err(error) if self.sheet.is_none() => runner.tell(Event::Warning(&runner.worded(error))),
                Err(error) => return Err(error),
            }
        }
        inspection.notes.iter().for_each(|note| runner.note(note));
        inspection.notes.iter_mut().chain(&mut inspection.problems).for_each(|text| *text = runner.worded(&text));
        Ok(Inspected { inspection, sheet })
    }

    /// Refuses a file that is among the images or the labels, be it paired or not.
    fn refuse_listed(&self, file: &Path) -> Result<()> {
        let LabelFiles { masks, trimaps, boxes, .. } = &self.labels;
        for root in [masks, trimaps, boxes].into_iter().flatten().chain([&self.images]).filter(|_| file.exists()) {
            refuse_inputs(file, list_images(root).unwrap_or_default().iter().map(|entry| &*entry.path))?;
        }
        Ok(())
    }
}
