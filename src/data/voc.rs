//! Bounding boxes from PASCAL VOC XML files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use roxmltree::{Document, Node};

use super::Rect;
use crate::error::At;
use crate::{Error, Result};

/// The largest file that is read.
const MOST_BYTES: u64 = 16 << 20;
/// Tools count pixels from 0 or from 1, and round. So a box may overshoot its image by this much.
const OVERSHOOT: f64 = 2.0;

/// The objects of one file.
pub(super) struct BoxFile {
    pub path: PathBuf,
    /// The size of the image that they were drawn on, if the file states it.
    size: Option<[f64; 2]>,
    objects: Vec<Object>,
}

struct Object {
    name: String,
    line: u32,
    /// Left, top, right and bottom. They count from 1, and are all inside the box.
    edges: [f64; 4],
}

fn child<'a>(node: Node<'a, 'a>, tag: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|child| child.has_tag_name(tag))
}

fn text(node: Node<'_, '_>, tag: &str) -> String {
    let parts = child(node, tag).into_iter().flat_map(|child| child.children()).filter(Node::is_text);
    parts.filter_map(|part| part.text()).collect::<String>().trim().to_owned()
}

fn number(node: Node<'_, '_>, tag: &str) -> Result<f64> {
    let found = text(node, tag);
    let parsed = found.parse().ok().filter(|number: &f64| number.is_finite());
    parsed.ok_or_else(|| Error::Invalid(format!("has {found:?} for <{tag}>, which must be a number")))
}

fn edges(object: Node<'_, '_>) -> Result<[f64; 4]> {
    let corners = child(object, "bndbox").ok_or(Error::Invalid("has no <bndbox>".into()))?;
    let [left, top, right, bottom] = ["xmin", "ymin", "xmax", "ymax"].map(|tag| number(corners, tag));
    Ok([left?, top?, right?, bottom?])
}

impl BoxFile {
    pub fn open(path: &Path) -> Result<Self> {
        if path.metadata().at(path)?.len() > MOST_BYTES {
            return Err(Error::file(path, format!("is too large; a box file may have {} MiB", MOST_BYTES >> 20)));
        }
        let content = String::from_utf8_lossy(&std::fs::read(path).at(path)?).into_owned();
        let document =
            Document::parse(&content).map_err(|cause| format!("is not well-formed XML: {cause}")).at(path)?;
        let root = document.root_element();
        if !root.has_tag_name("annotation") {
            return Err(Error::file(
                path,
                format!("is not VOC XML: its root is <{}>, not <annotation>", root.tag_name().name()),
            ));
        }
        let (mut objects, mut line, mut counted) = (Vec::new(), 1, 0);
        for object in root.children().filter(|child| child.has_tag_name("object")) {
            line += content[counted..object.range().start].matches('\n').count() as u32;
            counted = object.range().start;
            let edges = edges(object).map_err(|cause| format!("the box at line {line} {cause}")).at(path)?;
            objects.push(Object { name: text(object, "name"), line, edges });
        }
        let size =
            child(root, "size").and_then(|size| Some([number(size, "width").ok()?, number(size, "height").ok()?]));
        Ok(Self { path: path.to_owned(), size: size.filter(|size| !size.contains(&0.0)), objects })
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    /// The pixels of each box, on an image of this size.
    pub fn boxes(&self, frame: Rect) -> Result<Vec<Rect>> {
        let (width, height) = (frame.width as f64, frame.height as f64);
        if let Some([across, down]) = self.size.filter(|&size| size != [width, height]) {
            return Err(Error::file(
                &self.path,
                format!("is for an image of {across}×{down}, but its image is {width}×{height}"),
            ));
        }
        let rect = |&Object { line, edges: [left, top, right, bottom], .. }: &Object| {
            let span = |first: f64, last: f64| (first - 1.0).round() as usize..last.round() as usize;
            let is_near = left.min(top) >= -OVERSHOOT && right <= width + OVERSHOOT && bottom <= height + OVERSHOOT;
            let rect = is_near.then(|| Rect::spanning(span(left, right), span(top, bottom)).within(frame));
            let cause = match rect.filter(|rect| rect.area() > 0) {
                _ if left >= right || top >= bottom => "has no area".into(),
                Some(_) if right.max(bottom) <= 1.0 && frame.area() > 1 => {
                    "is in shares of the image, but must be in pixels".into()
                }
                Some(rect) => return Ok(rect),
                None => format!("reaches outside its {width}×{height} image"),
            };
            let place = format!("x runs from {left} to {right} and y from {top} to {bottom}");
            Err(Error::file(&self.path, format!("the box at line {line} {cause}: {place}")))
        };
        self.objects.iter().map(rect).collect()
    }
}

/// Keeps the objects of some names, whatever their case. Without any names, the files must hold only one.
pub(super) fn select(files: &mut [BoxFile], names: &[String], root: &Path) -> Result<()> {
    let found: BTreeSet<String> =
        files.iter().flat_map(|file| &file.objects).map(|object| object.name.to_lowercase()).collect();
    let listed = found.iter().take(24).map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
    let wanted: Vec<String> = names.iter().map(|name| name.to_lowercase()).collect();
    if let Some(missing) = wanted.iter().find(|name| !found.contains(*name)) {
        let others =
            if found.is_empty() { "the files hold no objects".into() } else { format!("the names are {listed}") };
        return Err(Error::file(root, format!("--class {missing} names no box; {others}")));
    }
    if let Some(first) = found.first().filter(|_| wanted.is_empty() && found.len() > 1) {
        let prefix = if first.parse::<i64>().is_ok() { "name:" } else { "" };
        return Err(Error::file(
            root,
            format!("the boxes have the names {listed}; choose the foreground, as in `--class '{prefix}{first}'`"),
        ));
    }
    for file in files.iter_mut().filter(|_| !wanted.is_empty()) {
        file.objects.retain(|object| wanted.contains(&object.name.to_lowercase()));
    }
    Ok(())
}
