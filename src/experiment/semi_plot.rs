//! The plot of the semi-supervised experiment, with the paper's beside it.

use plotters::coord::Shift;
use plotters::prelude::*;

use super::semi::{MODELS, PAPER, Row};

const COLOURS: [RGBColor; 4] =
    [RGBColor(120, 120, 120), RGBColor(230, 159, 0), RGBColor(0, 114, 178), RGBColor(213, 50, 0)];

/// For each model: the number of labelled images, the accuracy in percent, and its error.
type Curves = [Vec<[f64; 3]>; 4];

fn draw(
    area: &DrawingArea<SVGBackend<'_>, Shift>,
    title: &str,
    curves: &Curves,
    [across, up]: &[std::ops::Range<f64>; 2],
) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
    let mut chart = ChartBuilder::on(area);
    chart.caption(title, ("sans-serif", 20)).margin(16).x_label_area_size(44).y_label_area_size(52);
    let mut chart = chart.build_cartesian_2d(across.clone(), up.clone())?;
    let whole = |value: &f64| format!("{value:.0}");
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).label_style(("sans-serif", 15)).x_label_formatter(&whole);
    mesh.x_desc("labelled images").y_desc("pixel accuracy, %").draw()?;
    for (((name, _), colour), points) in MODELS.iter().zip(COLOURS).zip(curves).filter(|(_, points)| !points.is_empty())
    {
        let line = colour.stroke_width(2);
        let series = chart.draw_series(LineSeries::new(points.iter().map(|&[x, y, _]| (x, y)), line))?;
        series.label(*name).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], line));
        chart.draw_series(
            points.iter().map(|&[x, y, error]| ErrorBar::new_vertical(x, y - error, y, y + error, colour.filled(), 7)),
        )?;
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::LowerRight).label_font(("sans-serif", 15)).background_style(WHITE).draw()
}

/// An SVG of pixel accuracy against the number of labelled images, with bars of one standard error.
pub fn plot(rows: &[Row]) -> String {
    let ours: Curves = std::array::from_fn(|model| {
        let point = |row: &Row| {
            row.accuracy[model].as_ref().map(|spread| [row.labeled as f64, 100.0 * spread.mean, 100.0 * spread.error])
        };
        rows.iter().filter_map(point).collect()
    });
    let theirs: Curves = std::array::from_fn(|model| {
        PAPER.map(|(labeled, figures)| [labeled as f64, 100.0 * figures[model], 0.0]).into()
    });
    let points = || ours.iter().chain(&theirs).flatten();
    let (low, high) =
        points().fold((100f64, 0f64), |(low, high), [_, y, error]| (low.min(y - error), high.max(y + error)));
    let ranges = [0.0..1.1 * points().map(|point| point[0]).fold(1.0, f64::max), low - 1.0..high + 1.0];
    let mut svg = String::new();
    {
        let sheet = SVGBackend::with_string(&mut svg, (960, 440)).into_drawing_area();
        let (left, right) = sheet.split_horizontally(480);
        let drawn = sheet.fill(&WHITE).and(draw(&left, "holseg", &ours, &ranges));
        let drawn = drawn.and(draw(&right, "Li & Zemel (2014), horses", &theirs, &ranges));
        drawn.and(sheet.present()).expect("writing to a string cannot fail");
    }
    svg
}
