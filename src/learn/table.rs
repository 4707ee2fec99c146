//! Tables of sampled pixels, on which the log loss is minimised.

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::augment::{Augmentation, View};
use super::{Metric, Random};
use crate::Result;
use crate::backend::{Backend, Features, Pick};
use crate::data::{BACKGROUND, FOREGROUND};
use crate::factor::pascal::Sides;
use crate::model::{Bank, Model};

/// The rarer label gets at least this share of the rows.
const LEAST_SHARE: f64 = 0.2;
/// A table is drawn from images of about this many pixels in all.
const SOURCE_PIXELS: usize = 5_000_000;
const LEAST_SOURCES: usize = 4;

/// Feature vectors and labels of pixels, in random order.
pub struct Table<B: Backend> {
    pub features: B::Floats,
    pub labels: Vec<u8>,
    /// Added to a score, it makes up for the rarer label being drawn too often.
    pub offset: f32,
}

/// The negative log likelihood of a label, given the log odds of foreground.
pub fn log_loss(odds: f32, label: u8) -> f64 {
    let against = if label == 1 { -odds } else { odds };
    f64::from(against.max(0.0) + (-against.abs()).exp().ln_1p())
}

impl<B: Backend> Table<B> {
    /// How far a model's unary scores, at their best threshold, fall short of a perfect metric on the sampled set.
    pub fn error(&self, backend: &B, model: &Model, metric: Metric) -> Result<f64> {
        let scores = backend.download(&backend.score_table(&model.scorer(), &self.features)?, self.labels.len())?;
        let mut rows: Vec<(f32, u8)> = scores.into_iter().zip(self.labels.iter().copied()).collect();
        let weights = [1.0, f64::from(-self.offset).exp()];
        let total = |label: u8| {
            weights[usize::from(label)] * self.labels.iter().filter(|&&found| found == label).count() as f64
        };
        let (foreground, background) = (total(FOREGROUND), total(BACKGROUND));
        if metric == Metric::Likelihood {
            let losses = rows.iter().map(|&(score, label)| weights[usize::from(label)] * log_loss(score, label));
            return Ok(losses.sum::<f64>() / (foreground + background));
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
        Ok(least.max(0.0))
    }
}

fn logit(share: f64) -> f64 {
    (share / (1.0 - share)).ln()
}

/// The foreground's share of the known pixels, kept off 0 and 1.
fn foreground_share(sides: &[Sides]) -> f64 {
    let total = |count: fn(&Sides) -> usize| sides.iter().map(count).sum::<usize>() as f64;
    (total(|sides| sides.foreground) + 0.5) / (total(Sides::known) + 1.0)
}

/// Draws tables from a set of views.
pub struct Sampler<'a> {
    views: &'a [View<'a>],
    sides: Vec<Sides>,
}

impl<'a> Sampler<'a> {
    pub fn new(views: &'a [View<'a>]) -> Self {
        Self { views, sides: views.iter().map(|view| Sides::of(view.mask.labels())).collect() }
    }

    pub fn known_pixels(&self) -> usize {
        self.sides.iter().map(Sides::known).sum()
    }

    /// The log odds of foreground, knowing nothing of a pixel.
    pub fn prior(&self) -> f32 {
        logit(foreground_share(&self.sides)) as f32
    }

    /// The views to draw one table from. Both labels are among them, if the set has both.
    fn sources(&self, rng: &mut Random) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.views.len()).collect();
        order.shuffle(rng);
        let (mut sources, mut pixels, mut has) = (Vec::new(), 0, [false; 2]);
        for index in order {
            let brings = [self.sides[index].foreground > 0, self.sides[index].background > 0];
            if pixels < SOURCE_PIXELS
                || sources.len() < LEAST_SOURCES
                || (brings[0] && !has[0])
                || (brings[1] && !has[1])
            {
                sources.push(index);
                pixels += self.views[index].mask.labels().len();
                has = [has[0] || brings[0], has[1] || brings[1]];
            }
        }
        sources
    }

    /// Fills `features`, which has room for `rows` vectors, with a new draw.
    pub fn draw<B: Backend>(
        &self,
        backend: &B,
        bank: &Bank,
        augmentation: Augmentation,
        mut features: B::Floats,
        rows: usize,
        rng: &mut Random,
    ) -> Result<Table<B>> {
        let mut sources = self.sources(rng);
        if augmentation != Augmentation::default() {
            // A few small images are each varied several times.
            let pixels: usize = sources.iter().map(|&index| self.views[index].mask.labels().len()).sum();
            sources = sources.repeat((16 * rows / pixels).clamp(1, 16));
        }
        let share = foreground_share(&self.sides).clamp(LEAST_SHARE, 1.0 - LEAST_SHARE);
        let totals = sources
            .iter()
            .map(|&index| self.sides[index])
            .fold([0, 0], |sum, sides| [sum[0] + sides.background, sum[1] + sides.foreground]);
        let foreground_rows = match totals {
            [0, _] => rows,
            [_, 0] => 0,
            _ => (share * rows as f64) as usize,
        };
        let quotas = [rows - foreground_rows, foreground_rows];

        let mut free: Vec<u32> = (0..rows as u32).collect();
        free.shuffle(rng);
        let (mut labels, mut seen) = (vec![BACKGROUND; rows], [0, 0]);
        for index in sources {
            let sides = self.sides[index];
            let counts = [(0, sides.background), (1, sides.foreground)].map(|(label, count)| {
                let due = |seen: usize| quotas[label] * seen / totals[label].max(1);
                seen[label] += count;
                due(seen[label]) - due(seen[label] - count)
            });
            let mut view = augmentation.apply(&self.views[index], rng);
            if [BACKGROUND, FOREGROUND]
                .into_iter()
                .zip(counts)
                .any(|(label, count)| count > 0 && !view.mask.labels().contains(&label))
            {
                view = Augmentation::default().apply(&self.views[index], rng);
            }
            let mut picks = Vec::new();
            for (label, count) in [BACKGROUND, FOREGROUND].into_iter().zip(counts) {
                for pixel in choose(view.mask.labels(), label, count, rng) {
                    let row = free.pop().expect("the quotas add up to the rows");
                    labels[row as usize] = label;
                    picks.push(Pick { pixel, row });
                }
            }
            if !picks.is_empty() {
                picks.sort_by_key(|pick| pick.pixel);
                backend.gather(&Features::new(backend, bank, &view.image)?, &picks, &mut features)?;
            }
        }
        Ok(Table { features, labels, offset: logit(share) as f32 - self.prior() })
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
