//! The net's scores and gradients, on tables of gathered feature vectors.

use std::ops::Range;

use super::shaders::{
    DENSE_LAYER, ERROR_FLAGS, ERROR_PICKS, GATHER, HINGE_DELTA, LOGISTIC_DELTA, STORE_SCORES, SUM_ROWS,
    WEIGHT_GRADIENT, WINDOW_PICKS,
};
use crate::Result;
use crate::backend::{Pick, Window};
use crate::data::Rect;
use crate::gpu::{Buffer, Gpu, Scan, WORKGROUP};
use crate::model::plan::DEPTH;
use crate::model::{Layer, Net};

/// The floats of a table that is gathered at one time.
const CHUNK_FLOATS: usize = 1 << 23;

/// The modes of `shaders/dense_layer.wgsl`.
const HIDDEN: usize = 0;
const LAST: usize = 1;
const BACKWARD: usize = 2;

fn words<const N: usize>(values: [usize; N]) -> [u32; N] {
    values.map(|value| value as u32)
}

fn padded_outputs(layer: &Layer) -> usize {
    layer.outputs.next_multiple_of(16)
}

/// The floats of a layer's matrix on the device: its weights, and a block of four rows that begins with its biases.
fn matrix_len(layer: &Layer) -> usize {
    (layer.inputs + 4) * padded_outputs(layer)
}

/// A net on the device, with room for the outputs of its layers.
struct Resident<'a> {
    gpu: &'a Gpu,
    net: &'a Net,
    weights: Buffer<f32>,
    /// Where each layer's matrix begins, in the weights and in a gradient, and where the last one ends.
    starts: Vec<usize>,
    /// Where the transpose of each layer but the first begins.
    transposes: Vec<usize>,
    outputs: Vec<Buffer<f32>>,
}

impl<'a> Resident<'a> {
    fn new(gpu: &'a Gpu, net: &'a Net, most_rows: usize) -> Result<Self> {
        let (mut values, mut starts, mut transposes) = (Vec::new(), vec![0], Vec::new());
        for layer in net.layers() {
            let end = values.len() + matrix_len(layer);
            for row in net.parameters()[layer.weights().start..layer.biases().end].chunks(layer.outputs) {
                values.extend(row);
                values.resize(values.len().next_multiple_of(16), 0.0);
            }
            values.resize(end, 0.0);
            starts.push(end);
        }
        for layer in &net.layers()[1..] {
            let start = values.len();
            values.extend(net.weights(layer).t());
            values.resize(start + layer.inputs * padded_outputs(layer), 0.0);
            transposes.push(start);
        }
        let outputs =
            net.layers().iter().map(|layer| gpu.scratch(most_rows * padded_outputs(layer))).collect::<Result<_>>()?;
        Ok(Self { gpu, net, weights: gpu.buffer_of(&values)?, starts, transposes, outputs })
    }

    /// The last layer's output: scores, and later their deltas.
    fn scores(&self) -> &wgpu::Buffer {
        self.outputs[self.outputs.len() - 1].bind()
    }

    /// A layer's input, and the rows of it that stand for `rows` of the table.
    fn input<'b>(
        &'b self,
        index: usize,
        table: &'b Buffer<f32>,
        rows: &Range<usize>,
    ) -> (&'b Buffer<f32>, Range<usize>) {
        index.checked_sub(1).map_or((table, rows.clone()), |before| (&self.outputs[before], 0..rows.len()))
    }

    fn multiply(
        &self,
        (input, rows): (&Buffer<f32>, Range<usize>),
        [inputs, outputs]: [usize; 2],
        matrix: usize,
        mode: usize,
        output: &Buffer<f32>,
    ) -> Result<()> {
        let parameters = words([rows.len(), inputs / 4, outputs / 4, rows.start, matrix / 4, mode]);
        let threads = rows.len().div_ceil(4).next_multiple_of(WORKGROUP) * outputs / 16;
        self.gpu.run(DENSE_LAYER, &parameters, &[input.bind(), self.weights.bind(), output.bind()], threads)
    }

    fn forward(&self, table: &Buffer<f32>, rows: Range<usize>) -> Result<()> {
        for (index, (layer, output)) in self.net.layers().iter().zip(&self.outputs).enumerate() {
            let mode = if layer.outputs == 1 { LAST } else { HIDDEN };
            self.multiply(
                self.input(index, table, &rows),
                [layer.inputs, padded_outputs(layer)],
                self.starts[index],
                mode,
                output,
            )?;
        }
        Ok(())
    }

    fn new_gradient(&self) -> Result<Buffer<f32>> {
        self.gpu.buffer(self.starts[self.starts.len() - 1])
    }

    /// Adds to `gradient`, once the scores of a forward pass have been replaced by their deltas.
    fn backward(&self, table: &Buffer<f32>, rows: Range<usize>, gradient: &Buffer<f32>) -> Result<()> {
        let span = rows.len().div_ceil(64).next_multiple_of(64);
        let parts = rows.len().div_ceil(span);
        for (index, (layer, deltas)) in self.net.layers().iter().zip(&self.outputs).enumerate().rev() {
            let (outputs, len) = (padded_outputs(layer), matrix_len(layer));
            let (input, input_rows) = self.input(index, table, &rows);
            let partials = self.gpu.buffer::<f32>(parts * len)?;
            let parameters = words([rows.len(), layer.inputs / 4, outputs / 4, input_rows.start, span]);
            let threads = parts * (layer.inputs / 4 + 1).next_multiple_of(WORKGROUP) * outputs / 16;
            self.gpu.run(WEIGHT_GRADIENT, &parameters, &[input.bind(), deltas.bind(), partials.bind()], threads)?;
            self.gpu.run(
                SUM_ROWS,
                &words([parts, len / 4, parts, self.starts[index] / 4]),
                &[partials.bind(), gradient.bind()],
                len / 4,
            )?;
            if index > 0 {
                self.multiply(
                    (deltas, input_rows),
                    [outputs, layer.inputs],
                    self.transposes[index - 1],
                    BACKWARD,
                    input,
                )?;
            }
        }
        Ok(())
    }

    /// A gradient without its padding, in the order of the net's parameters.
    fn read_gradient(&self, gradient: &Buffer<f32>) -> Result<Vec<f32>> {
        let padded = self.gpu.read(gradient)?;
        let mut values = Vec::with_capacity(self.net.parameters().len());
        for (layer, &start) in self.net.layers().iter().zip(&self.starts) {
            padded[start..]
                .chunks(padded_outputs(layer))
                .take(layer.inputs + 1)
                .for_each(|row| values.extend(&row[..layer.outputs]));
        }
        Ok(values)
    }
}

/// Fills the rows of `table` for those of the first `count` picks that lie in a window.
pub fn gather(
    gpu: &Gpu,
    window: Window<'_, Gpu>,
    stride: usize,
    picks: &Buffer<Pick>,
    count: usize,
    table: &Buffer<f32>,
) -> Result<()> {
    let maps = window.features.plan.maps.iter().map(|map| {
        let Rect { x, y, .. } = map.local(window.rect);
        words([x, y, map.width, map.height, map.offset / DEPTH, map.level as usize])
    });
    let maps = gpu.buffer_of(&maps.collect::<Vec<_>>())?;
    let parameters = words([count, maps.len(), window.top, window.rect.height, stride]);
    gpu.run(
        GATHER,
        &parameters,
        &[window.features.arena.bind(), maps.bind(), picks.bind(), table.bind()],
        count * maps.len(),
    )
}

/// Room for as many of `total` rows as are gathered at one time.
fn workspace<'a>(gpu: &'a Gpu, net: &'a Net, total: usize) -> Result<(Resident<'a>, Buffer<Pick>, Buffer<f32>)> {
    let widest = net.layers().iter().map(|layer| layer.inputs).max().unwrap_or(1);
    let rows = total.clamp(1, CHUNK_FLOATS / widest);
    Ok((Resident::new(gpu, net, rows)?, gpu.scratch(rows)?, gpu.scratch(rows * net.inputs())?))
}

pub fn score_table(gpu: &Gpu, net: &Net, table: &Buffer<f32>) -> Result<Buffer<f32>> {
    let rows = table.len() / net.inputs();
    let (resident, picks, scores) = (Resident::new(gpu, net, rows)?, gpu.buffer::<Pick>(rows)?, gpu.buffer(rows)?);
    resident.forward(table, 0..rows)?;
    gpu.run(WINDOW_PICKS, &words([rows, 0, rows, 0, rows]), &[picks.bind()], rows)?;
    gpu.run(STORE_SCORES, &words([rows]), &[resident.scores(), picks.bind(), scores.bind()], rows).map(|()| scores)
}

pub fn score_window(gpu: &Gpu, net: &Net, window: Window<'_, Gpu>, stride: usize, scores: &Buffer<f32>) -> Result<()> {
    let total = window.rect.area();
    let (resident, picks, table) = workspace(gpu, net, total)?;
    for first in (0..total).step_by(picks.len()) {
        let count = picks.len().min(total - first);
        gpu.run(WINDOW_PICKS, &words([count, first, window.rect.width, window.top, stride]), &[picks.bind()], count)?;
        gather(gpu, window, stride, &picks, count, &table)?;
        resident.forward(&table, 0..count)?;
        gpu.run(STORE_SCORES, &words([count]), &[resident.scores(), picks.bind(), scores.bind()], count)?;
    }
    Ok(())
}

pub fn logistic_gradient(
    gpu: &Gpu,
    net: &Net,
    table: &Buffer<f32>,
    labels: &Buffer<u32>,
    rows: Range<usize>,
    offset: f32,
) -> Result<Vec<f32>> {
    let resident = Resident::new(gpu, net, rows.len())?;
    let gradient = resident.new_gradient()?;
    resident.forward(table, rows.clone())?;
    gpu.run(
        LOGISTIC_DELTA,
        &[rows.len() as u32, rows.start as u32, offset.to_bits()],
        &[labels.bind(), resident.scores()],
        rows.len(),
    )?;
    resident.backward(table, rows, &gradient)?;
    resident.read_gradient(&gradient)
}

/// Only the pixels on which the labelling errs contribute, so they are compacted first. Just their number is read back.
pub fn hinge_gradient(
    gpu: &Gpu,
    net: &Net,
    windows: &[Window<'_, Gpu>],
    stride: usize,
    truth: &Buffer<u32>,
    labels: &Buffer<u32>,
) -> Result<Vec<f32>> {
    let pixels = labels.len();
    let flags = gpu.scratch::<u64>(pixels)?;
    gpu.run(ERROR_FLAGS, &words([pixels]), &[truth.bind(), labels.bind(), flags.bind()], pixels)?;
    gpu.scan_all(&flags, Scan::Sum)?;
    let total = gpu.read_range(&flags, pixels - 1..pixels)?[0] as usize;
    let (resident, picks, table) = workspace(gpu, net, total)?;
    let gradient = resident.new_gradient()?;
    for first in (0..total).step_by(picks.len()) {
        let count = picks.len().min(total - first);
        gpu.run(ERROR_PICKS, &words([pixels, first, count]), &[flags.bind(), picks.bind()], pixels)?;
        for &window in windows {
            gather(gpu, window, stride, &picks, count, &table)?;
        }
        resident.forward(&table, 0..count)?;
        gpu.run(HINGE_DELTA, &words([count]), &[labels.bind(), picks.bind(), resident.scores()], count)?;
        resident.backward(&table, 0..count, &gradient)?;
    }
    resident.read_gradient(&gradient)
}
