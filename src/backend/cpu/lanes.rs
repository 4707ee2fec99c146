//! A vector of floats as wide as the processor's, with operators, so that a kernel reads like its shader.
//!
//! Code only gets the instructions of `S` when it is inlined into [`pulp::WithSimd::with_simd`]. Hence the
//! `inline(always)` throughout, and loops where closures might be expected.

use std::f32::consts::{LN_2, LOG2_E};
use std::ops::{Add, AddAssign, Div, Mul, Sub};

use pulp::Simd;

/// The most floats in a vector.
pub const MAX_LANES: usize = 16;

#[derive(Clone, Copy)]
pub struct Lanes<S: Simd>(S, S::f32s);

/// A vector, or a float that stands for a vector of its copies.
pub trait Operand<S: Simd> {
    fn vector(self, simd: S) -> S::f32s;
}

impl<S: Simd> Operand<S> for Lanes<S> {
    #[inline(always)]
    fn vector(self, _: S) -> S::f32s {
        self.1
    }
}

impl<S: Simd> Operand<S> for f32 {
    #[inline(always)]
    fn vector(self, simd: S) -> S::f32s {
        simd.splat_f32s(self)
    }
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(simd, simd.splat_f32s(value))
    }

    /// The first floats of a slice.
    #[inline(always)]
    pub fn load(simd: S, values: &[f32]) -> Self {
        Self(simd, bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..S::F32_LANES])))
    }

    /// Overwrites the first floats of a slice.
    #[inline(always)]
    pub fn store(self, values: &mut [f32]) {
        bytemuck::cast_slice_mut(&mut values[..S::F32_LANES]).copy_from_slice(bytemuck::bytes_of(&self.1));
    }

    /// `self · factor + sum`, fused where the processor can.
    #[inline(always)]
    pub fn mul_add(self, factor: impl Operand<S>, sum: impl Operand<S>) -> Self {
        Self(self.0, self.0.mul_add_e_f32s(self.1, factor.vector(self.0), sum.vector(self.0)))
    }

    #[inline(always)]
    pub fn min(self, other: impl Operand<S>) -> Self {
        Self(self.0, self.0.min_f32s(self.1, other.vector(self.0)))
    }

    #[inline(always)]
    pub fn max(self, other: impl Operand<S>) -> Self {
        Self(self.0, self.0.max_f32s(self.1, other.vector(self.0)))
    }

    /// The sum of its floats.
    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.0.reduce_sum_f32s(self.1)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0, self.0.abs_f32s(self.1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt_f32s(self.1))
    }

    /// `eˣ` for `x ≤ 0`. It stops falling at `e⁻⁶⁰`, since products that are subnormal are slow.
    #[inline(always)]
    pub fn exp(self) -> Self {
        // Adding this rounds to a whole number, and leaves it in the lowest bits with an exponent's bias.
        const ROUNDER: f32 = ((3 << 22) + 127) as f32;
        let (simd, x) = (self.0, self.max(-60.0));
        let rounded = x.mul_add(LOG2_E, ROUNDER);
        let rest = (rounded - ROUNDER).mul_add(-LN_2, x);
        let power = simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(rounded.1), simd.splat_u32s(23));
        rest.polynomial([1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0])
            * Self(simd, simd.transmute_f32s_u32s(power))
    }

    /// The coefficients begin with that of the highest power.
    #[inline(always)]
    pub fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = Self::splat(self.0, coefficients[0]);
        for &coefficient in &coefficients[1..] {
            sum = sum.mul_add(self, coefficient);
        }
        sum
    }

    #[inline(always)]
    pub fn squared(self) -> Self {
        self * self
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        Self::splat(self.0, 1.0) / self
    }
}

macro_rules! operator {
    ($($name:ident $method:ident $instruction:ident),*) => {$(
        impl<S: Simd, T: Operand<S>> $name<T> for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                Self(self.0, self.0.$instruction(self.1, other.vector(self.0)))
            }
        }
    )*};
}
operator!(Add add add_f32s, Sub sub sub_f32s, Mul mul mul_f32s, Div div div_f32s);

impl<S: Simd> AddAssign for Lanes<S> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
