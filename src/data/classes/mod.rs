//! The classes that the labels of a mask stand for.

mod code;
mod counts;
mod matrix;

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::code::Code;
pub(crate) use self::code::{BACKGROUND_NAMES, UNLABELLED_NAMES, hex};
pub(crate) use self::counts::ClassCounts;
pub use self::matrix::ConfusionMatrix;
use super::{BACKGROUND, FOREGROUND, VOID};
use crate::error::list;
use crate::{Error, Result, ensure};

/// The most classes, besides the background.
pub const MAX_CLASSES: usize = 254;

/// One class, or the background.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NamedClass {
    /// What reports call it.
    pub name: String,
    /// Its index in the palette of a predicted mask.
    pub value: u8,
    /// Its colour there.
    pub colour: [u8; 3],
    /// All that stood for it in the files of the labels.
    pub codes: Vec<Code>,
}

/// What each label of a mask stands for. The default is one foreground without a name, on a background.
///
/// ```
/// use holseg::data::Classes;
///
/// let classes = Classes::with_background(["road", "water"])?;
/// assert_eq!((classes.labels(), classes.find("water")?), (3, 2));
/// # Ok::<(), holseg::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Listed", into = "Listed")]
pub struct Classes {
    named: Arc<[NamedClass]>,
    has_background: bool,
}

/// Classes as they are written in a file.
#[derive(Serialize, Deserialize)]
struct Listed {
    background: bool,
    labels: Vec<NamedClass>,
}

impl From<Classes> for Listed {
    fn from(classes: Classes) -> Self {
        Self { background: classes.has_background, labels: classes.named.to_vec() }
    }
}

impl TryFrom<Listed> for Classes {
    type Error = Error;

    fn try_from(listed: Listed) -> Result<Self> {
        Self::from_labels(listed.labels, listed.background)
    }
}

impl Default for Classes {
    fn default() -> Self {
        Self { named: Arc::default(), has_background: true }
    }
}

/// A colour for a class that has none of its own. The first few differ to colour-blind eyes too.
pub(crate) fn usual_colour(index: usize) -> [u8; 3] {
    /// Paul Tol's "vibrant" scheme, and some of his "muted" one.
    const FIRST: [u32; 12] = [
        0xEE7733, 0x0077BB, 0xEE3377, 0x009988, 0xDDCC77, 0x332288, 0xCC3311, 0x33BBEE, 0x117733, 0xAA4499, 0x999933,
        0x882255,
    ];
    // The others step through each of red, green and blue at its own pace.
    let other = || [97, 57, 151].map(|pace| 40 + (index * pace % 211) as u8);
    FIRST.get(index).map(|colour| colour.to_be_bytes()).map_or_else(other, |[_, colour @ ..]| colour)
}

impl Classes {
    /// Classes for the labels from 0 up, where every pixel is of one of them.
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        Self::numbered(names.into_iter().map(Into::into).collect(), false)
    }

    /// Classes for the labels from 1 up. Label 0 is the background, which has no part in the mean IoU.
    pub fn with_background(names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        Self::numbered(["background".into()].into_iter().chain(names.into_iter().map(Into::into)).collect(), true)
    }

    fn numbered(names: Vec<String>, has_background: bool) -> Result<Self> {
        let class = |(label, name): (usize, String)| NamedClass {
            codes: vec![Code { value: Some(label as u16), name: Some(name.clone()), ..Code::default() }],
            name,
            value: label as u8,
            colour: label.checked_sub(has_background.into()).map_or([0; 3], usual_colour),
        };
        Self::from_labels(names.into_iter().enumerate().map(class).collect(), has_background)
    }

    pub(crate) fn from_labels(labels: Vec<NamedClass>, has_background: bool) -> Result<Self> {
        let count = labels.len().saturating_sub(has_background.into());
        ensure!(count <= MAX_CLASSES, "there are {count} classes; at most {MAX_CLASSES} are supported");
        ensure!(labels.len() >= 2, "there must be two classes, or one and a background");
        for (label, class) in labels.iter().enumerate() {
            let is_taken = class.value == VOID || labels[..label].iter().any(|other| other.value == class.value);
            ensure!(!is_taken, "the class {:?} has the value {}, which is taken", class.name, class.value);
        }
        Ok(Self { named: labels.into(), has_background })
    }

    /// The class of each label, with the background first if there is one. Empty for the default.
    pub fn named(&self) -> &[NamedClass] {
        &self.named
    }

    /// Whether it is not the default.
    pub fn is_named(&self) -> bool {
        !self.named.is_empty()
    }

    /// Whether label 0 stands for all that is in no class.
    pub fn has_background(&self) -> bool {
        self.has_background
    }

    /// The number of labels, the background's included.
    pub fn labels(&self) -> usize {
        self.named.len().max(2)
    }

    /// The labels that the mean IoU is taken over: all but the background.
    pub fn scored(&self) -> Range<u8> {
        self.has_background.into()..self.labels() as u8
    }

    /// The scores that a model gives each pixel: one for each label. One class on a background needs only its own.
    pub fn planes(&self) -> usize {
        self.with_planes().len()
    }

    /// The label of each of those planes.
    pub(crate) fn with_planes(&self) -> Range<u8> {
        if self.scored() == (FOREGROUND..FOREGROUND + 1) { self.scored() } else { 0..self.labels() as u8 }
    }

    /// The label that prediction gives a pixel without data.
    pub(crate) fn gap_label(&self) -> u8 {
        if self.has_background { BACKGROUND } else { VOID }
    }

    /// An image in which nothing is drawn has label 0 all over. Refuses that if label 0 is just one of the classes.
    pub(crate) fn check_negatives(&self) -> Result<()> {
        let is_blank = self.has_background || self.named[0].codes.iter().any(Code::is_blank);
        ensure!(
            is_blank,
            "the option `negatives` needs a background, but every pixel is of one of {}",
            self.describe()
        );
        Ok(())
    }

    /// The label of the class that has a name, or else a value or colour in predicted masks.
    pub fn find(&self, text: &str) -> Result<u8> {
        ensure!(self.is_named(), "{text:?} names a class, but the model was trained without the option `classes`");
        let (name, all) = (text.trim_start_matches("name:").to_lowercase(), || self.named.iter());
        let is_coded = |class: &NamedClass| class.value.to_string() == name || hex(class.colour).to_lowercase() == name;
        let label = all().position(|class| class.name.to_lowercase() == name).or_else(|| all().position(is_coded));
        let lack = || Error::Invalid(format!("the model has no class {text:?}; its classes are {}", self.describe()));
        label.map(|label| label as u8).ok_or_else(lack)
    }

    /// The names, for a message.
    pub(crate) fn describe(&self) -> String {
        list(self.scored().map(|label| format!("{:?}", self.named[usize::from(label)].name)))
    }
}
