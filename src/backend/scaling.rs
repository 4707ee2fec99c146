//! Bringing an image's channels to the range that the filters are made for.

use crate::{Result, ensure};

/// No sane pixel is this many deviations from the mean. The cap keeps squares of stray values finite.
const MAX_DEVIATIONS: f32 = 1e4;

/// The grey that red, green and blue are taken for, where only grey is wanted.
pub(crate) fn luma(colour: &[f32]) -> f32 {
    0.299 * colour[0] + 0.587 * colour[1] + 0.114 * colour[2]
}

/// Each channel less its mean, times its scale.
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    pub(crate) mean: Vec<f32>,
    pub(crate) scale: Vec<f32>,
}

impl Scaling {
    /// Leaves this many channels as they are.
    pub(crate) fn identity(channels: usize) -> Self {
        Self { mean: vec![0.0; channels], scale: vec![1.0; channels] }
    }

    pub(crate) fn channels(&self) -> usize {
        self.mean.len()
    }

    /// Refuses an image that has other channels, unless one side is grey and the other colour.
    pub(crate) fn check_channels(&self, found: usize) -> Result<()> {
        let wanted = self.channels();
        ensure!(
            found == wanted || matches!((found, wanted), (1, 3) | (3, 1)),
            "the image has {found} channels but the model takes {wanted}"
        );
        Ok(())
    }

    /// Scales cells of `found` channels into one plane after another. Grey and colour are converted to each other.
    pub(crate) fn write_planes(&self, cells: &[f32], found: usize, planes: &mut [f32]) {
        for (channel, plane) in planes.chunks_mut(cells.len() / found).enumerate() {
            let (mean, scale) = (self.mean[channel], self.scale[channel]);
            let scaled = |value: f32| ((value - mean) * scale).clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS);
            if found > self.channels() {
                plane.iter_mut().zip(cells.chunks_exact(found)).for_each(|(slot, cell)| *slot = scaled(luma(cell)));
            } else {
                for (slot, cell) in plane.iter_mut().zip(cells.chunks_exact(found)) {
                    *slot = cell[channel.min(found - 1)];
                }
                plane.iter_mut().for_each(|slot| *slot = scaled(*slot));
            }
        }
    }
}
