//! The flags that say where labels are and how to read them.

use std::path::PathBuf;

use holseg::data::{Class, Coding, LabelFiles, Void};

use super::report::misuse;

/// Full masks, as a result is scored against.
#[derive(clap::Args)]
pub struct Masks {
    /// The true masks: a folder whose files are named as the images, or one file
    #[arg(long, value_name = "PATH")]
    pub masks: PathBuf,
    /// The foreground's values (`1`, `1,2`, `0` for black) or `nonzero` [default: the one value besides 0]
    #[arg(long, value_name = "C")]
    class: Option<Class>,
    /// The value to leave out, or `none` [default: index 255 of a class palette]
    #[arg(long, value_name = "V")]
    void: Option<Void>,
}

impl Masks {
    pub fn coding(&self) -> Coding {
        Coding { class: self.class.clone().unwrap_or_default(), void: self.void.unwrap_or_default() }
    }
}

/// The foreground of images of labels, and of boxes.
#[derive(Clone, Default)]
pub struct Foreground {
    pub class: Class,
    pub names: Vec<String>,
    /// As it was written. Where there are only boxes, a number is a name too.
    parts: Vec<String>,
}

impl std::str::FromStr for Foreground {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Vec<String> = text.split(',').map(|part| part.trim().to_owned()).collect();
        let is_value = |part: &String| part == "nonzero" || part.chars().all(|char| "0123456789+-".contains(char));
        let (values, names): (Vec<_>, _) = parts.iter().cloned().partition(is_value);
        let class = if values.is_empty() { Class::Auto } else { values.join(",").parse()? };
        let plain = |names: Vec<String>| names.iter().map(|name| name.trim_start_matches("name:").to_owned()).collect();
        Ok(Self { class, names: plain(names), parts: plain(parts) })
    }
}

/// Labels of any kind, as a model is trained on.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("labels").args(["masks", "trimaps", "boxes"]).required(true).multiple(true))]
pub struct Labels {
    /// Full masks: a folder whose files are named as the images, or one file
    #[arg(long, value_name = "PATH")]
    masks: Option<PathBuf>,
    /// Trimaps or scribbles: 0 is background, 255 foreground, and anything between unknown
    #[arg(long, value_name = "PATH")]
    trimaps: Option<PathBuf>,
    /// Bounding boxes in VOC XML
    #[arg(long, value_name = "PATH")]
    boxes: Option<PathBuf>,
    /// The foreground: values (`1`, `1,2`, `0` for black) or `nonzero`, names of boxes (`cow`), or both (`10,cow`)
    #[arg(long, value_name = "C")]
    class: Option<Foreground>,
    /// The value of masks to leave out, or `none` [default: index 255 of a class palette]
    #[arg(long, value_name = "V")]
    void: Option<Void>,
    /// The value of trimaps that is foreground, if --class names another for masks
    #[arg(long, value_name = "V", requires = "trimaps")]
    foreground: Option<u16>,
    /// The value of trimaps that is background
    #[arg(long, value_name = "V", requires = "trimaps")]
    background: Option<u16>,
    /// The value of trimaps that is unknown, such as 0 for scribbles
    #[arg(long, value_name = "V", requires = "trimaps")]
    unknown: Option<u16>,
}

impl Labels {
    pub fn are_weak(&self) -> bool {
        self.trimaps.is_some() || self.boxes.is_some()
    }

    pub fn files(&self) -> LabelFiles {
        let Foreground { class, mut names, parts } = self.class.clone().unwrap_or_default();
        if self.masks.is_none() && self.trimaps.is_none() && class != Class::Nonzero {
            names = parts;
        }
        if let (Some(name), None) = (names.first(), &self.boxes) {
            misuse(format_args!("--class {name} is a name, which only boxes have; masks take values, or `nonzero`"));
        }
        LabelFiles {
            masks: self.masks.clone(),
            trimaps: self.trimaps.clone(),
            boxes: self.boxes.clone(),
            coding: Coding { class, void: self.void.unwrap_or_default() },
            foreground: self.foreground,
            background: self.background,
            unknown: self.unknown,
            names,
        }
    }
}
