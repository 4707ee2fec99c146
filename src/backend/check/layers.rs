//! Views, filters, and perceptrons on them: their scores, their gradients, and Adam's steps.

use ndarray::Array3;
use rand::RngExt;

use super::case::{Case, Outputs, Random, random_floats, random_truth};
use crate::Result;
use crate::backend::plan::{DEPTH, Kernel, Plan, Region};
use crate::backend::{
    AdamState, Backend, Canvas, Features, Layer, NO_EDGE, Params, Perceptron, Pick, Rows, Scaling, Truth,
};
use crate::data::{Image, Pyramid, Rect, Tint, View, Warp};

/// The planes of a view's extra planes, and their level.
const EXTRA_PLANES: usize = 5;
const EXTRA_LEVEL: u32 = 2;

/// Some windows on a view, and a perceptron to score them.
pub struct Scene {
    view: View,
    plan: Plan,
    /// The kernel that each map of the plan shows.
    map_names: Vec<&'static str>,
    windows: Vec<Rect>,
    picks: Vec<Pick>,
    layers: Vec<Layer>,
    weights: Vec<f32>,
    scaling: Vec<f32>,
    truth: Vec<u8>,
    /// For each output and each pixel. Most are 0.
    slopes: Vec<f32>,
}

/// Waves and noise, from 0 to 1.
fn waves(rng: &mut Random, frame: Rect, channels: usize) -> Array3<f32> {
    Array3::from_shape_fn((frame.height, frame.width, channels), |(y, x, channel)| {
        0.4 + 0.4 * (x as f32 * 0.2 + channel as f32).sin() * (y as f32 * 0.3).cos() + rng.random_range(0.0..0.2)
    })
}

/// A plan for `channels` planes in which the output of every kernel is a map, and the names of those maps.
fn plan_of_all_filters(frame: Rect, channels: usize) -> (Plan, Vec<&'static str>) {
    let scaling =
        Scaling { mean: vec![0.4; channels], scale: (0..channels).map(|channel| 2.0 + channel as f32).collect() };
    let (mut plan, mut names) = (Plan::new(frame, scaling, 0.7, [0.2, 0.7, 0.1]), Vec::new());
    let tile = Rect { x: 16, y: 8, ..frame };
    let [fine, half, coarse] = [0, 1, 3].map(|level| plan.input(level, tile.at_level(level), channels));
    let extra = plan.input(EXTRA_LEVEL, frame, EXTRA_PLANES);
    plan.has_extra = true;
    let [sharp, own, peers] = [fine, half, coarse].map(|input| Region { planes: channels.min(3), ..input });
    let [sharp, own, peers] = [sharp, own, peers].map(|input| plan.step(Kernel::Opponent, input, input));
    let smooth = plan.step(Kernel::Smooth, sharp, sharp);
    let mut show = |name, kernel, source, smooth| {
        names.push(name);
        plan.feature(kernel, source, smooth)
    };
    for planes in fine.groups(DEPTH).chain(half.groups(DEPTH)).chain([extra]) {
        show("read_view", Kernel::Interleave, planes, planes);
    }
    show("opponent", Kernel::Interleave, sharp, sharp);
    show("smooth", Kernel::Interleave, smooth, smooth);
    let responses = show("responses", Kernel::Responses, sharp, smooth);
    show("reduce", Kernel::Reduce, responses, responses);
    show("lines", Kernel::Lines, sharp, smooth);
    show("rays", Kernel::Rays, own, own);
    show("layout", Kernel::Layout, own, peers);
    (plan, names)
}

/// The plan that only reads a view's channels.
fn plan_of_channels(frame: Rect, channels: usize) -> (Plan, Vec<&'static str>) {
    let mut plan = Plan::new(frame, Scaling::identity(channels), 1.0, [0.0; 3]);
    let input = plan.input(0, frame, channels);
    plan.feature(Kernel::Interleave, input, input);
    (plan, vec!["read_view"])
}

impl Scene {
    /// No vector or workgroup divides these.
    const FRAME: Rect = Rect { x: 0, y: 0, width: 91, height: 58 };
    const WINDOWS: [Rect; 2] =
        [Rect { x: 41, y: 18, width: 50, height: 40 }, Rect { x: 21, y: 11, width: 33, height: 21 }];

    /// A colour photograph under the default net.
    pub fn usual(rng: &mut Random) -> Result<Self> {
        let bytes = waves(rng, Self::FRAME, 3).into_iter().map(|value| (255.0 * value) as u8).collect();
        let image = Image::from_bytes(Self::FRAME.width, 3, bytes);
        let view = Self::pyramid(rng, &image)?.into();
        Ok(Self::new(rng, view, plan_of_all_filters(Self::FRAME, 3), &Self::WINDOWS, &[32, 16, 1]))
    }

    /// That, and between them every kind of view and of perceptron. The last has too many pixels for one round of
    /// workgroups.
    pub fn all(rng: &mut Random) -> Result<Vec<Self>> {
        let mut all = vec![Self::usual(rng)?];
        for (found, wanted, widths) in [(3, 3, &[48, 16, 32, 3][..]), (18, 18, &[1]), (3, 1, &[5]), (1, 3, &[16, 1])] {
            let source = Rect::whole(83, 70);
            let image = Image::new(waves(rng, source, found))?;
            let warp = Warp::new(source, Self::FRAME, [40.0, 37.0], [[-0.9, 0.2], [0.1, 1.1]]);
            let tint =
                Tint { gains: (0..found).map(|_| rng.random_range(0.7..1.4)).collect(), saturation: 1.3, black: 0.1 };
            let view = View::varied(Self::pyramid(rng, &image)?, warp, tint);
            all.push(Self::new(rng, view, plan_of_all_filters(Self::FRAME, wanted), &Self::WINDOWS, widths));
        }
        let large = Rect::whole(1031, 1021);
        let view = Pyramid::new(&Image::new(waves(rng, large, 1))?).into();
        all.push(Self::new(rng, view, plan_of_channels(large, 1), &[large], &[1]));
        Ok(all)
    }

    fn pyramid(rng: &mut Random, image: &Image) -> Result<Pyramid> {
        let extra = Image::new(waves(rng, image.frame().at_level(EXTRA_LEVEL), EXTRA_PLANES))?;
        Ok(Pyramid::new(image).with_extra_planes(EXTRA_LEVEL, extra))
    }

    /// The first window is the widest. `widths` has those of the hidden layers, and then the number of outputs.
    fn new(
        rng: &mut Random,
        view: View,
        (plan, map_names): (Plan, Vec<&'static str>),
        windows: &[Rect],
        widths: &[usize],
    ) -> Self {
        let (stride, inputs) = (windows[0].width, plan.dimensions());
        let (&outputs, hidden) = widths.split_last().expect("a number of outputs");
        let (mut inside, mut top) = (Vec::new(), 0);
        for window in windows {
            inside.extend(Rect { x: 0, y: top, ..*window }.pixels(stride));
            top += window.height;
        }
        let chosen: Vec<usize> =
            inside.iter().copied().filter(|_| rng.random_ratio(600, inside.len() as u32)).collect();
        let rows = (0..chosen.len() as u32).rev();
        let picks = chosen.iter().zip(rows).map(|(&pixel, row)| Pick { pixel: pixel as u32, row }).collect();
        let mut slopes = vec![0.0; outputs * stride * top];
        for (index, pixel) in chosen.into_iter().enumerate() {
            slopes[index % outputs * stride * top + pixel] = rng.random_range(-1.0..1.0);
        }
        let layers = Layer::chain(inputs, hidden, outputs);
        let of_layer =
            |layer: &Layer| random_floats(rng, (layer.inputs + 1) * layer.outputs, 2.0 / (layer.inputs as f32).sqrt());
        let weights = layers.iter().flat_map(of_layer).collect();
        let (scaling, truth) = (random_floats(rng, 2 * inputs, 1.0), random_truth(rng, stride * top));
        Self { view, plan, map_names, windows: windows.to_vec(), picks, layers, weights, scaling, truth, slopes }
    }

    fn features<B: Backend>(&self) -> Features<B> {
        Features::new(self.plan.clone(), self.view.clone())
    }

    fn canvas<'a, B: Backend>(&self, features: &'a Features<B>) -> Canvas<'a, B> {
        Canvas::stack(self.windows.iter().map(|&rect| (features, rect)))
    }
}

/// What prediction does, with features that are computed as they are needed.
impl Case for Scene {
    fn run<B: Backend>(&self, backend: &B) -> Result<Outputs> {
        let (features, weights, scaling) =
            (self.features(), &backend.upload(&self.weights)?, &backend.upload(&self.scaling)?);
        let canvas = self.canvas(&features);
        let scores = backend.forward_canvas(Perceptron { layers: &self.layers, weights, scaling }, &canvas)?;
        let mut contrasts = backend.filled(NO_EDGE, 2 * self.truth.len())?;
        backend.contrast(&canvas, None, &mut contrasts)?;
        let (scores, contrasts) =
            backend.fetch(&scores, self.slopes.len())?.zip(backend.fetch(&contrasts, 2 * self.truth.len())?).wait()?;
        Ok(vec![("forward_canvas", scores), ("contrast", contrasts)])
    }
}

/// What training does, with features that are kept.
pub struct Learning<'a>(pub &'a Scene);

impl Case for Learning<'_> {
    fn run<B: Backend>(&self, backend: &B) -> Result<Outputs> {
        /// The rows of the table before this one are left out of its steps.
        const FIRST: usize = 7;
        let Scene { picks, layers, slopes, truth, .. } = self.0;
        let (mut features, inputs, count) = ([self.0.features()], layers[0].inputs, self.0.weights.len());
        backend.keep(&mut features)?;
        let (canvas, mut table) = (self.0.canvas(&features[0]), backend.zeros(picks.len() * inputs)?);
        backend.gather(&canvas, picks, &mut table)?;
        let gathered = backend.download(&table, picks.len() * inputs)?;
        let of_map = |map: usize| gathered.chunks(inputs).flat_map(move |row| &row[map * DEPTH..][..DEPTH]).copied();
        let mut outputs: Outputs =
            self.0.map_names.iter().enumerate().map(|(map, &name)| (name, of_map(map).collect())).collect();

        let mut contrasts = backend.filled(NO_EDGE, 2 * truth.len())?;
        backend.contrast(&canvas, Some(&Truth::new(backend, truth)?), &mut contrasts)?;
        outputs.push(("contrast", backend.download(&contrasts, 2 * truth.len())?));

        let (weights, scaling) = (&backend.upload(&self.0.weights)?, &backend.upload(&self.0.scaling)?);
        let (net, rows) = (Perceptron { layers, weights, scaling }, Rows { table: &table, range: FIRST..picks.len() });
        let ((scores, hidden), len) = (backend.forward_rows(net, &rows)?, rows.range.len() * net.outputs());
        outputs.push(("forward_rows", backend.download(&scores, len)?));
        let labels: Vec<u8> = (0..FIRST + len).map(|row| u8::from(row % 3 == 0)).collect();
        let row_slopes = backend.log_loss_slopes(&scores, &backend.upload_labels(&labels)?, FIRST, 0.3)?;
        outputs.push(("log_loss_slopes", backend.download(&row_slopes, len)?));
        let mut gradient = backend.filled(0.5, count)?;
        backend.backward_rows(net, &rows, hidden, &row_slopes, &mut gradient)?;
        outputs.push(("backward_rows", backend.download(&gradient, count)?));
        let mut gradient = backend.filled(0.5, count)?;
        backend.backward_canvas(net, &canvas, &backend.upload(slopes)?, &mut gradient)?;
        outputs.push(("backward_canvas", backend.download(&gradient, count)?));

        let mut params = Params::new(backend, &AdamState::new(&self.0.weights, &vec![0.1; count]).non_negative())?;
        for step in 0..9 {
            let slopes: Vec<f32> = (0..count).map(|index| ((index + step) % 5) as f32 - 2.5).collect();
            params.gradient = backend.add(&params.gradient, &backend.upload(&slopes)?)?;
            params.step(backend, 0.1)?;
        }
        let adam = params.fetch(backend)?.wait()?;
        outputs.push(("adam", [adam.values(), adam.average()].concat()));
        Ok(outputs)
    }
}
