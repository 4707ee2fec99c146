//! The objects that an annotation file draws on one image, as a mask or as boxes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use super::geometry::Geometry;
use super::object::{Format, HOLE, IGNORED, Object};
use super::{AnnotationFile, voc, yolo};
use crate::data::{BACKGROUND, FOREGROUND, Mask, Rect, VOID, check_aspect, check_size};
use crate::error::list;
use crate::{Error, Result};

impl Object {
    fn is_class(&self) -> bool {
        ![IGNORED, HOLE].contains(&&*self.name)
    }

    /// A number counts only if it is not also one of the set's `names`.
    fn is_called(&self, name: &str, names: &BTreeSet<String>) -> bool {
        let name = name.to_lowercase();
        self.name.to_lowercase() == name || (self.number.as_ref() == Some(&name) && !names.contains(&name))
    }
}

impl AnnotationFile {
    pub fn has_foreground(&self) -> bool {
        self.objects.iter().any(|object| object.label == FOREGROUND)
    }

    /// Whether an object of its foreground is known only by its box.
    pub fn has_bare_box(&self) -> bool {
        let mut wanted = self.objects.iter().filter(|object| object.label == FOREGROUND);
        wanted.any(|object| matches!(object.figures[..], [Geometry::Box(_)]))
    }

    /// The frame that it was drawn in, which must have the proportions of the image's.
    pub fn frame(&self, image: Rect) -> Result<Rect> {
        let Some([width, height]) = self.size else { return Ok(image) };
        let own = Rect::whole(width as usize, height as usize);
        let fits = check_size(own.width, own.height).and_then(|()| check_aspect(own, image));
        fits.map(|()| own).map_err(|cause| self.entry.error(cause))
    }

    fn trace(
        &self,
        object: &Object,
        figures: &[Geometry],
        frame: Rect,
        paint: &mut dyn FnMut(usize, Range<usize>),
    ) -> Result<()> {
        let traced = figures.iter().try_for_each(|figure| match (self.format, figure) {
            (_, Geometry::Broken(_)) if object.label == BACKGROUND => Ok(()),
            (Format::Yolo, _) => {
                yolo::in_pixels(figure, frame).iter().try_for_each(|figure| figure.trace(frame, paint))
            }
            (Format::Voc, Geometry::Box(corners)) => voc::checked(*corners, frame)?.trace(frame, paint),
            _ => figure.trace(frame, paint),
        });
        traced.map_err(|cause| self.entry.error(format!("{} {cause}", object.place)))
    }

    /// Its objects filled in, at its own size. In LabelMe and CVAT a later shape covers an earlier one, whatever its class.
    pub fn mask(&self, image: Rect) -> Result<Mask> {
        let frame = self.frame(image)?;
        if self.format == Format::CocoFromLabelMe {
            return self.layered_mask(frame);
        }
        let mut labels = vec![BACKGROUND; frame.area()];
        let has_layers = [Format::LabelMe, Format::Cvat].contains(&self.format);
        for object in self.objects.iter().filter(|object| object.label != BACKGROUND || has_layers) {
            let paint = &mut |y: usize, columns: Range<usize>| labels[y * frame.width..][columns].fill(object.label);
            self.trace(object, &object.figures, frame, paint)?;
        }
        Ok(Mask::from_labels(frame.width, labels))
    }

    /// Later polygons of other classes cover an object, as in LabelMe. But its export joins the shapes of a group, which
    /// changes their order, so polygons that would hide half of an object are taken to lie under it.
    fn layered_mask(&self, frame: Rect) -> Result<Mask> {
        let (mut labels, mut is_covered) = (vec![BACKGROUND; frame.area()], vec![false; frame.area()]);
        for object in self.objects.iter().rev() {
            let is_polygon = object.figures.iter().all(|figure| matches!(figure, Geometry::CocoPolygon(_)));
            let each_pixel = |visit: &mut dyn FnMut(usize)| {
                let paint = &mut |y: usize, columns: Range<usize>| columns.for_each(|x| visit(y * frame.width + x));
                self.trace(object, &object.figures, frame, paint)
            };
            if object.label != BACKGROUND {
                let mut counts = [0usize; 2];
                each_pixel(&mut |pixel| counts[usize::from(is_covered[pixel])] += 1)?;
                let is_on_top = !is_polygon || counts[1] >= counts[0];
                each_pixel(&mut |pixel| labels[pixel] |= object.label * u8::from(is_on_top || !is_covered[pixel]))?;
            } else if is_polygon {
                each_pixel(&mut |pixel| is_covered[pixel] = true)?;
            }
        }
        Ok(Mask::from_labels(frame.width, labels))
    }

    /// The box around each object of the foreground, on an image of this size.
    pub fn boxes(&self, image: Rect) -> Result<Vec<Rect>> {
        let (frame, mut boxes, mut groups) = (self.frame(image)?, Vec::<Rect>::new(), BTreeMap::new());
        for object in self.objects.iter().filter(|object| object.label == FOREGROUND) {
            let mut bounds: Option<Rect> = None;
            let figures = object.bounds.as_ref().map_or(&object.figures[..], std::slice::from_ref);
            self.trace(object, figures, frame, &mut |y, columns| {
                let row = Some(Rect::spanning(columns, y..y + 1)).filter(|row| row.width > 0);
                bounds = bounds.into_iter().chain(row).reduce(Rect::joined);
            })?;
            let outside = || format!("{} covers no pixel of its {}×{} image", object.place, frame.width, frame.height);
            let bounds = bounds.ok_or_else(|| self.entry.error(outside()))?.scaled(frame, image);
            let own = boxes.len();
            match object.group.as_ref().map_or(own, |group| *groups.entry((&object.name, group)).or_insert(own)) {
                index if index == own => boxes.push(bounds),
                index => boxes[index] = boxes[index].joined(bounds),
            }
        }
        Ok(boxes)
    }
}

/// Makes the objects of some names the foreground, whatever their case, and says so in words. Without any names, the
/// drawings must hold only one, unless `takes_all`.
pub(crate) fn select(
    drawings: &mut [AnnotationFile],
    names: &[String],
    takes_all: bool,
    root: &Path,
) -> Result<String> {
    let classes = || drawings.iter().flat_map(|drawing| &drawing.objects).filter(|object| object.is_class());
    let found: BTreeSet<String> = classes().map(|object| object.name.to_lowercase()).collect();
    let quoted = |names: &BTreeSet<String>| list(names.iter().map(|name| format!("{name:?}")));
    if let Some(missing) = names.iter().find(|name| !classes().any(|object| object.is_called(name, &found))) {
        let others =
            if found.is_empty() { "the files hold none".into() } else { format!("the names are {}", quoted(&found)) };
        return Err(Error::file(root, format!("`class={missing}` names no object; {others}")));
    }
    if let Some(first) = found.first().filter(|_| names.is_empty() && !takes_all && found.len() > 1) {
        let (listed, prefix) = (quoted(&found), if first.parse::<i64>().is_ok() { "name:" } else { "" });
        let cause =
            format!("the objects have the names {listed}; choose the foreground, as in `class='{prefix}{first}'`");
        return Err(Error::file(root, cause));
    }
    let mut chosen = BTreeSet::new();
    for object in drawings.iter_mut().flat_map(|drawing| &mut drawing.objects) {
        let is_wanted =
            object.is_class() && (names.is_empty() || names.iter().any(|name| object.is_called(name, &found)));
        object.label = if object.name == IGNORED { VOID } else { is_wanted.into() };
        chosen.extend(is_wanted.then(|| object.name.to_lowercase()));
    }
    let others: BTreeSet<String> = found.difference(&chosen).cloned().collect();
    let others = if others.is_empty() { String::new() } else { format!("; background {}", quoted(&others)) };
    let format = drawings.first().map_or("annotations", |drawing| drawing.format.name());
    Ok(format!("{format}: foreground {}{others}", if chosen.is_empty() { "none".into() } else { quoted(&chosen) }))
}
