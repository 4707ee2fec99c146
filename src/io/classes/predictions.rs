//! The classes in predicted masks.

use std::path::Path;

use super::{ClassChoice, ClassPictures, Found, Zero, aligned, label_of, void_beside};
use crate::Result;
use crate::data::{BACKGROUND, Classes, Code, Mask, VOID};
use crate::io::Entry;
use crate::io::masks::{Layers, Legend, MaskFile, ReadOptions, Survey};
use crate::io::picture::recorded_classes;

/// Predictions that are to be scored against a set.
pub struct Predictions<'a> {
    pub root: &'a Path,
    pub entries: &'a [Entry],
    /// The classes of their model, if holseg has written them.
    pub model: Option<Classes>,
}

impl<'a> Predictions<'a> {
    /// Reads what holseg has recorded in them. It must be the same in all that have a record.
    pub fn new(root: &'a Path, entries: &'a [Entry]) -> Result<Self> {
        let mut records = entries.iter().filter_map(|entry| Some((entry, recorded_classes(&entry.path)?)));
        let first = records.next();
        if let Some((first, model)) = &first
            && let Some((other, _)) = records.find(|(_, classes)| classes != model)
        {
            return Err(other.error(format!("is from a model with other classes than {first}")));
        }
        Ok(Self { root, entries, model: first.map(|(_, model)| model) })
    }

    /// A prediction of a model, in the labels of the classes that it is scored by.
    pub fn read(entry: &Entry, model: &Classes, classes: &Classes) -> Result<Mask> {
        let file = MaskFile::open(entry, Layers { has_no_gaps: true, ..Layers::default() })?;
        let mut labels = vec![None; 1 << 16];
        labels[usize::from(VOID)] = Some(VOID);
        for (own, class) in model.named().iter().enumerate() {
            let by_code = || class.codes.iter().find_map(|code| label_of(classes, code)).unwrap_or(BACKGROUND);
            labels[usize::from(class.value)] = Some(if model == classes { own as u8 } else { by_code() });
        }
        let unknown = |value: u16| entry.error(format!("holds {value}, which stands for none of {}", model.describe()));
        let labels = file.values.iter().map(|&value| labels[usize::from(value)].ok_or_else(|| unknown(value)));
        Ok(Mask::from_labels(file.width, labels.collect::<Result<_>>()?))
    }
}

/// Predictions from another program. They are coded as the true labels are, or hold the numbers that holseg would give
/// the classes.
pub struct Unrecorded {
    pictures: ClassPictures,
    /// Each of their codes, as it is matched with those of the truth. None where they hold those numbers.
    codes: Option<Vec<Found>>,
    /// Their classes that the truth lacks.
    pub others: Vec<Found>,
}

impl Unrecorded {
    pub fn new(predictions: &Predictions<'_>, truth: &[Found], choice: &ClassChoice) -> Result<Self> {
        let mut survey = Survey::new(&predictions.entries.iter().collect::<Vec<_>>(), ReadOptions::default());
        if let Some((_, error)) = survey.failures.pop() {
            return Err(error);
        }
        let truth: Vec<&Code> = truth.iter().map(|found| &found.code).collect();
        let is_drawn = truth.iter().all(|code| code.value.is_none() && code.colour.is_none());
        let (void, zero) =
            (void_beside(truth.iter().copied(), &survey), if is_drawn { Zero::Background } else { Zero::Unknown });
        let pictures = ClassPictures::new(survey, predictions.root, &ClassChoice::All, void, zero)?;
        let codes = aligned(&pictures.found, &truth);
        let is_class = |found: &&Found| {
            !(is_drawn && pictures.found.iter().any(|own| own.code.is_blank() && own.code.matches(&found.code)))
        };
        let is_other = |found: &&Found| !truth.iter().any(|code| code.matches(&found.code));
        let others: Vec<Found> = codes.iter().filter(is_class).filter(is_other).cloned().collect();
        let count = if let ClassChoice::Listed(listed) = choice { listed.len() } else { truth.len() };
        let are_counted =
            pictures.found.iter().all(|found| found.code.value.is_some_and(|value| usize::from(value) <= count));
        let is_numbered = if !is_drawn {
            are_counted
                && !others.is_empty()
                && truth.iter().any(|code| code.value.is_none_or(|value| value >= VOID.into()))
        } else if codes.iter().filter(is_class).all(|found| found.code.name.is_some()) {
            false
        } else {
            // COCO's numbers may serve as values, but YOLO's count from 0.
            !others.is_empty()
                || truth.iter().any(|code| code.number == Some(0))
                || (are_counted && *choice != ClassChoice::All)
        };
        Ok(Self {
            pictures,
            codes: (!is_numbered).then_some(codes),
            others: if is_numbered { Vec::new() } else { others },
        })
    }

    /// How to read them. Its note says if their values are taken for the numbers of the classes.
    pub fn legend(&self, classes: &Classes) -> Result<Legend> {
        if let Some(codes) = &self.codes {
            return Ok(self
                .pictures
                .legend(codes.iter().map(|found| label_of(classes, &found.code).unwrap_or(BACKGROUND))));
        }
        let label = |Found { code, file }: &Found| {
            let label = classes.named().iter().position(|class| Some(class.value.into()) == code.value);
            label.map(|label| label as u8).ok_or_else(|| {
                file.error(format!(
                    "holds {}, which is the number of none of {}; name the predictions' values in a classes.txt beside them",
                    code.as_written(),
                    classes.describe()
                ))
            })
        };
        let mut legend =
            self.pictures.legend(self.pictures.found.iter().map(label).collect::<Result<Vec<_>>>()?.into_iter());
        legend.note = Some(format!("the predictions' values from 1 up are taken for {}", classes.describe()));
        Ok(legend)
    }
}
