//! The classes in predicted masks.

use super::{Found, label_of};
use crate::Result;
use crate::data::{BACKGROUND, Classes, Code, Mask, VOID};
use crate::io::Entry;
use crate::io::masks::{Kind, Layers, MaskFile, ReadOptions, Survey};
use crate::io::picture::recorded_classes;

/// What is known of some predictions before their true masks are read.
#[derive(Default)]
pub struct Predictions {
    /// The classes of the model, if holseg has written them.
    pub model: Option<Classes>,
    /// Otherwise, the values that they hold.
    pub found: Vec<Found>,
}

impl Predictions {
    /// Reads what holseg has recorded in them. It must be the same in all that have a record.
    pub fn recorded(entries: &[Entry]) -> Result<Self> {
        let mut records = entries.iter().filter_map(|entry| Some((entry, recorded_classes(&entry.path)?)));
        let Some((first, model)) = records.next() else { return Ok(Self::default()) };
        match records.find(|(_, classes)| *classes != model) {
            Some((other, _)) => Err(other.error(format!("is from a model with other classes than {first}"))),
            None => Ok(Self { model: Some(model), found: Vec::new() }),
        }
    }

    /// Looks through predictions that have no record, since they may hold a class that no true mask does.
    pub fn survey(&mut self, entries: &[Entry]) {
        let survey = Survey::new(&entries.iter().collect::<Vec<_>>(), ReadOptions::default());
        for value in survey.found().into_iter().filter(|&value| value < VOID.into()) {
            let file = survey.files.iter().find(|file| file.values.contains_key(&value)).expect("one that holds it");
            self.found.push(Found { code: Code { value: Some(value), ..Code::default() }, file: file.entry.clone() });
        }
    }

    /// A prediction in the labels of the classes that it is scored by.
    pub fn read(&self, entry: &Entry, classes: &Classes) -> Result<Mask> {
        let file = MaskFile::open(entry, Layers { has_no_gaps: true, ..Layers::default() })?;
        let values = file.distinct();
        let code = |value: u16| Code {
            value: (file.kind != Kind::Colour).then_some(value),
            colour: file.colour(value),
            ..Code::default()
        };
        // Another program may write the masks' own values or colours, where holseg would write the classes' numbers.
        let as_in_masks = |value: u16| {
            let is_written = |own: &Code| (own.value.is_some() || own.colour.is_some()) && own.matches(&code(value));
            classes.named().iter().position(|class| class.codes.iter().any(is_written)).map(|label| label as u8)
        };
        let is_as_in_masks = self.model.is_none()
            && values.iter().all(|&value| as_in_masks(value).is_some() || value == u16::from(VOID));
        let label = |value: u16| {
            if is_as_in_masks {
                return as_in_masks(value);
            }
            let written = self.model.as_ref().unwrap_or(classes).named().iter();
            let mut own = written.filter(|class| {
                if file.kind == Kind::Colour {
                    file.colour(value) == Some(class.colour)
                } else {
                    value == u16::from(class.value)
                }
            });
            own.next().map(|class| class.codes.iter().find_map(|code| label_of(classes, code)).unwrap_or(BACKGROUND))
        };
        let mut labels = vec![VOID; 1 << 16];
        for &value in &values {
            let unknown = || {
                entry.error(format!(
                    "holds {}, which stands for none of {}",
                    code(value).as_written(),
                    classes.describe()
                ))
            };
            let lack = if value == u16::from(VOID) {
                Some(VOID)
            } else {
                (classes.has_background() && self.model.is_none()).then_some(BACKGROUND)
            };
            labels[usize::from(value)] = label(value).or(lack).ok_or_else(unknown)?;
        }
        Ok(Mask::from_labels(file.width, file.values.iter().map(|&value| labels[usize::from(value)]).collect()))
    }
}
