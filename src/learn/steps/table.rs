//! Tables of sampled pixels, on which the log loss is minimised.

use std::collections::BTreeMap;

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use crate::backend::{Backend, Canvas, Pick};
use crate::data::{BACKGROUND, FOREGROUND, LabelCounts};
use crate::learn::augment::Augmentation;
use crate::learn::select::Errors;
use crate::learn::set::{Piece, Sampler};
use crate::learn::{Metric, Random};
use crate::loss::log_loss;
use crate::parallel::try_map;
use crate::unary::FeatureBank;
use crate::{Result, profile};

/// The rarer label gets at least this share of the rows.
const MIN_SHARE: f64 = 0.2;

/// Feature vectors and labels of pixels, in random order.
pub struct Table<B: Backend> {
    pub features: B::Floats,
    pub labels: Vec<u8>,
    /// Added to a score, it makes up for the rarer label being drawn too often.
    pub offset: f32,
    /// What a foreground row counts for the same reason.
    foreground_weight: f64,
    /// Each piece, with the rows that it has filled.
    sources: Vec<(Piece, Vec<u32>)>,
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
    /// The wrong rows and the size that they are a share of, where the rows that score above `threshold` are foreground.
    fn error_of(&self, scores: &[f32], metric: Metric, threshold: f32, row: usize) -> [f64; 2] {
        let (label, is_on) = (self.labels[row], scores[row] > threshold);
        let is_wrong = f64::from(is_on != (label == FOREGROUND));
        let error = match metric {
            Metric::Iou => [is_wrong, f64::from(is_on || label == FOREGROUND)],
            Metric::Accuracy => [is_wrong, 1.0],
            Metric::Likelihood => [log_loss(scores[row], label), 1.0],
        };
        error.map(|part| if label == FOREGROUND { part * self.foreground_weight } else { part })
    }

    /// The errors of the rows' scores at their best threshold. `image_of` tells which pieces count as one image.
    pub fn errors<K: Ord>(&self, scores: &[f32], metric: Metric, image_of: impl Fn(&Piece) -> K) -> Errors {
        let add = |sum: [f64; 2], part: [f64; 2]| [sum[0] + part[0], sum[1] + part[1]];
        let error = |threshold: f32, row: usize| self.error_of(scores, metric, threshold, row);
        let mut order: Vec<usize> = (0..scores.len()).collect();
        order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
        // The threshold rises past one score after another, and each time some rows are turned off.
        let mut sum = order.iter().map(|&row| error(f32::MIN, row)).fold([0.0; 2], add);
        let mut best = (sum[0] / sum[1], f32::MIN);
        for ties in order.chunk_by(|&a, &b| scores[a] == scores[b]) {
            for &row in ties {
                sum = add(add(sum, error(f32::MAX, row)), error(f32::MIN, row).map(|part| -part));
            }
            best = if sum[0] / sum[1] < best.0 { (sum[0] / sum[1], scores[ties[0]]) } else { best };
        }
        let mut images = BTreeMap::new();
        for (piece, rows) in &self.sources {
            let sum = images.entry(image_of(piece)).or_default();
            *sum = rows.iter().map(|&row| error(best.1, row as usize)).fold(*sum, add);
        }
        Errors(images.into_values().collect())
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
                let pixels = choose_pixels(varied.mask.labels(), label, rows.len(), rng);
                picks.extend(pixels.into_iter().zip(rows).map(|(pixel, &row)| Pick { pixel, row }));
            }
            picks.sort_unstable_by_key(|pick| pick.pixel);
            Ok((bank.features(&varied.view, varied.rect)?, varied.rect, picks))
        };
        let tiles = try_map(&shares, pick)?;
        let canvas = Canvas::stack(tiles.iter().map(|(features, rect, _)| (features, *rect)));
        let mut picks = Vec::with_capacity(rows);
        for (window, (_, _, own)) in canvas.windows.iter().zip(&tiles) {
            let [width, stride, top] = [window.rect.width, canvas.shape.width, window.top].map(|len| len as u32);
            let in_canvas = |pixel: u32| (top + pixel / width) * stride + pixel % width;
            picks.extend(own.iter().map(|&Pick { pixel, row }| Pick { pixel: in_canvas(pixel), row }));
        }
        backend.gather(&canvas, &picks, &mut features)?;
        let offset = logit(share) - logit(sampler.foreground_share());
        let sources = shares.iter().map(|share| (share.piece, share.rows.concat())).collect();
        Ok(Self { features, labels, offset, foreground_weight: f64::from(-offset).exp(), sources })
    }
}

/// `count` pixels with a label, drawn with replacement. There must be one, unless `count` is 0.
pub fn choose_pixels(labels: &[u8], label: u8, count: usize, rng: &mut Random) -> Vec<u32> {
    // Trying random pixels is quicker where the label is common, and listing them where it is rare.
    let tries = (0..4 * count).map(|_| rng.random_range(0..labels.len() as u32));
    let mut chosen: Vec<u32> = tries.filter(|&pixel| labels[pixel as usize] == label).take(count).collect();
    if chosen.len() < count {
        let all: Vec<u32> = (0..).zip(labels).filter(|&(_, &found)| found == label).map(|(pixel, _)| pixel).collect();
        chosen.resize_with(count, || *all.choose(rng).expect("a pixel with the label"));
    }
    chosen
}
