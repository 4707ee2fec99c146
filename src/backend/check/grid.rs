//! The kernels of the random field.

use rand::RngExt;

use super::case::{Case, Outputs, Random, random_truth};
use crate::Result;
use crate::backend::{
    Backend, ClassScores, Comparison, Cpu, EDGE_TERMS, Effort, LabelBias, Link, Links, NO_EDGE, Pairwise, Shape, Truth,
};

/// Several tiles of the cut each way, which no tile or vector divides.
const SHAPE: Shape = Shape { width: 101, height: 63 };

/// A canvas for the kernels that take each pixel once.
pub struct Pixelwise {
    scores: Vec<f32>,
    contrasts: Vec<f32>,
    pairwise: Pairwise,
    truth: Vec<u8>,
    labels: Vec<u8>,
}

impl Pixelwise {
    pub fn new(rng: &mut Random) -> Self {
        let pixels = 0..SHAPE.pixels();
        let scores = pixels.clone().map(|pixel| (pixel as f32 / 7.9).sin() + rng.random_range(-2.0..2.0)).collect();
        let edges = pixels.clone().flat_map(|pixel| [(pixel + 1) % SHAPE.width > 0, pixel + SHAPE.width < pixels.end]);
        Self {
            scores,
            contrasts: edges.map(|exists| if exists { rng.random_range(0.0..3.0) } else { NO_EDGE }).collect(),
            pairwise: Pairwise::projected([0.1, 0.3, 0.5, 0.7]),
            truth: random_truth(rng, pixels.end),
            labels: pixels.map(|_| rng.random_range(0..2)).collect(),
        }
    }
}

impl Case for Pixelwise {
    fn run<B: Backend>(&self, backend: &B) -> Result<Outputs> {
        let (scores, contrasts) = (&backend.upload(&self.scores)?, &backend.upload(&self.contrasts)?);
        let (truth, labels) = (&Truth::new(backend, &self.truth)?, &backend.upload_labels(&self.labels)?);
        let tilted =
            backend.add_label_bias(scores, truth, LabelBias { background: 0.5, foreground: -2.0, void: 1.0 })?;
        let mut gradient = backend.filled(0.5, EDGE_TERMS)?;
        let comparison = Comparison { shape: SHAPE, scores, contrasts, truth, labels };
        let tally = backend.fetch_tally(comparison, Some(&mut gradient))?.wait()?;
        let sums = [tally.missed as f64, tally.spurious as f64, tally.unary].into_iter().chain(tally.edges);
        let plane = |values: &B::Floats| backend.download(values, SHAPE.pixels());
        Ok(vec![
            ("label_bias", plane(&tilted)?),
            ("add", plane(&backend.add(scores, &tilted)?)?),
            ("rescale", plane(&backend.rescale(scores, 0.3, -1.7)?)?),
            ("error_slopes", plane(&backend.error_slopes(truth, labels)?)?),
            ("mean_field", plane(&backend.mean_field(SHAPE, contrasts, self.pairwise, scores, labels)?)?),
            ("tally", sums.map(|sum| sum as f32).collect()),
            ("tally", backend.download(&gradient, EDGE_TERMS)?),
        ])
    }
}

/// The same scores as the planes of several classes.
pub struct Rivals<'a>(pub &'a Pixelwise);

impl Case for Rivals<'_> {
    fn run<B: Backend>(&self, backend: &B) -> Result<Outputs> {
        const PLANES: usize = 7;
        let (scores, pixels) = (&backend.upload(&self.0.scores)?, SHAPE.pixels() / PLANES);
        let labels = backend.upload_labels(&(0..pixels + 3).map(|row| (row % PLANES) as u8).collect::<Vec<_>>())?;
        let softmax = backend.softmax_slopes(scores, &labels, 3, &backend.upload(&self.0.contrasts[..PLANES])?)?;
        let mut outputs = vec![("softmax_slopes", backend.download(&softmax, SHAPE.pixels())?)];
        let mut slopes = backend.filled(0.5, SHAPE.pixels())?;
        for class in [0, 1, 6] {
            let of_class = || ClassScores { scores, planes: PLANES, class };
            let margins = backend.class_margins(of_class())?;
            backend.add_margin_slopes(of_class(), &margins, 0.3, &mut slopes)?;
            outputs.push(("class_margins", backend.download(&margins, pixels)?));
        }
        outputs.push(("margin_slopes", backend.download(&slopes, SHAPE.pixels())?));
        Ok(outputs)
    }
}

/// Two cuts of that canvas, of which the second starts from the flow of the first, and a third from weights on the host.
/// Their scores are compared, since two labellings may tie.
pub struct Cuts<'a>(pub &'a Pixelwise);

impl Case for Cuts<'_> {
    fn run<B: Backend>(&self, backend: &B) -> Result<Outputs> {
        let Pixelwise { scores, contrasts, pairwise, .. } = self.0;
        let (mut grid, nothing) =
            (backend.grid(SHAPE, &backend.upload(contrasts)?, *pairwise)?, vec![0; SHAPE.pixels()]);
        let cut = |grid: &mut B::Grid, bias: f32| -> Result<_> {
            let scores: Vec<f32> = scores.iter().map(|score| score + bias).collect();
            let read = |labels: &B::Labels| backend.fetch_labels(labels);
            let labels = backend.cut_and_read(grid, &backend.upload(&scores)?, Effort::Close, read)?;
            let tally = Cpu.tally(SHAPE, &scores, contrasts, &Truth::new(&Cpu, &nothing)?, &labels)?;
            Ok(("cut", vec![tally.preference(*pairwise) as f32]))
        };
        let mut weighted = backend.weighted_grid(SHAPE, &pairwise.weigh(contrasts.clone()), pairwise.strength())?;
        Ok(vec![cut(&mut grid, 0.0)?, cut(&mut grid, 0.2)?, cut(&mut weighted, 0.1)?])
    }
}

/// The same scores as three images with links between them.
pub struct LinkedCut<'a>(pub &'a Pixelwise);

impl Case for LinkedCut<'_> {
    fn run<B: Backend>(&self, backend: &B) -> Result<Outputs> {
        let (scores, cells) = (&self.0.scores, SHAPE.pixels() / 3);
        let links = [(0, 1, 0.7), (2, 0, 0.4)].map(|(a, b, weight)| Link { images: [a, b], weight });
        let edges =
            (0..SHAPE.pixels()).flat_map(|pixel| [(pixel + 1) % SHAPE.width > 0, pixel % cells + SHAPE.width < cells]);
        let weights: Vec<f32> = edges.map(|exists| 0.3 * f32::from(exists)).collect();
        let mut grid = backend.linked_grid(SHAPE, &weights, &Links::new(3, cells, links.into()))?;
        let read = |labels: &B::Labels| backend.fetch_labels(labels);
        let labels = backend.cut_and_read(&mut grid, &backend.upload(scores)?, Effort::Close, read)?;
        Ok(vec![("linked_cut", vec![labels.iter().zip(scores).map(|(&label, score)| f32::from(label) * score).sum()])])
    }
}
