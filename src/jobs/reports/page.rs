//! A report as one HTML page. It needs no other file and runs no script, and `maud` escapes all text in it.

use std::path::Path;

use super::classes::{self, swatch};
use crate::Result;
use crate::data::{Classes, Evaluation, ImageScore};
use crate::io::picture::{FOUND, MISSED, SPURIOUS, thumbnail};
use crate::io::{Seal, Writer};
use base64::Engine;
use image::RgbImage;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use plotters::prelude::*;

/// The images in each of the two galleries, and their longer side.
const SHOWN: usize = 4;
pub const SIDE: usize = 512;
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

/// A figure against the number of an epoch or a round.
pub struct Curve {
    pub title: &'static str,
    pub step: &'static str,
    pub points: Vec<(f64, f64)>,
}

pub struct Page<'a> {
    pub title: String,
    /// Sentences about the run.
    pub facts: Vec<String>,
    pub curves: Vec<Curve>,
    /// What the evaluation is of.
    pub subject: &'a str,
    pub evaluation: &'a Evaluation,
    /// Whether the labels are full masks. Against strokes or boxes, only the errors are shown.
    pub has_iou: bool,
    /// The errors on an image of the evaluation.
    pub picture: &'a dyn Fn(usize) -> Result<RgbImage>,
}

impl Curve {
    fn svg(&self) -> String {
        let mut svg = String::new();
        let values = || self.points.iter().map(|point| point.1);
        let (low, high) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
        let (margin, last) = ((0.1 * (high - low)).max(1e-3), self.points.last().map_or(1.0, |point| point.0));
        let mut draw = || -> std::result::Result<(), Box<dyn std::error::Error>> {
            let area = SVGBackend::with_string(&mut svg, (480, 280)).into_drawing_area();
            let mut chart = ChartBuilder::on(&area);
            let chart = chart.margin(12).x_label_area_size(44).y_label_area_size(60);
            let mut chart = chart.build_cartesian_2d(0..last as i32 + 1, low - margin..high + margin)?;
            let font = ("sans-serif", 18);
            let mut mesh = chart.configure_mesh();
            mesh.max_light_lines(1).light_line_style(TRANSPARENT);
            mesh.y_labels(6).x_labels(8).x_desc(self.step).label_style(font).draw()?;
            let points = self.points.iter().map(|&(step, value)| (step as i32, value));
            let dots = if self.points.len() > 50 { 0 } else { 3 };
            chart.draw_series(
                LineSeries::new(points, RGBColor(0, 100, 200).filled().stroke_width(2)).point_size(dots),
            )?;
            Ok(area.present()?)
        };
        draw().expect("drawing into a string");
        svg
    }
}

impl Page<'_> {
    fn several_classes(&self) -> Option<&Classes> {
        self.evaluation.by_class.as_ref().map(|own| &own.classes).filter(|classes| classes.planes() > 1)
    }

    /// What the colours of the errors mean.
    fn key(&self) -> Markup {
        let of_one = [(FOUND, "found"), (SPURIOUS, "false positive"), (MISSED, "false negative (missed)")];
        html! {
            @if let Some(classes) = self.several_classes() {
                "A wrong pixel has the colour of what it was taken for: " (classes::key(classes))
                @if classes.has_background() { span.entry { (swatch(FOUND)) "background" } }
            } @else {
                @for (colour, meaning) in of_one { (swatch(colour)) (meaning) }
            }
        }
    }

    fn figure(&self, index: usize) -> Result<Markup> {
        let (ImageScore { name, iou, confusion }, mut png) = (&self.evaluation.per_image[index], Vec::new());
        let encoder = image::codecs::png::PngEncoder::new(&mut png);
        thumbnail(&(self.picture)(index)?, SIDE).write_with_encoder(encoder).expect("encoding into memory");
        let encoded = base64::engine::general_purpose::STANDARD.encode(png);
        let (spurious, missed) = (confusion.false_positives, confusion.false_negatives);
        Ok(html! {
            figure {
                img src={ "data:image/png;base64," (encoded) } alt={ "errors on " (name) };
                figcaption {
                    bdi { (name) } br;
                    @if self.has_iou { (format!("IoU {iou:.3}; ")) }
                    @if self.several_classes().is_some() { (missed) " px of a class missed or mistaken" }
                    @else { (format!("{spurious} px false positive, {missed} missed")) }
                }
            }
        })
    }

    pub fn write(&self, writer: Writer, path: &Path) -> Result<()> {
        let scores = &self.evaluation.per_image;
        // An empty image that is left empty scores 1, but shows nothing.
        let rank = |&index: &usize| (scores[index].iou, scores[index].confusion.true_positives);
        let mut order: Vec<usize> = (0..scores.len()).collect();
        order.sort_by(|a, b| rank(a).0.total_cmp(&rank(b).0).then(rank(a).1.cmp(&rank(b).1)));
        let (worst, rest) = order.split_at(order.len().div_ceil(2).min(SHOWN));
        let mut best: Vec<usize> = rest.iter().rev().copied().collect();
        best.sort_by_key(|index| rank(index).1 == 0);
        let gallery =
            |indices: &[usize]| indices.iter().take(SHOWN).map(|&index| self.figure(index)).collect::<Result<Vec<_>>>();
        let galleries = [("Worst images", gallery(worst)?), ("Best images", gallery(&best)?)];
        let curves: Vec<_> = self.curves.iter().filter(|curve| !curve.points.is_empty()).collect();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (self.title) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { (self.title) }
                    ul { @for fact in &self.facts { li { (fact) } } }
                    @if !curves.is_empty() {
                        h2 { "Learning curves" }
                        .curves { @for curve in curves {
                            figure { figcaption { (curve.title) } (PreEscaped(curve.svg())) }
                        } }
                    }
                    h2 { "Metrics" }
                    p { (self.subject) }
                    table {
                        tr { td { "images" } td { (scores.len()) } }
                        @for (name, value) in self.evaluation.figures().into_iter().filter(|_| self.has_iou) {
                            tr { td { (name) } td { (format!("{value:.4}")) } }
                        }
                    }
                    @if let Some(by_class) = &self.evaluation.by_class { (classes::tables(by_class)) }
                    @for (title, figures) in galleries.iter().filter(|gallery| !gallery.1.is_empty()) {
                        h2 { (title) }
                        p { (self.key()) }
                        .gallery { @for figure in figures { (figure) } }
                    }
                    @if self.has_iou { details {
                        summary { "Every image, worst first" }
                        table {
                            tr { th { "image" } th { "IoU" } th { "precision" } th { "recall" } }
                            @for ImageScore { name, iou, confusion } in order.iter().map(|&index| &scores[index]) {
                                tr {
                                    td { bdi { (name) } }
                                    @for value in [*iou, confusion.precision(), confusion.recall()] {
                                        td { (format!("{value:.3}")) }
                                    }
                                }
                            }
                        }
                    } }
                }
            }
        };
        writer.write(path, Seal::Markup, &[page.into_string().as_bytes()])
    }
}
