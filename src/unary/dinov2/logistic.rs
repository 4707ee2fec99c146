//! Several ridge logistic regressions on one table, by accelerated gradient descent.

use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};
use rayon::prelude::*;

const STEPS: usize = 120;
/// The feature whose weight is the bias. It is about as large as the strongest of the others, so as to settle as soon.
const CONSTANT: f32 = 4.0;
/// Rows are summed in chunks of a fixed size, so that the result does not depend on the number of threads.
const CHUNK: usize = 512;

/// Fits a column of weights, which ends in a bias, for each column of `counts`: how much each row counts in that fit as
/// background, and as foreground. `ridge` weighs half the square of the weights, for features of variance 1 on average.
pub fn fit_logistic(mut features: Array2<f32>, counts: &Array2<[f32; 2]>, ridge: f32) -> Array2<f32> {
    let (width, fits) = (features.ncols(), counts.ncols());
    let mean = features.mean_axis(Axis(0)).unwrap_or_else(|| Array1::zeros(width));
    features -= &mean;
    let squares = features.iter().map(|&value| f64::from(value).powi(2));
    let deviation = (squares.sum::<f64>() / features.len() as f64).sqrt().max(1e-3) as f32;
    features /= deviation;
    features.push_column(Array1::from_elem(features.nrows(), CONSTANT).view()).expect("a value a row");
    let features = features.as_standard_layout();
    let totals = counts.map_axis(Axis(0), |rows| rows.iter().map(|[off, on]| off + on).sum::<f32>().max(1e-6));

    // The product of the features' transpose with a function of each row's score and counts.
    let plain_pull = |weights: &Array2<f32>, slope: fn(f32, [f32; 2]) -> f32| {
        let of_chunk = |(rows, counts): (ArrayView2<'_, f32>, ArrayView2<'_, [f32; 2]>)| {
            let slopes = Zip::from(&rows.dot(weights)).and(counts).map_collect(|&score, &count| slope(score, count));
            slopes.t().dot(&rows).reversed_axes()
        };
        let chunks: Vec<_> =
            features.axis_chunks_iter(Axis(0), CHUNK).zip(counts.axis_chunks_iter(Axis(0), CHUNK)).collect();
        let parts: Vec<_> = chunks.into_par_iter().map(of_chunk).collect();
        parts.into_iter().fold(Array2::zeros(weights.dim()), |sum, part| sum + part) / &totals
    };
    // Each fit is centred on its own rows. Or else the way to the rows that it leaves out would serve it as a bias.
    let mut centres = plain_pull(&Array2::zeros((width + 1, fits)), |_, [off, on]| off + on) / CONSTANT;
    centres.row_mut(width).fill(0.0);
    let uncentred = |weights: &Array2<f32>| {
        let mut plain = weights.clone();
        plain.row_mut(width).scaled_add(-1.0, &(weights * &centres).sum_axis(Axis(0)));
        plain
    };
    let pull = |weights: &Array2<f32>, slope| {
        let plain = plain_pull(&uncentred(weights), slope);
        &plain - &centres * &plain.row(width)
    };

    // The curvature is at most a quarter of the largest eigenvalue, which the power method finds.
    let (mut direction, mut largest) = (Array2::ones((width + 1, fits)), Array1::ones(fits));
    for _ in 0..12 {
        direction = pull(&direction, |score, [off, on]| score * (off + on));
        largest = direction.map_axis(Axis(0), |column| column.dot(&column).sqrt().max(1e-6));
        direction /= &largest;
    }
    let rates = largest.mapv(|largest| 1.0 / (0.3 * largest + ridge));
    let momenta = rates.mapv(|rate| (1.0 - (rate * ridge).sqrt()) / (1.0 + (rate * ridge).sqrt()));

    let (mut weights, mut ahead) = (Array2::zeros((width + 1, fits)), Array2::zeros((width + 1, fits)));
    for _ in 0..STEPS {
        let mut penalty = &ahead * ridge;
        penalty.row_mut(width).fill(0.0);
        let gradient = pull(&ahead, |score, [off, on]| (off + on) / (1.0 + (-score).exp()) - on) + penalty;
        let next = &ahead - &gradient * &rates;
        // Momentum is dropped when it leads uphill (O'Donoghue & Candès, 2015).
        let step = &next - &weights;
        let is_downhill = (&gradient * &step).sum_axis(Axis(0)).mapv(|slope| f32::from(slope < 0.0));
        ahead = &next + step * (&momenta * is_downhill);
        weights = next;
    }
    let mut weights = uncentred(&weights);
    let (mut slopes, mut biases) = weights.view_mut().split_at(Axis(0), width);
    biases *= CONSTANT;
    slopes /= deviation;
    biases -= &mean.dot(&slopes);
    weights
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fit_finds_the_odds_of_its_own_counts() {
        let features =
            Array2::from_shape_fn((600, 2), |(row, column)| 50.0 + 9.0 * [row % 2, row / 2 % 2][column] as f32);
        let counts =
            Array2::from_shape_fn((600, 2), |(row, fit)| [1.0, [[1.0, 4.0][row % 2], [0.5, 0.1][row / 2 % 2]][fit]]);
        let weights = fit_logistic(features.clone(), &counts, 1e-3);
        for (row, fit) in ndarray::indices((4, 2)) {
            let score = features.row(row).dot(&weights.slice(ndarray::s![..2, fit])) + weights[(2, fit)];
            assert!((score - counts[(row, fit)][1].ln()).abs() < 0.02, "{row} {fit}: {score}");
        }
    }

    #[test]
    fn rows_that_a_fit_leaves_out_have_no_say_in_it() {
        let features =
            Array2::from_shape_fn((400, 2), |(row, column)| [(row % 2) as f32, 3.0 * f32::from(row >= 200)][column]);
        let counts =
            Array2::from_shape_fn((400, 1), |(row, _)| if row < 200 { [1.0, [0.01, 0.1][row % 2]] } else { [0.0; 2] });
        assert!(fit_logistic(features, &counts, 0.02)[(1, 0)].abs() < 1e-3);
    }
}
