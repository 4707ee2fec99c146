//! Finding the mix of colours in which the foreground stands out, such as green for vessels on a red ground.

use ndarray::{Array1, Array2};

use crate::Result;
use crate::data::VOID;
use crate::learn::Random;
use crate::learn::augment::{Augmentation, Augmented};
use crate::learn::set::{Piece, Sampler};
use crate::parallel::try_map;
use crate::unary::{Input, LUMINANCE};

/// Cells of two pixels a side are compared with those this far to the right and below.
const LAGS: [usize; 3] = [1, 3, 8];
/// The root mean square of those differences after mixing: about that of photographs, which the filters are made for.
const CONTRAST: f64 = 0.5;
/// Mixes are tried in these steps of each colour's share. Negative shares would fit better, but magnify colour noise.
const STEPS: u32 = 8;
/// Another mix must explain this many times as much as the usual one, which averages more noise away.
const DEMAND: f64 = 1.15;
/// A mix that explains less of the labels' variance is chance: the foreground is as often darker as lighter.
const MIN_EXPLAINED: f64 = 0.05;

/// Sums of products of five numbers for each pair: the differences in red, green, blue and label, and 1.
fn products(Augmented { view, rect, mask, .. }: &Augmented, input: &Input) -> Array2<f64> {
    let cells = rect.at_level(1);
    let mut planes = vec![0.0; input.channels() * cells.area()];
    view.read(&[(1, cells)], |_, cells| input.scaling.write_planes(cells, view.channels(), &mut planes));
    let at = |x: usize, y: usize| {
        let label = mask.labels()[(2 * y).min(rect.height - 1) * rect.width + (2 * x).min(rect.width - 1)];
        let colour = |channel: usize| planes[channel.min(input.channels() - 1) * cells.area() + y * cells.width + x];
        (label != VOID && x < cells.width && y < cells.height)
            .then(|| [colour(0), colour(1), colour(2), f32::from(label)])
    };
    let mut sums = [[0.0; 5]; 5];
    for (x, y) in (0..cells.height).step_by(2).flat_map(|y| (0..cells.width).step_by(2).map(move |x| (x, y))) {
        let Some(own) = at(x, y) else { continue };
        for other in LAGS.into_iter().flat_map(|lag| [at(x + lag, y), at(x, y + lag)]).flatten() {
            let step: [f64; 5] =
                std::array::from_fn(|index| if index < 4 { f64::from(own[index] - other[index]) } else { 1.0 });
            (0..5).for_each(|row| (0..5).for_each(|column| sums[row][column] += step[row] * step[column]));
        }
    }
    ndarray::arr2(&sums)
}

/// The mix whose local differences best predict those of the labels, by least squares. For grey or colour images.
pub fn fit_brightness(sampler: &Sampler<'_>, input: &Input, rng: &Random) -> Result<Option<[f32; 3]>> {
    if !matches!(input.channels(), 1 | 3) {
        return Ok(None);
    }
    let of_piece = |piece: Piece| Ok(products(&sampler.vary(piece, Augmentation::default(), &mut rng.clone())?, input));
    let pieces = sampler.draw(&mut rng.clone())?;
    let sums: Array2<f64> =
        try_map(pieces, of_piece)?.into_iter().fold(Array2::zeros((5, 5)), |total, sums| total + sums);
    let shares =
        (0..=STEPS).flat_map(|red| (0..=STEPS - red).map(move |green| [red, green, STEPS - red - green, 0, 0]));
    let fit = |mix: Array1<f64>| {
        let projected = mix.dot(&sums);
        let is_usual = (0..3).all(|channel| mix[channel] == f64::from(LUMINANCE[channel]));
        (
            projected[3].powi(2) / projected.dot(&mix) * if is_usual { DEMAND } else { 1.0 },
            (projected.dot(&mix) / sums[[4, 4]]).sqrt(),
            mix,
        )
    };
    let fits = shares.map(|shares| fit(shares.into_iter().map(|share| f64::from(share) / f64::from(STEPS)).collect()));

    let best = fits
        .filter(|(explained, contrast, _)| *explained > MIN_EXPLAINED * sums[[3, 3]] && *contrast > 0.005)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    Ok(best.map(|(_, contrast, mix)| [0, 1, 2].map(|channel| (mix[channel] * CONTRAST / contrast) as f32)))
}
