//! Scans, the sort, and dispatches of more items than they have workgroups.

use rand::RngExt;

use super::Checker;
use super::case::random_truth;
use crate::Result;
use crate::backend::{Arrays, Backend, Truth};
use crate::factor::primitives::{scan, sort_pairs};
use crate::gpu::{Length, MAX_GROUPS, MAX_PARTS, Scan, TILE};

impl Checker<'_> {
    /// The longest array gives each workgroup several tiles.
    pub(super) fn scans(&mut self) -> Result<()> {
        let gpu = self.gpu;
        for len in [1, 17, TILE + 1, 30_001, TILE * MAX_PARTS + 4099] {
            let length = Length::exactly(len);
            let values: Vec<u64> = (0..len + 5).map(|_| self.rng.random_range(0..1 << 40)).collect();
            let on_device = gpu.buffer_of(&values)?;
            for order in [Scan::Sum, Scan::Maximum, Scan::MaximumBackward] {
                let (buffer, mut expected) = (gpu.copy(&on_device)?, values.clone());
                gpu.scan(&buffer, &length, order)?;
                scan(&mut expected[..len], order);
                let name = if order == Scan::Sum { "prefix_sum" } else { "running_maximum" };
                self.equal(name, &gpu.read(&buffer)?, &expected);
            }
            let pair = |index: u32| ([self.rng.random(), index % 7, u32::MAX][index as usize % 3], index);
            let mut pairs: Vec<_> = (0..len as u32).map(pair).collect();
            let (keys, values): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
            let (keys, values) = (gpu.buffer_of(&keys)?, gpu.buffer_of(&values)?);
            gpu.radix_sort(&keys, &values, &length)?;
            sort_pairs(&mut pairs);
            self.equal("radix_sort", &gpu.read(&keys)?.into_iter().zip(gpu.read(&values)?).collect::<Vec<_>>(), &pairs);
        }
        Ok(())
    }

    /// Workgroups go round twice, and the last round ends within one. A scene and some tokens do the same for the
    /// kernels of the other two entries.
    pub(super) fn folded_dispatches(&mut self) -> Result<()> {
        let (gpu, len) = (self.gpu, 4 * (MAX_GROUPS + 2) * self.gpu.tuning().workgroup as usize + 21);
        let labels = random_truth(&mut self.rng, len);
        let slopes = gpu.error_slopes(&Truth::new(gpu, &vec![0; len])?, &gpu.upload_labels(&labels)?)?;
        let expected: Vec<f32> = labels.into_iter().map(|label| 2.0 * f32::from(label)).collect();
        self.equal("folded_dispatch", &gpu.read(&gpu.add(&slopes, &slopes)?)?, &expected);
        Ok(())
    }
}
