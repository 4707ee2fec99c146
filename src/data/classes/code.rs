//! How the files of a set write a class.

use serde::{Deserialize, Serialize};

/// What lists of names call the pixels that are in no class, and those that have no label.
pub(crate) const BACKGROUND_NAMES: [&str; 2] = ["background", "bg"];
pub(crate) const UNLABELLED_NAMES: [&str; 5] = ["unlabeled", "unlabelled", "void", "unknown", "none"];

/// A value or colour in masks, or a kind of object in annotation files. It has whichever fields the files give.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Code {
    /// A grey value or an index into a palette.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<u16>,
    /// The number of a class in COCO or YOLO files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<u16>,
    /// Red, green and blue.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub colour: Option<[u8; 3]>,
    /// Its name in annotation files, or in a list of names beside the masks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// A colour as it is written on the command line.
pub(crate) fn hex([red, green, blue]: [u8; 3]) -> String {
    format!("#{red:02X}{green:02X}{blue:02X}")
}

impl Code {
    /// Whether both stand for one class. The first of value, colour, name and number that both have decides.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        fn agree<T: PartialEq>(own: Option<T>, other: Option<T>) -> Option<bool> {
            Some(own? == other?)
        }
        // What a mask leaves blank is no shape, though YOLO numbers its first class 0.
        let number = |code: &Self| code.value.filter(|_| code.colour.is_none() || !code.is_blank()).or(code.number);
        agree(self.value, other.value)
            .or(agree(self.colour, other.colour))
            .or_else(|| self.same_name(other))
            .or(agree(number(self), number(other)))
            .unwrap_or(false)
    }

    /// Whether it is what masks hold where nothing is drawn: 0 or black, unless that has the name of a real class.
    pub(crate) fn is_blank(&self) -> bool {
        let is_zero = self.value.map_or(self.colour == Some([0; 3]), |value| value == 0);
        is_zero && (self.name.is_none() || self.is_called(&BACKGROUND_NAMES) || self.is_called(&UNLABELLED_NAMES))
    }

    /// Whether its name is one of some in lower case.
    pub(crate) fn is_called(&self, names: &[&str]) -> bool {
        self.name.as_ref().is_some_and(|name| names.contains(&name.to_lowercase().trim_matches('_')))
    }

    /// Whether both have names, and those agree, whatever their case.
    pub(crate) fn same_name(&self, other: &Self) -> Option<bool> {
        Some(self.name.as_ref()?.to_lowercase() == other.name.as_ref()?.to_lowercase())
    }

    /// How the user would name it: by its value or colour, which masks themselves hold, or else by its name.
    pub(crate) fn as_written(&self) -> String {
        self.value.map(|value| value.to_string()).or(self.colour.map(hex)).unwrap_or_else(|| self.to_string())
    }
}

/// Its name, or else what stands for it.
impl std::fmt::Display for Code {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let number = self.value.or(self.number).map(|number| number.to_string());
        formatter.write_str(&self.name.clone().or(number).or(self.colour.map(hex)).unwrap_or_default())
    }
}
