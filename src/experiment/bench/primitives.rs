//! Messages, sorts and scans. Without a GPU, each measures its CPU twin.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{Metered, Row, check, median, median_of};
use crate::backend::{Cpu, Resident};
use crate::data::LabelCounts;
use crate::experiment::float64::{lbc_error, message_error};
use crate::factor::{lbc, primitives};
use crate::gpu::{Buffer, Length, Scan};
use crate::infer::pascal_messages_into;
use crate::{Result, ensure};

/// The times of Tarlow & Zemel (2012).
const PAPER: [(usize, f64); 4] = [(10_000, 0.03), (100_000, 0.32), (1_000_000, 3.3), (10_000_000, 34.5)];
const TOLERANCE: f64 = 0.001;

/// All messages of the PASCAL factor, written into an array that exists already.
pub fn messages(gpu: Option<&Metered<'_>>, name: &str, incoming: &[f32], truth: &[u8]) -> Result<Row> {
    let (pixels, mut outgoing) = (incoming.len(), vec![f32::NAN; incoming.len()]);
    let row = match gpu {
        None => Row::new(pixels, name, median(|| pascal_messages_into(&Cpu, incoming, truth, &mut outgoing))?),
        Some(metered) => {
            let with_transfer = median(|| pascal_messages_into(metered.gpu, incoming, truth, &mut outgoing))?;
            let resident = Resident::new(metered.gpu, incoming, truth, LabelCounts::of(truth))?;
            // Input and truth are read twice, and the output is written once.
            let seconds = median(|| resident.messages(|_| Ok(())))?;
            Row::new(pixels, name, seconds).on_gpu(metered, 14 * pixels, with_transfer)
        }
    };
    let error = message_error(incoming, truth, &outgoing);
    ensure!(
        error <= TOLERANCE,
        "the {name} messages of {pixels} pixels are off by {error:.1e}/P; run `holseg devices --check`"
    );
    let paper_s = PAPER.iter().find(|(size, _)| *size == pixels).map(|(_, seconds)| *seconds);
    Ok(Row { max_error: Some(error), paper_s, ..row })
}

/// All messages of LBC factors on paths of `length`, on the CPU. `α` is the mean size of the incoming messages.
pub fn lbc_messages(name: &str, incoming: &[f32], length: usize) -> Result<Row> {
    let length = length.min(incoming.len());
    let incoming = &incoming[..incoming.len() / length * length];
    let alpha = (incoming.iter().map(|&message| f64::from(message.abs())).sum::<f64>() / incoming.len() as f64) as f32;
    let (pixels, mut outgoing) = (incoming.len(), vec![f32::NAN; incoming.len()]);
    let row = Row::new(pixels, name, median(|| lbc::messages_into(incoming, length, alpha, &mut outgoing))?);
    let error = lbc_error(incoming, length, alpha, &outgoing);
    check(error <= TOLERANCE, "LBC factor", pixels).map(|()| Row { max_error: Some(error), ..row })
}

/// A sort of random 32-bit keys with their indices.
pub fn sort(gpu: Option<&Metered<'_>>, len: usize) -> Result<Row> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let pairs: Vec<(u32, u32)> = (0..len as u32).map(|index| (rng.random(), index)).collect();
    let mut sorted = Vec::new();
    let row = match gpu {
        None => {
            let sort = |mut pairs: Vec<_>| {
                primitives::sort_pairs(&mut pairs);
                sorted = pairs;
                Ok(())
            };
            Row::new(len, "pairs", median_of(|| Ok(pairs.clone()), sort)?)
        }
        Some(metered @ Metered { gpu, .. }) => {
            let ((keys, values), mut found): ((Vec<_>, Vec<_>), _) =
                (pairs.iter().copied().unzip(), [vec![0; len], vec![0; len]]);
            let upload = || Ok([gpu.buffer_of(&keys)?, gpu.buffer_of(&values)?]);
            let sort = |[keys, values]: &[Buffer<u32>; 2]| gpu.radix_sort(keys, values, &Length::exactly(len));
            let with_transfer = median(|| {
                let buffers = upload()?;
                sort(&buffers)?;
                buffers.iter().zip(&mut found).try_for_each(|(buffer, found)| gpu.read_into(buffer, found))
            })?;
            sorted = found[0].iter().copied().zip(found[1].iter().copied()).collect();
            let prepare = || upload().and_then(|buffers| gpu.finish().map(|()| buffers));
            let resident = median_of(prepare, |buffers| sort(&buffers).and_then(|()| gpu.finish()))?;
            // Each of four passes reads and writes every pair.
            Row::new(len, "pairs", resident).on_gpu(metered, 64 * len, with_transfer)
        }
    };
    let is_right =
        sorted.is_sorted_by(|a, b| a < b) && sorted.iter().all(|pair| pairs.get(pair.1 as usize) == Some(pair));
    check(is_right && sorted.len() == len, "sort", len).map(|()| row)
}

/// A prefix sum of 64-bit integers.
pub fn scan(gpu: Option<&Metered<'_>>, len: usize) -> Result<Row> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let values: Vec<u64> = (0..len).map(|_| rng.random_range(0..1 << 36)).collect();
    let mut sums = values.clone();
    // Scanning the sums again is the same work, and wraps around harmlessly.
    let row = match gpu {
        None => {
            let mut again = values.clone();
            primitives::scan(&mut sums, Scan::Sum);
            let scan = || {
                primitives::scan(std::hint::black_box(&mut again), Scan::Sum);
                Ok(())
            };
            Row::new(len, "sums", median(scan)?)
        }
        Some(metered @ Metered { gpu, .. }) => {
            let with_transfer = median(|| {
                let buffer = gpu.buffer_of(&values)?;
                gpu.scan_all(&buffer, Scan::Sum).and_then(|()| gpu.read_into(&buffer, &mut sums))
            })?;
            let again = gpu.buffer_of(&values)?;
            let seconds = median(|| gpu.scan_all(&again, Scan::Sum).and_then(|()| gpu.finish()))?;
            Row::new(len, "sums", seconds).on_gpu(metered, 16 * len, with_transfer)
        }
    };
    let is_right = (0..len).all(|index| sums[index].wrapping_sub(primitives::before(&sums, index)) == values[index]);
    check(is_right, "scan", len).map(|()| row)
}
