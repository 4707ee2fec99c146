//! Matrix products.

use ndarray::{ArrayView2, ArrayViewMut2};
use pulp::Simd;

use super::lanes::Lanes;
use crate::backend::plan::DEPTH;

pub type Cell = [f32; DEPTH];

/// Adds `left · right` to `sums`.
pub fn add_product(sums: ArrayViewMut2<'_, f32>, left: ArrayView2<'_, f32>, right: ArrayView2<'_, f32>) {
    matrix_product(sums, left, right, true);
}

/// Adds `left · right` to `sums`, or else overwrites them with it.
#[allow(unsafe_code)]
pub fn matrix_product(
    mut sums: ArrayViewMut2<'_, f32>,
    left: ArrayView2<'_, f32>,
    right: ArrayView2<'_, f32>,
    add: bool,
) {
    let ((rows, inner), columns) = (left.dim(), right.ncols());
    assert!(right.nrows() == inner && sums.dim() == (rows, columns));
    let [s, l, r] = [sums.strides(), left.strides(), right.strides()].map(|strides| [strides[0], strides[1]]);
    // SAFETY: each pointer comes with the shape and strides of its own view, and `sums` is borrowed exclusively.
    #[rustfmt::skip]
    unsafe {
        gemm::gemm(
            rows, columns, inner,
            sums.as_mut_ptr(), s[1], s[0], add,
            left.as_ptr(), l[1], l[0],
            right.as_ptr(), r[1], r[0],
            1.0, 1.0, false, false, false, gemm::Parallelism::None,
        );
    };
}

/// The same for rows that are scattered over several arrays of cells, which a library would have to copy together.
///
/// Row `i` of the left factor is cell `i · stride` of each input in turn. `weights` has whole cells of columns.
#[inline(always)]
pub fn add_cell_products<'a, S: Simd>(
    simd: S,
    inputs: impl ExactSizeIterator<Item = &'a [Cell]> + Clone,
    stride: usize,
    weights: &[f32],
    sums: &mut [f32],
) {
    let columns = weights.len() / (DEPTH * inputs.len());
    if !columns.is_multiple_of(2 * S::F32_LANES) {
        in_blocks::<S, 8, 1>(simd, inputs, stride, weights, sums);
    } else if S::REGISTER_COUNT >= 32 && sums.len() >= 8 * columns {
        in_blocks::<S, 8, 2>(simd, inputs, stride, weights, sums);
    } else {
        in_blocks::<S, 4, 2>(simd, inputs, stride, weights, sums);
    }
}

/// Keeps `ROWS` × `VECTORS` sums in registers.
#[inline(always)]
fn in_blocks<'a, S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    inputs: impl ExactSizeIterator<Item = &'a [Cell]> + Clone,
    stride: usize,
    weights: &[f32],
    sums: &mut [f32],
) {
    let (columns, width) = (weights.len() / (DEPTH * inputs.len()), VECTORS * S::F32_LANES);
    let rows = sums.len() / columns;
    for top in (0..rows).step_by(ROWS) {
        for left in (0..columns).step_by(width) {
            let mut block = [[Lanes::splat(simd, 0.0); VECTORS]; ROWS];
            for (index, input) in inputs.clone().enumerate() {
                let mut cells = [&input[0]; ROWS];
                for (row, cell) in cells.iter_mut().enumerate() {
                    *cell = &input[(top + row).min(rows - 1) * stride];
                }
                for feature in 0..DEPTH {
                    let weights = &weights[(index * DEPTH + feature) * columns + left..][..width];
                    for vector in 0..VECTORS {
                        let weights = Lanes::load(simd, &weights[vector * S::F32_LANES..]);
                        for (sums, cell) in block.iter_mut().zip(cells) {
                            sums[vector] = weights.mul_add(cell[feature], sums[vector]);
                        }
                    }
                }
            }
            for (row, found) in block.into_iter().enumerate() {
                if top + row < rows {
                    let sums = &mut sums[(top + row) * columns + left..][..width];
                    for (sums, found) in sums.chunks_exact_mut(S::F32_LANES).zip(found) {
                        (Lanes::load(simd, sums) + found).store(sums);
                    }
                }
            }
        }
    }
}
