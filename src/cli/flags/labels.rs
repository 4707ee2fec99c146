//! The flags that say where labels are and how to read them.

use std::path::PathBuf;

use holseg::io::{Class, ClassChoice, Coding, LabelFiles, Void};

/// Full masks, as a result is scored against.
#[derive(clap::Args)]
pub struct Masks {
    /// The true masks or annotation files: a folder whose files are named as the images, or one file
    #[arg(long, value_name = "PATH")]
    pub masks: PathBuf,
    /// The foreground: values (`1`, `1,2`, `0` for black), a colour ('#E2A929'), `nonzero`, or names (`cow`)
    #[arg(long, value_name = "C")]
    class: Option<Foreground>,
    /// Several classes: `all`, or a list such as `1,2+3` or `road,water` [default: those of the model, if it has any]
    #[arg(long, value_name = "LIST", conflicts_with = "class")]
    classes: Option<ClassChoice>,
    /// The value or colour to leave out, or `none` [default: index 255 of a class palette]
    #[arg(long, value_name = "V")]
    void: Option<Void>,
    /// Where each image has several label files: how the names of those to read end
    #[arg(long, value_name = "TEXT")]
    suffix: Option<String>,
}

impl Masks {
    /// How to choose and read them.
    pub fn files(&self) -> LabelFiles {
        let Foreground { class, names } = self.class.clone().unwrap_or_default();
        let coding = Coding { class, void: self.void.unwrap_or_default() };
        LabelFiles {
            coding,
            names,
            classes: self.classes.clone(),
            suffix: self.suffix.clone(),
            ..LabelFiles::default()
        }
    }
}

/// The foreground of images of labels, and of annotation files.
#[derive(Clone, Default)]
pub struct Foreground {
    pub class: Class,
    pub names: Vec<String>,
}

impl std::str::FromStr for Foreground {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Vec<String> = text.split(',').map(|part| part.trim().to_owned()).collect();
        let is_value = |part: &String| {
            part == "nonzero" || part.starts_with('#') || part.chars().all(|char| "0123456789+-".contains(char))
        };
        let (values, names): (Vec<_>, _) = parts.iter().cloned().partition(is_value);
        let class = if values.is_empty() { Class::Auto } else { values.join(",").parse()? };
        Ok(Self {
            class,
            names: names.iter().map(|name: &String| name.trim_start_matches("name:").to_owned()).collect(),
        })
    }
}

/// Labels of any kind, as a model is trained on.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("labels").args(["masks", "trimaps", "boxes"]).required(true).multiple(true))]
pub struct Labels {
    /// Full masks, as images or as LabelMe, COCO, CVAT, YOLO or VOC files: a folder, even the images' own, or one file
    #[arg(long, value_name = "PATH")]
    masks: Option<PathBuf>,
    /// Trimaps or scribbles: 0 is background, 255 foreground, and anything between unknown. With --classes, strokes
    /// have a value for each class, on 0 or 255
    #[arg(long, value_name = "PATH")]
    trimaps: Option<PathBuf>,
    /// Bounding boxes, in VOC or CVAT XML, YOLO text, LabelMe JSON or COCO JSON
    #[arg(long, value_name = "PATH")]
    boxes: Option<PathBuf>,
    /// Images that hold no foreground and need no labels. Naming the images' own folder takes all that have none
    #[arg(long, value_name = "PATH")]
    negatives: Option<PathBuf>,
    /// The foreground: values (`1`, `1,2`, `0` for black), a colour ('#E2A929'), `nonzero`, names (`cow`), or `10,cow`
    #[arg(long, value_name = "C")]
    class: Option<Foreground>,
    /// Several classes in one model: `all`, or a list of values, colours or names, in which `a+b` makes one class of two
    #[arg(long, value_name = "LIST", conflicts_with_all = ["class", "foreground", "background"])]
    classes: Option<ClassChoice>,
    /// The value or colour of masks to leave out, or `none` [default: index 255 of a class palette]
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
    /// Where each image has several label files: how the names of those to read end
    #[arg(long, value_name = "TEXT")]
    suffix: Option<String>,
    #[command(flatten)]
    units: Units,
}

/// The units of images, where their numbers do not show them.
#[derive(clap::Args)]
pub struct Units {
    /// The number that stands for white in the images, such as 4095 for 12 bits [default: what their numbers show]
    #[arg(long, value_name = "N", value_parser = above_zero)]
    pub white: Option<f32>,
}

fn above_zero(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|&number: &f32| number.is_normal() && number > 0.0).ok_or("expected a number above 0")
}

impl Labels {
    pub fn files(&self) -> LabelFiles {
        let Foreground { class, names } = self.class.clone().unwrap_or_default();
        LabelFiles {
            masks: self.masks.clone(),
            trimaps: self.trimaps.clone(),
            boxes: self.boxes.clone(),
            coding: Coding { class, void: self.void.unwrap_or_default() },
            classes: self.classes.clone(),
            foreground: self.foreground,
            background: self.background,
            unknown: self.unknown,
            names,
            negatives: self.negatives.clone(),
            suffix: self.suffix.clone(),
            white: self.units.white,
        }
    }
}
