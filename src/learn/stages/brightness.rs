//! Finding the colour in which the foreground stands out, such as green for vessels on a red ground.

use ndarray::Array2;

use crate::Result;
use crate::data::VOID;
use crate::learn::Random;
use crate::learn::augment::{Augmentation, Augmented};
use crate::learn::set::{Piece, Sampler};
use crate::parallel::try_map;
use crate::unary::Input;

/// Cells of two pixels a side are compared with those this far to the right and below.
const LAG: usize = 3;
/// The root mean square of those differences after scaling: about that of photographs, which the filters are made for.
const CONTRAST: f64 = 0.5;

/// For each colour, the sums over pairs of cells of: 1, its squared difference, and its difference times the labels'.
/// Several classes have no order, so there it is the size of its difference wherever the labels differ.
fn sums(Augmented { view, rect, mask, .. }: &Augmented, input: &Input, is_binary: bool) -> Array2<f64> {
    let cells = rect.at_level(1);
    let mut planes = vec![0.0; input.channels() * cells.area()];
    view.read(&[(1, cells)], |_, cells| input.scaling.write_planes(cells, view.channels(), &mut planes));
    let label = |cell: usize| {
        mask.labels()[(2 * (cell / cells.width)).min(rect.height - 1) * rect.width
            + (2 * (cell % cells.width)).min(rect.width - 1)]
    };
    let across = (0..cells.area()).filter(|cell| cell % cells.width + LAG < cells.width).map(|cell| [cell, cell + LAG]);
    let down = (LAG * cells.width..cells.area()).map(|cell| [cell, cell - LAG * cells.width]);
    let mut sums = vec![[0.0; 3]; input.channels()];
    for [a, b] in across.chain(down).filter(|pair| pair.iter().all(|&cell| label(cell) != VOID)) {
        let change = f64::from(label(a)) - f64::from(label(b));
        for (sums, plane) in sums.iter_mut().zip(planes.chunks(cells.area())) {
            let step = f64::from(plane[a] - plane[b]);
            let agreement = if is_binary { step * change } else { step.abs() * f64::from(change != 0.0) };
            *sums = [sums[0] + 1.0, sums[1] + step * step, sums[2] + agreement];
        }
    }
    ndarray::arr2(&sums)
}

/// The one colour whose local differences best predict those of the labels, with a gain. For grey or colour images.
pub fn fit_brightness(sampler: &Sampler<'_>, input: &Input, rng: &Random) -> Result<Option<[f32; 3]>> {
    if !matches!(input.channels(), 1 | 3) {
        return Ok(None);
    }
    let of_piece = |piece: Piece| {
        Ok(sums(
            &sampler.vary(&piece, Augmentation::default(), &mut rng.clone())?,
            input,
            sampler.classes().labels() == 2,
        ))
    };
    let parts = try_map(sampler.draw(&mut rng.clone())?, of_piece)?;
    let sums = parts.into_iter().fold(Array2::<f64>::zeros((input.channels(), 3)), |total, sums| total + sums);
    let contrast = |colour: usize| (sums[[colour, 1]] / sums[[colour, 0]]).sqrt();
    let agreement = |colour: usize| sums[[colour, 2]].abs() / contrast(colour);
    // A colour with next to no contrast would need a gain that magnifies its rounding.
    let best = (0..input.channels())
        .filter(|&colour| contrast(colour) > CONTRAST / 100.0)
        .max_by(|&a, &b| agreement(a).total_cmp(&agreement(b)));
    Ok(best.map(|best| [0, 1, 2].map(|colour| if colour == best { (CONTRAST / contrast(best)) as f32 } else { 0.0 })))
}
