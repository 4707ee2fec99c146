//! Whole jobs on files, with all their guards. An interface only has to fill one in, run it, and show the result.
//!
//! ```no_run
//! use holseg::data::LabelFiles;
//! use holseg::jobs::{PredictJob, Runner, TrainJob};
//!
//! let runner = Runner::default();
//! let labels = LabelFiles { masks: Some("masks".into()), ..LabelFiles::default() };
//! TrainJob { images: "images".into(), labels, out: "model.safetensors".into(), ..TrainJob::default() }.run(&runner)?;
//! let (model, inputs) = ("model.safetensors".into(), vec!["new".into()]);
//! let predicted = PredictJob { model, inputs, out: "found".into(), ..PredictJob::default() }.run(&runner)?;
//! assert!(predicted.failures.is_empty());
//! # Ok::<(), holseg::Error>(())
//! ```

mod evaluate;
mod inspect;
mod options;
mod predict;
#[cfg(feature = "reports")]
mod reports;
mod runner;
mod summary;
mod table;
mod train;

pub use evaluate::{EvaluateJob, Evaluated};
pub use inspect::{InspectJob, Inspected};
pub use options::TrainOptions;
pub use predict::{PredictJob, Predicted};
pub use runner::{Event, Runner};
pub use table::{PredictedClass, PredictedImage};
pub use train::{TrainJob, Training};
