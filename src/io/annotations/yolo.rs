//! YOLO text: a line for each object, with its class and a box or a polygon in shares of the image.

use std::collections::BTreeMap;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use yaml_rust2::parser::{Event, EventReceiver, Parser};
use yaml_rust2::{Yaml, YamlLoader};

use super::geometry::{Geometry, Point};
use super::object::{Format, Object, read_text};
use super::{AnnotationFile, pose};
use crate::data::Rect;
use crate::io::Entry;
use crate::io::paths::{has_extension, identity};

/// Rounding and augmentation leave coordinates this far outside the image.
const OVERSHOOT: f64 = 0.1;
pub(crate) const MAX_NAMES_BYTES: u64 = 1 << 20;
/// The names are looked for beside the labels, and this many folders up, as in `set/labels/train`.
pub(crate) const LEVELS_UP: usize = 2;

/// Whether a file lists the names of classes, one to a line.
pub(crate) fn lists_names(path: &Path) -> bool {
    let is_called = |name: &str| path.file_name().is_some_and(|found| found.eq_ignore_ascii_case(name));
    has_extension(path, &["names"]) || ["classes.txt", "labels.txt", "class_names.txt"].into_iter().any(is_called)
}

/// Notes aliases, with which a few lines can stand for more than fits in memory.
struct HasAlias(bool);

impl EventReceiver for HasAlias {
    fn on_event(&mut self, event: Event) {
        self.0 |= matches!(event, Event::Alias(_));
    }
}

/// What a set says of its labels.
#[derive(Default)]
pub(crate) struct Classes {
    /// By their numbers. A class without a name goes by its number.
    names: BTreeMap<usize, String>,
    /// Whether what follows a box is a pose's points, and not a polygon. Only a YAML file says so.
    has_poses: Option<bool>,
}

/// A data set's YAML file, whose `names` are a list, or a map from numbers.
fn from_yaml(text: &str) -> Option<Classes> {
    let mut has_alias = HasAlias(false);
    Parser::new_from_str(text).load(&mut has_alias, false).ok().filter(|()| !has_alias.0)?;
    let document = YamlLoader::load_from_str(text).ok()?.into_iter().next()?;
    let text = |value: &Yaml| value.as_str().map(str::to_owned).or(value.as_i64().map(|number| number.to_string()));
    let names = match &document["names"] {
        Yaml::Array(names) => {
            names.iter().enumerate().filter_map(|(number, name)| Some((number, text(name)?))).collect()
        }
        names => names
            .as_hash()?
            .iter()
            .filter_map(|(number, name)| Some((text(number)?.parse().ok()?, text(name)?)))
            .collect(),
    };
    Some(Classes { names, has_poses: Some(!document["kpt_shape"].is_badvalue()) })
}

/// The classes of the labels in a folder.
pub(crate) fn classes(folder: &Path) -> Classes {
    let of_file = |path: PathBuf| {
        let text = || read_text(&path, MAX_NAMES_BYTES).ok();
        if lists_names(&path) {
            let names =
                text()?.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).enumerate().collect();
            Some(Classes { names, has_poses: None })
        } else {
            has_extension(&path, &["yaml", "yml"]).then(text)?.as_deref().and_then(from_yaml)
        }
    };
    let of_folder = |folder: &Path| {
        let is_shown = |found: &DirEntry| !found.file_name().as_encoded_bytes().starts_with(b".");
        let mut paths: Vec<_> = folder.read_dir().ok()?.flatten().filter(is_shown).map(|found| found.path()).collect();
        paths.sort_by_key(|path| (!path.ends_with("data.yaml"), !lists_names(path), path.clone()));
        paths.into_iter().filter_map(of_file).find(|classes| !classes.names.is_empty())
    };
    identity(&folder.join(".")).ancestors().take(1 + LEVELS_UP).find_map(of_folder).unwrap_or_default()
}

fn object(line: &str, classes: &Classes) -> Result<Object, String> {
    let number = |word: &str| {
        let shown: String = word.chars().take(24).collect();
        let number = word.parse().ok().filter(|number: &f64| number.is_finite());
        number.ok_or(format!("has {shown:?}, which is not a number"))
    };
    let numbers: Vec<f64> = line.split_whitespace().map(number).collect::<Result<_, _>>()?;
    let (&class, shares) = numbers.split_first().ok_or("is empty")?;
    let is_pose = classes.has_poses == Some(true) || pose::has_visibilities(shares);
    let is_in_doubt = classes.has_poses.is_none() && !is_pose;
    let pose = (is_in_doubt && pose::could_be_pose(shares)).then(|| pose::is_poor_polygon(shares));
    let shares = if is_pose { &shares[..shares.len().min(4)] } else { shares };
    if class < 0.0 || class.fract() != 0.0 {
        return Err(format!("has the class {class}, which must be a whole number from 0 up"));
    }
    if let Some(far) = shares.iter().find(|share| !(-OVERSHOOT..=1.0 + OVERSHOOT).contains(*share)) {
        return Err(format!("has the coordinate {far}; YOLO's are shares of the image, from 0 to 1"));
    }
    // A number that is left over is a detector's confidence.
    let figure = match *shares.as_chunks().0 {
        [[x, y], [width, height]] if width > 0.0 && height > 0.0 => {
            Geometry::Box([-0.5, 0.5].map(|side| [x + side * width, y + side * height]))
        }
        [_, _] => return Err("is a box without an area".into()),
        ref points if points.len() > 2 => Geometry::Polygon(points.to_vec()),
        _ => return Err(format!("has {} numbers; a box has its class, x, y, width and height", numbers.len())),
    };
    let number = (class as usize).to_string();
    let name = classes.names.get(&(class as usize)).unwrap_or(&number).clone();
    Ok(Object { name, number: Some(number), figures: vec![figure], pose, ..Object::default() })
}

pub(crate) fn parse(entry: &Entry, text: &str, classes: &Classes) -> Result<AnnotationFile, String> {
    let lines = (1..).zip(text.lines().flat_map(|line| line.split('\r'))).filter(|(_, line)| !line.trim().is_empty());
    let objects = lines.map(|(number, line): (usize, &str)| {
        let object = object(line, classes).map_err(|cause| format!("is not YOLO text: line {number} {cause}"))?;
        Ok(Object { place: format!("the object at line {number}"), ..object })
    });
    let objects = objects.collect::<Result<_, String>>()?;
    Ok(AnnotationFile { entry: entry.clone(), format: Format::Yolo, picture: None, size: None, objects })
}

/// The first drawing that looks like poses, if all polygons have as many corners and at least half could be poses.
pub(crate) fn first_pose(drawings: &[AnnotationFile]) -> Option<&AnnotationFile> {
    let corners = |object: &Object| {
        if let [Geometry::Polygon(corners)] = &object.figures[..] { Some(corners.len()) } else { None }
    };
    let polygons = drawings.iter().flat_map(|drawing| &drawing.objects).filter(|object| corners(object).is_some());
    let first = polygons.clone().next()?;
    let could_be_poses = polygons.clone().all(|object| corners(object) == corners(first))
        && 2 * polygons.clone().filter(|object| object.pose.is_some()).count() >= polygons.count();
    drawings.iter().find(|drawing| could_be_poses && drawing.objects.iter().any(|object| object.pose == Some(true)))
}

/// A figure in the pixels of a frame. Ultralytics takes each corner of a polygon for the pixel that it lies in, and
/// fills the outline too.
pub(crate) fn in_pixels(figure: &Geometry, frame: Rect) -> Vec<Geometry> {
    /// Six decimal places leave a whole number of pixels up to this far short.
    const ROUNDING: f64 = 0.01;
    let stretch = |&[x, y]: &Point| [x * frame.width as f64, y * frame.height as f64];
    match figure {
        Geometry::Box(corners) => vec![Geometry::Box(corners.each_ref().map(stretch))],
        Geometry::Polygon(points) => {
            let corners: Vec<Point> =
                points.iter().map(|point| stretch(point).map(|at| (at + ROUNDING).floor() + 0.5)).collect();
            let sides = corners.iter().zip(corners.iter().cycle().skip(1)).map(|(&a, &b)| opencv_line(a, b));
            sides.chain([Geometry::Polygon(corners.clone())]).collect()
        }
        other => vec![other.clone()],
    }
}

/// A line as OpenCV draws it: where it runs midway between two pixels, it takes the one on the side of its left end.
fn opencv_line(a: Point, b: Point) -> Geometry {
    let [left, mut right] = if a[0] <= b[0] { [a, b] } else { [b, a] };
    let short = usize::from((b[1] - a[1]).abs() <= (b[0] - a[0]).abs());
    right[short] += 1e-6 * (left[short] - right[short]).clamp(-1.0, 1.0);
    Geometry::Path(vec![left, right])
}
