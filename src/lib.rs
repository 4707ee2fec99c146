//! Image segmenters for one class or several, trained on the loss by which they are judged.
//!
//! holseg learns a conditional random field on the pixel grid by the structured hinge with the PASCAL loss,
//! `1 − IoU` (Tarlow & Zemel, 2012). The per-pixel work runs on a [`Backend`]: [`Cpu`], or [`Gpu`] through wgpu.
//! An [`Example`](data::Example) may have a mask, a trimap, boxes, or no labels at all.
//!
//! [`jobs`] does on files all that the command line does. The cargo features `cli`, `reports` and `download` are on by
//! default, and the library works without them. What these pages do not show serves holseg's own tests and may change.
//!
//! ```
//! use holseg::data::Confusion;
//! use holseg::experiment::scenes::scene;
//! use holseg::{Cpu, Model, Settings};
//!
//! // `holseg::data::ExampleFiles` reads folders of images and masks instead.
//! let examples: Vec<_> = (0..3).map(|seed| scene(48, seed)).collect();
//! let settings = Settings { epochs: Some(1), ..Settings::default() };
//! let trained = holseg::train(&Cpu, &examples, &settings, &|_progress| {})?;
//!
//! let model = Model::from_bytes(&trained.model.to_bytes())?;
//! let prediction = holseg::predict(&Cpu, &model, examples[0].image())?;
//! assert!(Confusion::between(&prediction.mask, examples[0].mask())?.iou() > 0.3);
//! # Ok::<(), holseg::Error>(())
//! ```
#![warn(missing_docs)]
#![deny(unsafe_code)]

pub mod backend;
pub mod data;
mod error;
pub mod experiment;
pub mod factor;
#[doc(hidden)]
pub mod gpu;
pub mod infer;
pub mod io;
pub mod jobs;
pub mod learn;
pub mod loss;
pub mod model;
mod parallel;
mod pending;
#[doc(hidden)]
pub mod profile;
pub mod unary;

pub use backend::{Backend, Cpu, Device};
pub(crate) use error::{At, ensure};
pub use error::{Error, Result};
pub use gpu::Gpu;
pub use infer::{Prediction, Segmenter, pascal_messages, predict};
pub use learn::{Learner, Loss, Metric, Settings, Trained, Trainer, train};
pub use model::Model;
pub use pending::Pending;
