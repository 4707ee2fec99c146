//! What the user may say about several classes.

use std::str::FromStr;

use crate::data::{Code, MAX_CLASSES};
use crate::io::masks::colour;

/// The classes of a model.
///
/// ```
/// use holseg::data::ClassChoice;
///
/// assert_eq!("all".parse(), Ok(ClassChoice::All));
/// let Ok(ClassChoice::Listed(classes)) = "road, 3+4, #E2A929, 7-9".parse() else { panic!() };
/// assert_eq!(classes.iter().map(Vec::len).collect::<Vec<_>>(), [1, 2, 1, 1, 1, 1]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClassChoice {
    /// Every value, colour or name that the labels hold.
    All,
    /// These, each made of one or more codes. All else is background.
    Listed(Vec<Vec<Code>>),
}

fn code(text: &str) -> Result<Code, String> {
    let code = match text.strip_prefix("name:") {
        Some(name) => Code { name: Some(name.into()), ..Code::default() },
        None if text.starts_with('#') => Code {
            colour: Some(colour(text).ok_or(format!("{text} is no colour such as '#E2A929'"))?),
            ..Code::default()
        },
        None if let Ok(value) = text.parse() => Code { value: Some(value), ..Code::default() },
        None => Code { name: Some(text.into()), ..Code::default() },
    };
    let expected = "expected `all`, or values, colours or names between commas, such as `1,2+3` or `road,water`";
    if code.name.as_deref() == Some("") { Err(expected.into()) } else { Ok(code) }
}

/// The classes of one item of a list: one, or a class for each value of a range.
fn classes_of(item: &str) -> Result<Vec<Vec<Code>>, String> {
    match item.split_once('-').map(|(first, last)| (first.parse::<u16>(), last.parse::<u16>())) {
        Some((Ok(first), Ok(last))) if first <= last => {
            Ok((first..=last).map(|value| vec![Code { value: Some(value), ..Code::default() }]).collect())
        }
        _ => Ok(vec![item.split('+').map(str::trim).map(code).collect::<Result<_, _>>()?]),
    }
}

impl FromStr for ClassChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "all" {
            return Ok(Self::All);
        }
        let mut classes = Vec::new();
        for item in text.split(',') {
            classes.extend(classes_of(item.trim())?);
            if classes.len() > MAX_CLASSES {
                return Err(format!("at most {MAX_CLASSES} classes are supported"));
            }
        }
        Ok(Self::Listed(classes))
    }
}
