//! What the user may say about the values of masks.

use std::str::FromStr;

use crate::io::images::Colour;

/// The mask values that are foreground.
///
/// ```
/// use holseg::data::Class;
///
/// assert_eq!("1,2".parse(), Ok(Class::Values(vec![1, 2])));
/// assert_eq!("#E2A929".parse(), Ok(Class::Colours(vec![[0xe2, 0xa9, 0x29]])));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Class {
    /// The one value besides 0. A set with more is refused.
    #[default]
    Auto,
    /// Every value but 0.
    Nonzero,
    /// These values.
    Values(Vec<u16>),
    /// These colours, as red, green and blue, wherever each file's palette has them.
    Colours(Vec<[u8; 3]>),
}

pub(crate) fn colour(text: &str) -> Option<Colour> {
    let digits = text.strip_prefix('#').filter(|digits| digits.len() == 6 && !digits.starts_with('+'))?;
    u32::from_str_radix(digits, 16).ok().map(u32::to_be_bytes).map(|[_, colour @ ..]| colour)
}

impl FromStr for Class {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "nonzero" {
            return Ok(Self::Nonzero);
        }
        let parts = || text.split(',').map(str::trim);
        let values = parts().map(|value| value.parse::<u16>().ok()).collect::<Option<_>>().map(Self::Values);
        values.or_else(|| parts().map(colour).collect::<Option<_>>().map(Self::Colours)).ok_or_else(|| {
            "expected `nonzero`, values from 0 to 65535 such as `1` or `1,2`, or colours such as '#E2A929'".into()
        })
    }
}

/// The mask value that is left out of training and of every metric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Void {
    /// Index 255 of a class palette, unless the set holds nothing but 0 and 255.
    #[default]
    Auto,
    /// No value.
    None,
    /// This value.
    Value(u16),
    /// This colour.
    Colour([u8; 3]),
}

impl FromStr for Void {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "none" {
            return Ok(Self::None);
        }
        let void = text.parse().ok().map(Self::Value).or_else(|| colour(text).map(Self::Colour));
        void.ok_or_else(|| "expected `none`, a value from 0 to 65535, or a colour such as '#E0E0C0'".into())
    }
}
