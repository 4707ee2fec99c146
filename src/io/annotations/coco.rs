//! COCO JSON: one file for many images, with polygons, run lengths or boxes.

use std::collections::HashMap;

use serde::Deserialize;

use super::AnnotationFile;
use super::geometry::Geometry;
use super::object::{Format, HOLE, Object, check_coordinates, foreign_path, stated};
use crate::data::{Rect, check_size};
use crate::io::Entry;

#[derive(Deserialize)]
struct File {
    images: Vec<Picture>,
    annotations: Vec<Annotation>,
    #[serde(default)]
    categories: Vec<Category>,
}

/// Tools write an id as a number or as a string.
#[derive(Deserialize)]
struct Id(serde_json::Value);

impl Id {
    fn text(&self) -> String {
        self.0.as_str().map_or_else(|| self.0.to_string(), str::to_owned)
    }
}

/// Some tools write numbers as strings too.
#[derive(Clone, Copy)]
struct Number(f64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        number.map(Self).ok_or_else(|| serde::de::Error::custom("expected a number"))
    }
}

fn plain(numbers: &[Number]) -> Vec<f64> {
    numbers.iter().map(|number| number.0).collect()
}

#[derive(Deserialize)]
struct Picture {
    id: Id,
    file_name: String,
    width: Option<Number>,
    height: Option<Number>,
}

#[derive(Deserialize)]
struct Category {
    id: Id,
    name: String,
}

#[derive(Deserialize)]
struct Annotation {
    image_id: Id,
    category_id: Id,
    segmentation: Option<Segmentation>,
    /// Left, top, width and height.
    bbox: Option<Vec<Number>>,
    /// CVAT keeps a box's `rotation` here.
    #[serde(default)]
    attributes: serde_json::Value,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a `segmentation` is neither polygons nor run lengths")]
enum Segmentation {
    Polygons(Vec<Vec<Number>>),
    Polygon(Vec<Number>),
    /// `size` is height and width.
    Runs {
        size: [usize; 2],
        counts: Vec<u64>,
    },
    PackedRuns {
        size: [usize; 2],
        counts: String,
    },
}

/// Each character holds five bits of a signed number, and a sixth if more follow. From the fourth on, a number is the
/// difference from the length two before it.
fn unpack(text: &str) -> Option<Vec<u64>> {
    let (mut lengths, mut number, mut shift) = (Vec::<u64>::new(), 0i64, 0);
    for byte in text.bytes() {
        let bits = i64::from(byte.checked_sub(b'0').filter(|&bits| bits < 64 && shift < 55)?);
        (number, shift) = (number | (bits & 31) << shift, shift + 5);
        if bits & 32 == 0 {
            let difference = if bits & 16 == 0 { number } else { number - (1 << shift) };
            let before = if lengths.len() > 2 { lengths[lengths.len() - 2] } else { 0 };
            lengths.push(before.checked_add_signed(difference)?);
            (number, shift) = (0, 0);
        }
    }
    (shift == 0).then_some(lengths)
}

fn runs([height, width]: [usize; 2], lengths: Option<Vec<u64>>) -> Result<Geometry, String> {
    check_size(width, height).map_err(|cause| format!("has run lengths where {cause}"))?;
    let total = |lengths: &Vec<u64>| lengths.iter().try_fold(0u64, |total, &length| total.checked_add(length));
    let lengths = lengths.filter(|lengths| total(lengths) == Some((width * height) as u64));
    let lengths = lengths.ok_or(format!("has run lengths that do not add up to {width}×{height} pixels"))?;
    Ok(Geometry::Runs { frame: Rect::whole(width, height), lengths })
}

fn polygon(numbers: &[Number]) -> Result<Geometry, String> {
    let numbers = plain(numbers);
    check_coordinates(numbers.iter())?;
    match numbers.as_chunks() {
        (points, [])
            if !points.is_empty()
                && numbers.iter().all(|&number| number <= 1.0)
                && numbers.iter().any(|number| number.fract() != 0.0) =>
        {
            Err("is in shares of the image, but must be in pixels".into())
        }
        (points, []) => Ok(Geometry::CocoPolygon(points.to_vec())),
        _ => Err("has a polygon with an odd number of coordinates".into()),
    }
}

impl Annotation {
    /// Its figures, and its box if it states one.
    fn figures(self) -> Result<(Vec<Geometry>, Option<Geometry>), String> {
        let numbers = plain(&self.bbox.unwrap_or_default());
        let degrees = Number::deserialize(&self.attributes["rotation"]).map_or(0.0, |degrees| degrees.0);
        check_coordinates(numbers.iter().chain([&degrees]))?;
        let bounds = match numbers[..] {
            [x, y, width, height] if width > 0.0 && height > 0.0 => {
                Some(Geometry::turned_box([[x, y], [x + width, y + height]], degrees))
            }
            _ => None,
        };
        let mut figures = match self.segmentation {
            Some(Segmentation::Polygons(all)) => {
                all.iter().map(|numbers| polygon(numbers)).collect::<Result<_, _>>()?
            }
            Some(Segmentation::Polygon(numbers)) => vec![polygon(&numbers)?],
            Some(Segmentation::Runs { size, counts }) => vec![runs(size, Some(counts))?],
            Some(Segmentation::PackedRuns { size, counts }) => vec![runs(size, unpack(&counts))?],
            None => Vec::new(),
        };
        figures.retain(|figure| !matches!(figure, Geometry::CocoPolygon(points) if points.len() < 3));
        if figures.is_empty() {
            figures.push(bounds.clone().ok_or("has neither a segmentation nor a box with an area")?);
        }
        // Beside a segmentation, the box is that of the turned shape already.
        Ok((figures, bounds.filter(|bounds| matches!(bounds, Geometry::Box(_)))))
    }
}

pub(crate) fn parse(entry: &Entry, text: &str) -> Result<Vec<AnnotationFile>, String> {
    let file: File = serde_json::from_str(text).map_err(|cause| format!("is not valid COCO JSON: {cause}"))?;
    let names: HashMap<String, &str> =
        file.categories.iter().map(|class| (class.id.text(), class.name.trim())).collect();
    let format = if names.values().any(|&name| name == HOLE) { Format::CocoFromLabelMe } else { Format::Coco };
    let (mut drawings, mut indices, mut by_file) = (Vec::<AnnotationFile>::new(), HashMap::new(), HashMap::new());
    for image in &file.images {
        let (id, picture) = (image.id.text(), foreign_path(&image.file_name));
        let size = stated(image.width.map(|width| width.0), image.height.map(|height| height.0));
        // Merged sets list a file once for each set that had it.
        let (index, first) = by_file.entry(picture.clone()).or_insert((drawings.len(), id.clone()));
        if *index == drawings.len() {
            let entry = Entry { name: picture.with_extension(""), ..entry.clone() };
            drawings.push(AnnotationFile { entry, format, picture: Some(picture), size, objects: Vec::new() });
        } else if drawings[*index].size != size {
            return Err(format!("lists {} under the ids {first} and {id}, with two sizes", image.file_name));
        }
        if indices.insert(id.clone(), *index).is_some_and(|other| other != *index) {
            return Err(format!("gives two images the id {id}"));
        }
    }
    for (count, annotation) in (1..).zip(file.annotations) {
        let (place, image, class) =
            (format!("annotation {count}"), annotation.image_id.text(), annotation.category_id.text());
        let &index =
            indices.get(&image).ok_or_else(|| format!("{place} is for the image {image}, which is not listed"))?;
        let (figures, bounds) = annotation.figures().unwrap_or_else(|cause| (vec![Geometry::Broken(cause)], None));
        let name = names.get(&class).map_or(class.clone(), |&name| name.to_owned());
        drawings[index].objects.push(Object { name, number: Some(class), place, figures, bounds, ..Object::default() });
    }
    Ok(drawings)
}
