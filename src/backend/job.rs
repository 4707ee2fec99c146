//! The size of a job, by which a backend is chosen.

/// The least pixels of a job that repay opening a discrete card: estimates, not yet measured on hardware.
pub const MIN_PREDICTED_PIXELS: usize = 8_000_000;
const MIN_TRAINING_PIXELS: usize = 200_000;
/// The same for the patches that go through a backbone: about three passes on photographs.
const MIN_PATCHES: usize = 6000;
/// A GPU that shares the host's memory gains less, so its jobs must be this many times as large.
const SHARED_MEMORY_FACTOR: usize = 4;

/// What a backend is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Job {
    /// Messages of arrays on the host. The CPU computes them faster than they travel to a device and back.
    Messages,
    /// Segmenting images.
    Predict {
        /// Those of all images, at the model's scale.
        pixels: usize,
        /// Those that a backbone encodes. 0 without one.
        patches: usize,
    },
    /// Learning a model.
    Train {
        /// Those of all examples, at the model's scale.
        pixels: usize,
        /// As in prediction.
        patches: usize,
        /// Whether the host must see each cut of a step, by [`Settings::searches`](crate::Settings::searches).
        searches: bool,
    },
    /// Measuring the kernels, which is done on any hardware GPU.
    Bench,
}

impl Job {
    pub(super) fn learns(self) -> bool {
        matches!(self, Self::Train { .. } | Self::Bench)
    }

    pub(super) fn has_backbone(self) -> bool {
        matches!(self, Self::Predict { patches: 1.., .. } | Self::Train { patches: 1.., .. } | Self::Bench)
    }

    /// Whether it is large enough for a hardware GPU of one kind or the other.
    pub(super) fn repays(self, is_discrete: bool) -> bool {
        let (pixels, least, patches) = match self {
            Self::Messages => return false,
            Self::Bench => return true,
            // A wait can take a millisecond there.
            Self::Train { searches: true, .. } if !is_discrete => return false,
            Self::Predict { pixels, patches } => (pixels, MIN_PREDICTED_PIXELS, patches),
            Self::Train { pixels, patches, .. } => (pixels, MIN_TRAINING_PIXELS, patches),
        };
        let factor = if is_discrete { 1 } else { SHARED_MEMORY_FACTOR };
        pixels >= factor * least || patches >= factor * MIN_PATCHES
    }
}
