//! Tables of sampled pixels, on which the log loss is minimised.

use std::collections::BTreeMap;

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use crate::backend::{Backend, Canvas, Pick};
use crate::data::{BACKGROUND, Classes, FOREGROUND};
use crate::learn::augment::Augmentation;
use crate::learn::select::{Errors, Sample};
use crate::learn::set::{Piece, Sampler, counts_of};
use crate::learn::{Metric, Random};
use crate::loss::{log_loss, softmax_loss};
use crate::parallel::try_map;
use crate::unary::FeatureBank;
use crate::{Result, profile};

/// Each label gets at least this much of an equal share of the rows.
const MIN_SHARE: f64 = 0.4;

/// Feature vectors and labels of pixels, in random order.
pub struct Table<B: Backend> {
    pub features: B::Floats,
    pub labels: Vec<u8>,
    classes: Classes,
    /// Added to the scores of each plane, they make up for rare labels being drawn too often.
    pub offsets: Vec<f32>,
    /// What a row of each label counts for the same reason.
    weights: Vec<f64>,
    /// Each piece, with the rows that it has filled.
    sources: Vec<(Piece, Vec<u32>)>,
}

/// The scores under which the labels have some chances: the log odds of one foreground, or a logarithm for each label.
pub fn scores_for(chances: &[f64], classes: &Classes) -> Vec<f32> {
    match classes.planes() {
        1 => vec![(chances[usize::from(FOREGROUND)] / chances[usize::from(BACKGROUND)]).ln() as f32],
        _ => chances.iter().map(|chance| chance.ln() as f32).collect(),
    }
}

/// The shares of some labels, with the rare ones raised to the least that is allowed, and the others lowered alike.
fn evened(shares: &[f64]) -> Vec<f64> {
    let (least, mut factor) = (MIN_SHARE / shares.len() as f64, 1.0);
    // Lowering the others may take some of them below the least too.
    for _ in shares {
        let (rare, common): (Vec<f64>, Vec<f64>) = shares.iter().partition(|&&share| share * factor < least);
        factor = (1.0 - least * rare.len() as f64) / common.iter().sum::<f64>();
    }
    shares.iter().map(|share| least.max(share * factor)).collect()
}

/// The rows of a table that one piece fills with each label.
struct Share<'a> {
    piece: Piece,
    rows: Vec<&'a [u32]>,
    seed: u64,
}

fn add(sum: [f64; 2], part: [f64; 2]) -> [f64; 2] {
    [sum[0] + part[0], sum[1] + part[1]]
}

impl<B: Backend> Table<B> {
    /// Whether a row is wrong about a class, and whether it is in that class's union, each times the row's weight.
    fn iou_error(&self, row: usize, found: u8, class: u8) -> [f64; 2] {
        let [is_said, is_true] = [found, self.labels[row]].map(|label| label == class);
        [is_said != is_true, is_said || is_true].map(|counts| f64::from(counts) * self.weight(row))
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights[usize::from(self.labels[row])]
    }

    /// The labels that the scores of one foreground give at the threshold of least error.
    fn at_best_threshold(&self, scores: &[f32], error: impl Fn(usize, u8) -> [f64; 2]) -> Vec<u8> {
        let mut order: Vec<usize> = (0..scores.len()).collect();
        order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
        // The threshold rises past one score after another, and each time some rows are turned off.
        let mut sum = order.iter().map(|&row| error(row, FOREGROUND)).fold([0.0; 2], add);
        let mut best = (sum[0] / sum[1], f32::MIN);
        for ties in order.chunk_by(|&a, &b| scores[a] == scores[b]) {
            for &row in ties {
                sum = add(add(sum, error(row, BACKGROUND)), error(row, FOREGROUND).map(|part| -part));
            }
            best = if sum[0] / sum[1] < best.0 { (sum[0] / sum[1], scores[ties[0]]) } else { best };
        }
        scores.iter().map(|&score| u8::from(score > best.1)).collect()
    }

    /// The errors of the rows' scores at their best biases. `image_of` tells which pieces count as one image.
    pub fn errors<K: Ord>(&self, scores: &[f32], metric: Metric, image_of: impl Fn(&Piece) -> K) -> Errors {
        let (classes, planes) = (&self.classes, self.classes.planes());
        let loss = |row: usize| match planes {
            1 => log_loss(scores[row], self.labels[row]),
            _ => softmax_loss(scores[row..].iter().step_by(self.labels.len()).copied(), self.labels[row]),
        };
        let error = |row: usize, found: u8, class: u8| match metric {
            Metric::Iou => self.iou_error(row, found, class),
            Metric::Accuracy => [f64::from(found != self.labels[row]), 1.0].map(|part| part * self.weight(row)),
            Metric::Likelihood => [loss(row), 1.0].map(|part| part * self.weight(row)),
        };
        let found = if planes == 1 {
            self.at_best_threshold(scores, |row, found| error(row, found, FOREGROUND))
        } else {
            let sample = Sample { classes, scores, labels: &self.labels, weights: &self.weights };
            sample.best(&if metric == Metric::Iou { sample.fit_biases(f32::MAX) } else { vec![0.0; planes] }, None).0
        };
        let of_class = |class: u8| {
            let mut images = BTreeMap::new();
            for (piece, rows) in &self.sources {
                let sum = images.entry(image_of(piece)).or_default();
                *sum = rows.iter().map(|&row| error(row as usize, found[row as usize], class)).fold(*sum, add);
            }
            Errors(images.into_values().collect())
        };
        if metric != Metric::Iou || planes == 1 {
            return of_class(FOREGROUND);
        }
        Errors::mean(classes.scored().filter(|class| self.labels.contains(class)).map(of_class).collect())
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
            pieces = vec![pieces; (16 * rows / pixels).clamp(1, 16)].concat();
        }
        pieces.sort_by_key(|piece| piece.example);
        let (classes, total, true_shares) = (sampler.classes(), counts_of(&pieces), sampler.shares());
        let drawn_shares = evened(&true_shares);
        let mut order: Vec<u32> = (0..rows as u32).collect();
        order.shuffle(rng);
        // The rows of each label. The first label that has any pixels takes what the others leave.
        let (mut of_label, mut rest) = (vec![&order[..0]; classes.labels()], &order[..]);
        let all: f64 = total.present().map(|label| drawn_shares[usize::from(label)]).sum();
        let mut labels = vec![BACKGROUND; rows];
        for label in total.present().rev() {
            let due = (drawn_shares[usize::from(label)] / all * rows as f64) as usize;
            let count = if total.present().next() == Some(label) { rest.len() } else { due };
            (of_label[usize::from(label)], rest) = rest.split_at(count);
            of_label[usize::from(label)].iter().for_each(|&row| labels[row as usize] = label);
        }

        let (mut seen, mut shares) = (vec![0; classes.labels()], Vec::new());
        for piece in pieces {
            let of_piece = |(label, (rows, seen)): (u8, (&&'_ [u32], &mut usize))| {
                let due = |seen: usize| rows.len() * seen / total.get(label).max(1);
                let first = due(*seen);
                *seen += piece.counts.get(label);
                first..due(*seen)
            };
            let ranges = (0..=u8::MAX).zip(of_label.iter().zip(&mut seen)).map(of_piece);
            let rows: Vec<&[u32]> = ranges.zip(&of_label).map(|(range, rows)| &rows[range]).collect();
            shares.extend(rows.iter().any(|rows| !rows.is_empty()).then(|| Share { piece, rows, seed: rng.random() }));
        }
        let pick = |share: &Share<'_>| {
            let (wanted, rng) = ((0..=u8::MAX).zip(share.rows.iter().copied()), &mut Random::seed_from_u64(share.seed));
            let mut varied = sampler.vary(&share.piece, augmentation, rng)?;
            if wanted.clone().any(|(label, rows)| !rows.is_empty() && !varied.mask.labels().contains(&label)) {
                varied = sampler.vary(&share.piece, Augmentation::default(), rng)?;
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
        let excess: Vec<f64> = drawn_shares.iter().zip(&true_shares).map(|(drawn, real)| drawn / real).collect();
        let [drawn, real] = [&drawn_shares, &true_shares].map(|shares| scores_for(shares, classes));
        let sources = shares.into_iter().map(|share| (share.piece, share.rows.concat())).collect();
        Ok(Self {
            features,
            labels,
            classes: classes.clone(),
            offsets: drawn.iter().zip(real).map(|(drawn, real)| drawn - real).collect(),
            weights: excess.iter().map(|own| excess[usize::from(BACKGROUND)] / own).collect(),
            sources,
        })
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
