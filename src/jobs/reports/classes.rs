//! The part of a page that is about several classes.

use maud::{Markup, html};

use crate::data::{ClassEvaluation, ClassScore, Classes};
use crate::io::shown_colour;

pub fn swatch([red, green, blue]: [u8; 3]) -> Markup {
    html! { span.swatch style={ "background: rgb(" (red) "," (green) "," (blue) ")" } {} }
}

/// Each class's name after its colour.
pub fn key(classes: &Classes) -> Markup {
    html! { @for label in classes.scored() {
        span.entry { (swatch(shown_colour(classes, label))) bdi { (classes.named()[usize::from(label)].name) } } " "
    } }
}

/// The figures of each class, and the confusion matrix.
pub fn tables(ClassEvaluation { per_class, confusion_matrix, classes, .. }: &ClassEvaluation) -> Markup {
    let cell = |count: u64, row: &[u64]| {
        let share = count as f64 / row.iter().sum::<u64>().max(1) as f64;
        html! {
            td style=(format!("background: rgba(0, 119, 187, {:.2})", 0.6 * share)) title={ (count) " px" } {
                @if count > 0 { (format!("{:.1}", 100.0 * share)) }
            }
        }
    };
    html! {
        h2 { "Classes" }
        table {
            tr { th { "class" } @for title in ClassScore::TITLES { th { (title) } } }
            @for (label, score) in classes.scored().zip(per_class) {
                tr {
                    td { (swatch(shown_colour(classes, label))) bdi { (score.class) } }
                    @for figure in score.figures() { td { (figure) } }
                }
            }
        }
        h2 { "Confusion matrix" }
        p { "Each row is a true class. It shows what its pixels were taken for, in per cent." }
        .wide { table.matrix {
            tr { th {} @for class in classes.named() { th { bdi { (class.name) } } } }
            @for (class, row) in classes.named().iter().zip(confusion_matrix.rows()) {
                tr { th { bdi { (class.name) } } @for &count in row { (cell(count, row)) } }
            }
        } }
    }
}
