//! The arguments of the operations on matrices of tokens.

/// The width of an attention head. Every published DINOv2 has this one.
pub const HEAD: usize = 64;

/// An affine map, in an array of type `A`.
#[derive(Clone)]
pub struct Affine<A> {
    /// The length of its input: a multiple of 4.
    pub inputs: usize,
    pub outputs: usize,
    /// A row of weights for each output, and then the biases.
    pub values: A,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    None,
    /// `x Φ(x)`.
    Gelu,
}
