//! Tables of sampled pixels, on which the log loss is minimised.

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use crate::backend::{Backend, Canvas, Pick, Rows};
use crate::data::{BACKGROUND, FOREGROUND, LabelCounts};
use crate::learn::augment::Augmentation;
use crate::learn::set::{Piece, Sampler};
use crate::learn::{Metric, Random};
use crate::loss::log_loss;
use crate::parallel::try_map;
use crate::unary::{FeatureBank, Mlp};
use crate::{Pending, Result, profile};

/// The rarer label gets at least this share of the rows.
const MIN_SHARE: f64 = 0.2;

/// Feature vectors and labels of pixels, in random order.
pub struct Table<B: Backend> {
    pub features: B::Floats,
    pub labels: Vec<u8>,
    /// Added to a score, it makes up for the rarer label being drawn too often.
    pub offset: f32,
}

/// How far some scores, at their best threshold, fall short of a perfect metric. Foreground rows count `exp(−offset)`.
fn least_error(scores: Vec<f32>, labels: &[u8], offset: f32, metric: Metric) -> f64 {
    let mut rows: Vec<(f32, u8)> = scores.into_iter().zip(labels.iter().copied()).collect();
    let weights = [1.0, f64::from(-offset).exp()];
    let total = |label: u8| weights[usize::from(label)] * labels.iter().filter(|&&found| found == label).count() as f64;
    let (foreground, background) = (total(FOREGROUND), total(BACKGROUND));
    if metric == Metric::Likelihood {
        let losses = rows.iter().map(|&(score, label)| weights[usize::from(label)] * log_loss(score, label));
        return losses.sum::<f64>() / (foreground + background);
    }
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    let error = |[spurious, found]: [f64; 2]| {
        (foreground - found + spurious) / (foreground + if metric == Metric::Iou { spurious } else { background })
    };
    let (mut called, mut least) = ([0.0; 2], error([0.0; 2]));
    for ties in rows.chunk_by(|a, b| a.0 == b.0) {
        ties.iter().for_each(|&(_, label)| called[usize::from(label)] += weights[usize::from(label)]);
        least = least.min(error(called));
    }
    least.max(0.0)
}

pub fn logit(share: f64) -> f32 {
    (share / (1.0 - share)).ln() as f32
}

/// The rows of a table that one piece fills with background, and with foreground.
struct Share<'a> {
    piece: Piece,
    rows: [&'a [u32]; 2],
    seed: u64,
}

impl<B: Backend> Table<B> {
    /// How far the running average of a net, at its best threshold, falls short of a perfect metric on the sampled set.
    pub fn error<'a>(&self, backend: &'a B, net: &Mlp<B>, metric: Metric) -> Result<Pending<'a, f64>> {
        let (labels, offset) = (self.labels.clone(), self.offset);
        let scores = net.averaged_scores(backend, &Rows { table: &self.features, range: 0..labels.len() })?;
        Ok(backend.fetch(&scores, labels.len())?.map(move |scores| least_error(scores, &labels, offset, metric)))
    }

    /// Draws `rows` pixels of a set into `features`, which has room for them.
    pub fn draw(
        backend: &B,
        sampler: &Sampler<'_>,
        bank: &FeatureBank,
        augmentation: Augmentation,
        mut features: B::Floats,
        rows: usize,
        rng: &mut Random,
    ) -> Result<Self> {
        let _stage = profile::stage("drawing tables");
        let mut pieces = sampler.draw(rng)?;
        if augmentation != Augmentation::default() {
            // A few small images are each varied several times.
            let pixels: usize = pieces.iter().map(|piece| piece.rect.area()).sum();
            pieces = pieces.repeat((16 * rows / pixels).clamp(1, 16));
        }
        pieces.sort_by_key(|piece| piece.example);
        let share = sampler.foreground_share().clamp(MIN_SHARE, 1.0 - MIN_SHARE);
        let total: LabelCounts = pieces.iter().map(|piece| piece.counts).sum();
        let foreground_rows = match total {
            LabelCounts { background: 0, .. } => rows,
            LabelCounts { foreground: 0, .. } => 0,
            _ => (share * rows as f64) as usize,
        };
        let mut order: Vec<u32> = (0..rows as u32).collect();
        order.shuffle(rng);
        let (foreground, background) = order.split_at(foreground_rows);
        let mut labels = vec![BACKGROUND; rows];
        foreground.iter().for_each(|&row| labels[row as usize] = FOREGROUND);

        let mut seen = [0, 0];
        let mut shares = Vec::new();
        for piece in pieces {
            let counts = [
                (0, background, piece.counts.background, total.background),
                (1, foreground, piece.counts.foreground, total.foreground),
            ];
            let rows = counts.map(|(side, rows, count, total)| {
                let due = |seen: usize| rows.len() * seen / total.max(1);
                seen[side] += count;
                &rows[due(seen[side] - count)..due(seen[side])]
            });
            shares.extend(rows.iter().any(|rows| !rows.is_empty()).then(|| Share { piece, rows, seed: rng.random() }));
        }
        let pick = |share: &Share<'_>| {
            let (wanted, rng) =
                ([BACKGROUND, FOREGROUND].into_iter().zip(share.rows), &mut Random::seed_from_u64(share.seed));
            let mut varied = sampler.vary(share.piece, augmentation, rng)?;
            if wanted.clone().any(|(label, rows)| !rows.is_empty() && !varied.mask.labels().contains(&label)) {
                varied = sampler.vary(share.piece, Augmentation::default(), rng)?;
            }
            let mut picks = Vec::new();
            for (label, rows) in wanted {
                picks.extend(
                    choose(varied.mask.labels(), label, rows.len(), rng)
                        .into_iter()
                        .zip(rows)
                        .map(|(pixel, &row)| Pick { pixel, row }),
                );
            }
            picks.sort_unstable_by_key(|pick| pick.pixel);
            Ok((bank.features(&varied.view, varied.rect)?, varied.rect, picks))
        };
        let tiles = try_map(&shares, pick)?;
        let canvas = Canvas::stack(tiles.iter().map(|(features, rect, _)| (features, *rect)));
        let mut picks = Vec::with_capacity(rows);
        for (window, (_, _, own)) in canvas.windows.iter().zip(&tiles) {
            let [width, stride, top] = [window.rect.width, canvas.shape.width, window.top].map(|len| len as u32);
            picks.extend(
                own.iter()
                    .map(|&Pick { pixel, row }| Pick { pixel: (top + pixel / width) * stride + pixel % width, row }),
            );
        }
        backend.gather(&canvas, &picks, &mut features)?;
        Ok(Self { features, labels, offset: logit(share) - logit(sampler.foreground_share()) })
    }
}

/// `count` pixels with a label, drawn with replacement. There must be one, unless `count` is 0.
pub fn choose(labels: &[u8], label: u8, count: usize, rng: &mut Random) -> Vec<u32> {
    // Trying random pixels is quicker where the label is common, and listing them where it is rare.
    let tries = (0..4 * count).map(|_| rng.random_range(0..labels.len() as u32));
    let mut chosen: Vec<u32> = tries.filter(|&pixel| labels[pixel as usize] == label).take(count).collect();
    if chosen.len() < count {
        let all: Vec<u32> = (0..).zip(labels).filter(|&(_, &found)| found == label).map(|(pixel, _)| pixel).collect();
        chosen.resize_with(count, || *all.choose(rng).expect("a pixel with the label"));
    }
    chosen
}
