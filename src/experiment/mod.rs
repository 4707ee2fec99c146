//! Generated data and measurements: the demo's scenes, the benchmarks, and the papers' experiments.

#[doc(hidden)]
pub mod bench;
#[doc(hidden)]
pub mod comparisons;
#[doc(hidden)]
pub mod float64;
#[doc(hidden)]
pub mod inputs;
#[doc(hidden)]
pub mod landmarks;
mod outcome;
pub mod scenes;
#[doc(hidden)]
pub mod semi;
#[cfg(feature = "reports")]
#[doc(hidden)]
pub mod semi_plot;
#[doc(hidden)]
pub mod sets;
mod swept_hinge;
#[doc(hidden)]
pub mod weaken;

#[doc(hidden)]
pub use swept_hinge::swept_hinge;
