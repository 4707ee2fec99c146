//! The structured hinge of a canvas, and its slope in a model's weights.

use super::{ClassHinges, ClassTerm, Margin, Objective, StructuredHinge};
use crate::backend::{Backend, Canvas, EDGE_TERMS, Pairwise, Params, Truth};
use crate::infer::{Field, contrasts_of};
use crate::unary::Unary;
use crate::{Pending, Result, ensure};

/// The structured hinge of one canvas, and its slope.
pub struct Subgradient {
    /// `max_y [f(x, y) + Δ(y)] − f(x, y*)`.
    pub hinge: f64,
    /// The `Δ(y)` in that.
    pub loss: f64,
    /// With respect to the pairwise weights.
    pub pairwise: [f32; EDGE_TERMS],
}

fn check_one_plane<B: Backend>(unary: &impl Unary<B>) -> Result<()> {
    ensure!(unary.planes() == 1, "a margin takes one score for each pixel, but the unary gives {}", unary.planes());
    Ok(())
}

/// Scores a canvas, searches for the labelling that most violates the margin, and differentiates its hinge. The slope
/// in the unary's weights is added to their gradient.
pub fn subgradient<B: Backend>(
    backend: &B,
    (unary, pairwise): (&mut impl Unary<B>, Pairwise),
    margin: &dyn Margin<B>,
    canvas: &Canvas<'_, B>,
    truth: &[u8],
) -> Result<Subgradient> {
    check_one_plane(unary)?;
    let (scores, trace) = unary.forward(backend, canvas)?;
    let field = Field::new(backend, canvas, scores, pairwise, truth)?;
    let rival = margin.most_violating(backend, &field)?;
    unary.backward(backend, canvas, trace, &backend.error_slopes(&field.truth, &rival.labels)?)?;
    Ok(Subgradient {
        hinge: rival.hinge,
        loss: rival.hinge - rival.tally.preference(pairwise),
        pairwise: rival.tally.edges.map(|sum| -sum as f32),
    })
}

/// The same as a step of training does it, under a [`StructuredHinge`]. Both slopes are added to their gradients.
pub fn add_hinge_gradient<'a, B: Backend>(
    backend: &'a B,
    (unary, pairwise): (&mut impl Unary<B>, &mut Params<B>),
    margin: &dyn Margin<B>,
    canvas: &Canvas<'_, B>,
    truth: &[u8],
) -> Result<Pending<'a, f64>> {
    check_one_plane(unary)?;
    let truth = Truth::new(backend, truth)?;
    let contrasts = contrasts_of(backend, canvas, Some(&truth))?;
    let (scores, trace) = unary.forward(backend, canvas)?;
    let hinge =
        StructuredHinge { margin, shape: canvas.shape, contrasts, truth, pairwise }.evaluate(backend, scores)?;
    unary.backward(backend, canvas, trace, &hinge.slopes)?;
    Ok(hinge.value)
}

/// The same for some classes, under [`ClassHinges`]. A unary with one plane takes just the one term of its foreground.
pub fn add_class_gradients<'a, B: Backend>(
    backend: &'a B,
    (unary, pairwise): (&mut impl Unary<B>, &mut Params<B>),
    terms: &[ClassTerm<B>],
    canvas: &Canvas<'_, B>,
) -> Result<Pending<'a, f64>> {
    let (Some(first), planes) = (terms.first(), unary.planes()) else { return Ok(Pending::ready(0.0)) };
    if planes == 1 {
        return add_hinge_gradient(backend, (unary, pairwise), &*first.margin, canvas, &first.truth);
    }
    let contrasts = contrasts_of(backend, canvas, Some(&Truth::new(backend, &first.truth)?))?;
    let (scores, trace) = unary.forward(backend, canvas)?;
    let hinges = ClassHinges { terms, planes, shape: canvas.shape, contrasts, pairwise }.evaluate(backend, scores)?;
    unary.backward(backend, canvas, trace, &hinges.slopes)?;
    Ok(hinges.value)
}
