//! What is understood of a set, before any training.

use std::path::{Path, PathBuf};

use image::RgbImage;
use serde::Serialize;

use super::{ExampleFiles, LabelFiles};
use crate::data::{Annotation, ClassCounts, Classes, Examples, ImageSummary, Mask, SetImage, VOID, common_units, hex};
use crate::io::legend::with_legend;
use crate::io::picture::{contact_sheet, labelled, thumbnail, tinted_by_class};
use crate::parallel::stream;
use crate::{Error, Result};

/// A contact sheet shows at most this many images, spread evenly over the set, at this size.
const MAX_SHOWN: usize = 48;
const SIDE: usize = 240;

/// An image with its label, as training will see them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Pair {
    /// The image's file.
    pub image: String,
    /// Its page, in a stack.
    pub page: Option<usize>,
    /// The label's file, unless the image is a negative.
    pub label: String,
    /// `mask`, `trimap` or `boxes`.
    pub kind: &'static str,
    /// The image's width as viewers show it.
    pub width: usize,
    /// Its height.
    pub height: usize,
    /// Its channels.
    pub channels: usize,
    /// The pixels that are known to be foreground, or of any class.
    pub foreground: usize,
    /// Those known to be background.
    pub background: usize,
    /// Those that are void, without data, in a trimap's band, or inside a box.
    pub unknown: usize,
    /// The number of boxes.
    pub boxes: usize,
}

/// How much of one class a set holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClassSummary {
    /// Its name.
    pub class: String,
    /// Its value in predicted masks.
    pub value: u8,
    /// Its colour there, as in `#E2A929`.
    pub colour: String,
    /// The pixels that are known to be of it.
    pub pixels: usize,
    /// Its boxes.
    pub boxes: usize,
    /// The images that have any of either.
    pub images: usize,
}

/// The summaries of the classes of a set, before any image has been counted.
fn empty_summaries(classes: &Classes) -> Vec<ClassSummary> {
    let named = classes.named().iter().skip(classes.scored().start.into());
    named
        .map(|own| ClassSummary {
            class: own.name.clone(),
            value: own.value,
            colour: hex(own.colour),
            pixels: 0,
            boxes: 0,
            images: 0,
        })
        .collect()
}

/// What [`inspect`] has found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// Every pair that can be read.
    pub pairs: Vec<Pair>,
    /// Each class but the background, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<ClassSummary>,
    /// How the labels are understood.
    pub encodings: Vec<String>,
    /// What is done to them that was not asked for.
    pub notes: Vec<String>,
    /// All that training would refuse.
    pub problems: Vec<String>,
    /// Some of the images with their labels drawn on them, in the order of `pairs`.
    #[serde(skip)]
    pub sheet: Option<RgbImage>,
    /// The files that were paired.
    #[serde(skip)]
    pub paths: Vec<PathBuf>,
}

/// Reads a whole set, and goes on past its problems. Only wrong usage is an error.
///
/// ```
/// use holseg::data::{LabelFiles, inspect};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let [images, masks] = ["images", "masks"].map(|name| folder.path().join(name));
/// # let scene = holseg::experiment::scenes::scene(32, 0);
/// # for path in [images.join("a.png"), images.join("b.png"), masks.join("a.png")] { scene.mask().save(&path)?; }
/// let found = inspect(&images, &LabelFiles { masks: Some(masks), ..LabelFiles::default() }, &|_done| {})?;
/// assert_eq!(found.pairs.len(), 1);
/// assert!(found.problems[0].contains("b.png: has no mask"));
/// # Ok::<(), holseg::Error>(())
/// ```
pub fn inspect(images: &Path, labels: &LabelFiles, progress: &dyn Fn(f64)) -> Result<Inspection> {
    let (mut problems, mut found) = (Vec::new(), Inspection::default());
    match ExampleFiles::gather(images, labels, &mut problems) {
        Ok(files) => found = read_all(&files, &mut problems, progress)?,
        Err(error @ Error::Usage(_)) => return Err(error),
        Err(error) => problems.push(error),
    }
    Ok(Inspection { problems: problems.iter().map(Error::to_string).collect(), ..found })
}

fn read_all(files: &ExampleFiles, problems: &mut Vec<Error>, progress: &dyn Fn(f64)) -> Result<Inspection> {
    let (count, mut pairs, mut panels) = (files.count(), Vec::<Pair>::new(), Vec::new());
    let (classes, mut profiles) = (files.classes(), Vec::new());
    let mut summaries = empty_summaries(classes);
    let read = |index: usize| {
        let ((entry, label), example) = (&files.files[index], files.load(index)?);
        let (image, mask) = (example.image(), example.mask());
        let (boxes, counts) = (example.annotation().boxes(), ClassCounts::of([mask.labels()]));
        let kind = match example.annotation() {
            Annotation::Trimap => "trimap",
            Annotation::Boxes(_) | Annotation::ClassBoxes(_) => "boxes",
            Annotation::Mask | Annotation::Unlabeled => "mask",
        };
        let boxes_of = |class: u8| boxes.iter().flatten().filter(|(_, label)| *label == class).count();
        let per_class: Vec<[usize; 2]> = classes.scored().map(|class| [counts.get(class), boxes_of(class)]).collect();
        let (foreground, unknown) = (per_class.iter().map(|[pixels, _]| pixels).sum(), mask.count(VOID));
        let pair = Pair {
            image: entry.path.display().to_string(),
            page: entry.page.map(|page| page.number),
            label: label.entry().map_or_else(String::new, |entry| entry.path.display().to_string()),
            kind,
            width: image.width(),
            height: image.height(),
            channels: image.channels(),
            foreground,
            background: counts.known() - foreground,
            unknown,
            boxes: boxes.as_ref().map_or(0, Vec::len),
        };
        let is_shown = index * MAX_SHOWN % count < MAX_SHOWN;
        let picture = || match boxes {
            _ if !classes.is_named() => labelled(image, mask),
            Some(boxes) => tinted_by_class(image, &Mask::of_labelled_boxes(image.frame(), boxes), classes),
            None => tinted_by_class(image, mask, classes),
        };
        let panel = is_shown.then(|| thumbnail(&picture(), SIDE));
        Ok((pair, per_class, (entry.to_string(), ImageSummary::of(image)), panel))
    };
    stream(
        &(0..count).collect::<Vec<_>>(),
        |&index| Ok(read(index)),
        |&index, read| {
            progress((index + 1) as f64 / count as f64);
            match read {
                Ok((pair, per_class, profile, panel)) => {
                    for (summary, [pixels, boxes]) in summaries.iter_mut().zip(per_class) {
                        summary.pixels += pixels;
                        summary.boxes += boxes;
                        summary.images += usize::from(pixels + boxes > 0);
                    }
                    profiles.push(profile);
                    pairs.push(pair);
                    panels.extend(panel);
                }
                Err(error) => problems.push(error),
            }
            Ok(())
        },
    )?;
    let members: Vec<_> =
        profiles.iter().map(|(name, profile)| SetImage { name, profile, is_labelled: true }).collect();
    let mut encodings = files.reader.encodings.clone();
    if let Some((units, conversions)) = common_units(&members) {
        encodings.push(format!("images of {units}"));
        for ((pair, member), conversion) in pairs.iter_mut().zip(&members).zip(conversions) {
            match conversion {
                Ok(conversion) => pair.channels = conversion.channels_of(member.profile),
                Err(error) => problems.push(error),
            }
        }
    }
    let mut notes = files.notes();
    notes.extend(files.require_foreground().err().filter(|_| count > 0).map(|lack| lack.to_string()));
    let known: usize = pairs.iter().map(|pair| pair.foreground + pair.background).sum();
    let in_masks: usize = pairs.iter().filter(|pair| pair.kind == "mask").map(|pair| pair.foreground).sum();
    if !classes.is_named() && 4 * in_masks > 3 * known {
        notes.push("most pixels are foreground; if the objects are the black parts, add `class=0`".into());
    }
    let sheet = contact_sheet(&panels, SIDE).map(|sheet| with_legend(sheet, classes, classes.scored()));
    let paths = files.paths().map(Path::to_owned).collect();
    Ok(Inspection { pairs, classes: summaries, encodings, notes, problems: Vec::new(), sheet, paths })
}
