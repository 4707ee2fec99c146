//! PASCAL VOC XML: one file of boxes for each image. Coordinates count from 1, and are all inside the box.

use roxmltree::Node;

use super::AnnotationFile;
use super::geometry::{Geometry, Point};
use super::object::{Format, Object, foreign_path, stated};
use crate::data::Rect;
use crate::error::ensure;
use crate::io::Entry;
use crate::io::xml::child;

/// Tools count pixels from 0 or from 1, and round. So a box may overshoot its image by this much.
const OVERSHOOT: f64 = 2.0;

fn text(node: Node<'_, '_>, tag: &str) -> String {
    let parts = child(node, tag).into_iter().flat_map(|child| child.children()).filter(Node::is_text);
    parts.filter_map(|part| part.text()).collect::<String>().trim().to_owned()
}

fn number(node: Node<'_, '_>, tag: &str) -> Result<f64, String> {
    let found = text(node, tag);
    let parsed = found.parse().ok().filter(|number: &f64| number.is_finite());
    parsed.ok_or_else(|| format!("has {found:?} for <{tag}>, which must be a number"))
}

fn corners(object: Node<'_, '_>) -> Result<[Point; 2], String> {
    let corners = child(object, "bndbox").ok_or("has no <bndbox>")?;
    let [left, top, right, bottom] = ["xmin", "ymin", "xmax", "ymax"].map(|tag| number(corners, tag));
    Ok([[left?, top?], [right?, bottom?]])
}

pub(crate) fn parse(entry: &Entry, content: &str, root: Node<'_, '_>) -> Result<AnnotationFile, String> {
    let body = content.trim_start();
    let (mut objects, mut line, mut counted) = (Vec::new(), 1, 0);
    for object in root.descendants().filter(|node| node.has_tag_name("object")) {
        let start = content.len() - body.len() + object.range().start;
        (line, counted) = (line + content[counted..start].matches('\n').count(), start);
        let place = format!("the box at line {line}");
        let figures = vec![Geometry::Box(corners(object).map_err(|cause| format!("{place} {cause}"))?)];
        objects.push(Object { name: text(object, "name"), place, figures, ..Object::default() });
    }
    let size = child(root, "size").and_then(|size| stated(number(size, "width").ok(), number(size, "height").ok()));
    let picture = Some(foreign_path(&text(root, "filename")));
    Ok(AnnotationFile { entry: entry.clone(), format: Format::Voc, picture, size, objects })
}

/// The pixels of a box as the file gives it, on an image of this size.
pub(crate) fn checked([[left, top], [right, bottom]]: [Point; 2], frame: Rect) -> crate::Result<Geometry> {
    let (width, height) = (frame.width as f64, frame.height as f64);
    let place = format!("x runs from {left} to {right} and y from {top} to {bottom}");
    ensure!(left < right && top < bottom, "has no area: {place}");
    let corners = [[left - 1.0, top - 1.0], [right, bottom]].map(|corner| corner.map(f64::round));
    let is_near = left.min(top) >= -OVERSHOOT && right <= width + OVERSHOOT && bottom <= height + OVERSHOOT;
    let overlaps = corners[0][0] < width && corners[0][1] < height && corners[1][0].min(corners[1][1]) > 0.0;
    ensure!(is_near && overlaps, "reaches outside its {width}×{height} image: {place}");
    ensure!(right.max(bottom) > 1.0 || frame.area() == 1, "is in shares of the image, but must be in pixels: {place}");
    Ok(Geometry::Box(corners))
}
