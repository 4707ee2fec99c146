//! The objects that an annotation file draws on one image, as a mask or as boxes.

use std::collections::BTreeMap;
use std::ops::Range;

use super::geometry::Geometry;
use super::object::{Format, Object};
use super::{AnnotationFile, voc, yolo};
use crate::Result;
use crate::data::{BACKGROUND, Mask, Rect, VOID, check_aspect, check_size};

impl AnnotationFile {
    /// Its objects that are of a chosen class.
    fn wanted(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|object| ![BACKGROUND, VOID].contains(&object.label))
    }

    pub fn has_foreground(&self) -> bool {
        self.wanted().next().is_some()
    }

    /// Whether an object of its foreground is known only by its box.
    pub fn has_bare_box(&self) -> bool {
        self.wanted().any(|object| matches!(object.figures[..], [Geometry::Box(_)]))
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
        let mut objects: Vec<&Object> =
            self.objects.iter().filter(|object| object.label != BACKGROUND || has_layers).collect();
        if !has_layers && objects.iter().any(|object| object.label != objects[0].label) {
            // The order of the other formats means nothing, and a small object is likelier to lie on a large one.
            objects.sort_by_cached_key(|object| {
                let mut area = 0;
                _ = self.trace(object, &object.figures, frame, &mut |_, columns| area += columns.len());
                (object.label == VOID, std::cmp::Reverse(area))
            });
        }
        for object in objects {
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
                let is_hidden = |pixel: usize, labels: &[u8]| {
                    is_covered[pixel] || ![BACKGROUND, VOID, object.label].contains(&labels[pixel])
                };
                let mut counts = [0usize; 2];
                each_pixel(&mut |pixel| counts[usize::from(is_hidden(pixel, &labels))] += 1)?;
                let is_on_top = !is_polygon || counts[1] >= counts[0];
                each_pixel(&mut |pixel| {
                    if labels[pixel] != VOID && (is_on_top || !is_hidden(pixel, &labels)) {
                        labels[pixel] = object.label;
                    }
                })?;
            } else if is_polygon {
                each_pixel(&mut |pixel| is_covered[pixel] = true)?;
            }
        }
        Ok(Mask::from_labels(frame.width, labels))
    }

    /// The box around each chosen object, with its label, on an image of this size.
    pub fn boxes(&self, image: Rect) -> Result<Vec<(Rect, u8)>> {
        let (frame, mut boxes, mut groups) = (self.frame(image)?, Vec::<(Rect, u8)>::new(), BTreeMap::new());
        for object in self.wanted() {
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
                index if index == own => boxes.push((bounds, object.label)),
                index => boxes[index].0 = boxes[index].0.joined(bounds),
            }
        }
        Ok(boxes)
    }
}
