//! LabelMe JSON: one file for each image. Shapes cover the pixels that LabelMe's own export gives them.

use base64::Engine;
use serde::Deserialize;

use super::AnnotationFile;
use super::geometry::{Geometry, Point};
use super::object::{Format, Object, check_coordinates, foreign_path, stated};
use crate::data::{Mask, check_size};
use crate::io::Entry;
use crate::io::images::Decoded;

/// The width of a line and the radius of a point in that export.
const LINE_WIDTH: f64 = 10.0;
const POINT_RADIUS: f64 = 5.0;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    shapes: Vec<Shape>,
    image_path: Option<String>,
    image_width: Option<f64>,
    image_height: Option<f64>,
}

#[derive(Deserialize)]
struct Shape {
    label: String,
    points: Vec<Point>,
    group_id: Option<serde_json::Value>,
    shape_type: Option<String>,
    /// A PNG in base 64.
    mask: Option<String>,
}

fn patch(encoded: &str) -> Decoded<Mask> {
    let bytes = base64::engine::general_purpose::STANDARD.decode(encoded)?;
    let reader = || image::ImageReader::with_format(std::io::Cursor::new(&bytes), image::ImageFormat::Png);
    reader().into_dimensions().map(|(width, height)| check_size(width as usize, height as usize))??;
    let grey = reader().decode()?.into_luma8();
    Ok(Mask::from_labels(grey.width() as usize, grey.iter().map(|&value| u8::from(value > 0)).collect()))
}

impl Shape {
    fn figures(&self) -> Result<Vec<Geometry>, String> {
        check_coordinates(self.points.iter().flatten())?;
        // A point stands for the pixel that it lies in, and an outline is part of its shape.
        let points: Vec<Point> = self.points.iter().map(|point| point.map(|at| at.floor() + 0.5)).collect();
        let kind = self.shape_type.as_deref().unwrap_or("polygon");
        Ok(match (kind, &points[..]) {
            ("polygon" | "oriented_rectangle" | "rotation", [_, _, _, ..]) => Geometry::outlined(points),
            ("rectangle", [a, b] | [a, _, b, _]) => {
                let low = [0, 1].map(|axis| a[axis].min(b[axis]) - 0.5);
                vec![Geometry::Box([low, [0, 1].map(|axis| a[axis].max(b[axis]) + 0.5)])]
            }
            ("circle", &[centre, _]) => {
                let [a, b] = [self.points[0], self.points[1]];
                vec![Geometry::Disc { centre, radius: (a[0] - b[0]).hypot(a[1] - b[1]) + 0.4 }]
            }
            ("point" | "points", [_, ..]) => {
                points.iter().map(|&centre| Geometry::Disc { centre, radius: POINT_RADIUS + 0.4 }).collect()
            }
            ("line" | "linestrip", [_, _, ..]) => {
                points.windows(2).map(|ends| Geometry::stroke([ends[0], ends[1]], LINE_WIDTH)).collect()
            }
            ("mask", &[corner, ..]) => {
                let mask = patch(self.mask.as_deref().unwrap_or_default());
                vec![Geometry::Patch { corner, mask: mask.map_err(|cause| format!("has a damaged mask: {cause}"))? }]
            }
            _ => return Err(format!("is a {kind:?} of {} points, which cannot be drawn", points.len())),
        })
    }
}

pub(crate) fn parse(entry: &Entry, text: &str) -> Result<AnnotationFile, String> {
    let file: File = serde_json::from_str(text).map_err(|cause| format!("is not valid LabelMe JSON: {cause}"))?;
    let object = |(number, shape): (usize, &Shape)| {
        let (name, place) = (shape.label.trim().to_owned(), format!("shape {number}"));
        let figures = shape.figures().unwrap_or_else(|cause| vec![Geometry::Broken(cause)]);
        let group = shape.group_id.as_ref().map(ToString::to_string);
        Object { name, place, group, figures, ..Object::default() }
    };
    Ok(AnnotationFile {
        entry: entry.clone(),
        format: Format::LabelMe,
        picture: file.image_path.as_deref().map(foreign_path),
        size: stated(file.image_width, file.image_height),
        objects: (1..).zip(&file.shapes).map(object).collect(),
    })
}
