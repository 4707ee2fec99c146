//! CVAT's own XML for images: one file for a whole task. Shapes cover the pixels that its export of masks gives them.

use roxmltree::Node;

use super::AnnotationFile;
use super::geometry::{Geometry, Point};
use super::object::{Format, HOLE, Object, check_coordinates, foreign_path, stated};
use crate::data::{Mask, check_size};
use crate::io::Entry;

fn number(node: Node<'_, '_>, name: &str) -> Result<f64, String> {
    let found = node.attribute(name).unwrap_or_default();
    let number = found.trim().parse().map_err(|_| format!("has {found:?} for `{name}`, which must be a number"))?;
    check_coordinates([number].iter()).map(|()| number)
}

/// The numbers of an attribute that lists them between commas and semicolons.
fn numbers(node: Node<'_, '_>, name: &str) -> Result<Vec<f64>, String> {
    let parts = node.attribute(name).unwrap_or_default().split([',', ';']).map(|part| part.trim().parse().ok());
    let numbers: Vec<f64> = parts.collect::<Option<_>>().ok_or(format!("has `{name}` that are not numbers"))?;
    check_coordinates(numbers.iter()).map(|()| numbers)
}

/// A brush's mask: runs of background and foreground in turn, along one row of its box after another.
fn patch(node: Node<'_, '_>) -> Result<Geometry, String> {
    let (width, height) = (number(node, "width")? as usize, number(node, "height")? as usize);
    check_size(width, height).map_err(|cause| format!("is a mask where {cause}"))?;
    let lengths = numbers(node, "rle")?;
    if lengths.iter().map(|&length| length as usize).sum::<usize>() != width * height {
        return Err(format!("has run lengths that do not add up to {width}×{height} pixels"));
    }
    let runs = [0, 1].into_iter().cycle().zip(lengths).map(|(label, length)| (label, length as u32)).collect();
    Ok(Geometry::Patch { corner: [number(node, "left")?, number(node, "top")?], mask: Mask::from_runs(width, &runs) })
}

fn figure(node: Node<'_, '_>) -> Result<Geometry, String> {
    let point = |x: &str, y: &str| Ok::<Point, String>([number(node, x)?, number(node, y)?]);
    let degrees = if node.has_attribute("rotation") { number(node, "rotation")? } else { 0.0 };
    match node.tag_name().name() {
        "box" => Ok(Geometry::turned_box([point("xtl", "ytl")?, point("xbr", "ybr")?], degrees)),
        "ellipse" => Ok(Geometry::ellipse(point("cx", "cy")?, point("rx", "ry")?, degrees)),
        "polygon" => match numbers(node, "points")?.as_chunks() {
            (points @ [_, _, _, ..], []) => Ok(Geometry::Polygon(points.to_vec())),
            _ => Err("is a polygon without three whole points".into()),
        },
        "mask" => patch(node),
        other => Err(format!("is a <{other}>, which covers no area; draw it as a polygon or a mask")),
    }
}

pub(crate) fn parse(entry: &Entry, root: Node<'_, '_>) -> Result<Vec<AnnotationFile>, String> {
    if root.children().any(|node| node.has_tag_name("track")) {
        return Err("holds the tracks of a video; export it as \"CVAT for images\"".into());
    }
    if !root.children().any(|node| node.has_tag_name("image")) {
        return Err("is not VOC XML, whose root is <annotation>, and as CVAT XML it has no <image>".into());
    }
    let drawing = |image: Node<'_, '_>| {
        let picture = foreign_path(image.attribute("name").ok_or("has an <image> without a name")?);
        let mut shapes: Vec<_> =
            image.children().filter(|node| node.is_element() && !node.has_tag_name("tag")).collect();
        shapes.sort_by_key(|shape| number(*shape, "z_order").unwrap_or(0.0) as i64);
        let object = |shape: Node<'_, '_>| {
            let name = shape.attribute("label").unwrap_or_default().trim();
            Object {
                name: if name == "background" { HOLE } else { name }.to_owned(),
                place: format!("a shape on {}", picture.display()),
                group: shape.attribute("group_id").filter(|&group| group != "0").map(str::to_owned),
                figures: vec![figure(shape).unwrap_or_else(Geometry::Broken)],
                ..Object::default()
            }
        };
        Ok(AnnotationFile {
            entry: Entry { name: picture.with_extension(""), ..entry.clone() },
            format: Format::Cvat,
            size: stated(number(image, "width").ok(), number(image, "height").ok()),
            objects: shapes.into_iter().map(object).collect(),
            picture: Some(picture),
        })
    };
    root.children().filter(|node| node.has_tag_name("image")).map(drawing).collect()
}
