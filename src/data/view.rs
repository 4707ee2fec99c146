//! An image as features see it: as it is, or warped and tinted. Only the cells that are asked for are computed.

use std::sync::Arc;

use super::{Image, Levels, Pyramid, Rect, Warp};

/// A pyramid, perhaps varied.
#[derive(Clone)]
pub struct View {
    pyramid: Pyramid,
    change: Option<(Warp, Tint)>,
}

#[derive(Clone)]
pub(crate) struct Tint {
    /// A factor for each channel.
    pub gains: Vec<f32>,
    /// For three channels: a factor on their differences from grey.
    pub saturation: f32,
    /// The value that the gains leave as it is.
    pub black: f32,
}

/// How some cells of a view are made, for a backend that makes them itself.
pub(crate) struct Resampling<'a> {
    /// The image that they are sampled from is `levels.images[index]`, and this part of it is enough.
    pub levels: &'a Arc<Levels>,
    pub index: usize,
    pub reach: Rect,
    /// Where the first sample falls in it, and the steps to the right and downward.
    pub origin: [f64; 2],
    pub axes: [[f64; 2]; 2],
    /// If samples are taken one level finer and then halved: all the view's cells of that level.
    pub finer_frame: Option<Rect>,
    pub tint: Option<&'a Tint>,
}

impl From<Pyramid> for View {
    fn from(pyramid: Pyramid) -> Self {
        Self { pyramid, change: None }
    }
}

impl View {
    pub(crate) fn varied(pyramid: Pyramid, warp: Warp, tint: Tint) -> Self {
        Self { pyramid, change: Some((warp, tint)) }
    }

    /// The whole, in pixels.
    pub fn frame(&self) -> Rect {
        self.change.as_ref().map_or(self.pyramid.frame(), |(warp, _)| warp.frame())
    }

    /// The number of values in a cell.
    pub fn channels(&self) -> usize {
        self.pyramid.channels()
    }

    /// The level of its extra planes, if a backbone has given it any.
    pub fn extra_level(&self) -> Option<u32> {
        self.pyramid.extra().map(|(level, _)| level)
    }

    /// Some cells with a margin, and the cells one level finer that those are halved from.
    fn finer(&self, level: u32, rect: Rect) -> [Rect; 2] {
        let wider = rect.grown(1, self.frame().at_level(level));
        [wider, wider.map(|span| 2 * span.start..2 * span.end).within(self.frame().at_level(level - 1))]
    }

    /// Hands `take` the values of each rectangle of cells of a level, cell by cell, with its index.
    pub(crate) fn read(&self, parts: &[(u32, Rect)], mut take: impl FnMut(usize, &[f32])) {
        let Some((warp, tint)) = &self.change else {
            let cells = parts.iter().map(|&(level, rect)| self.pyramid.cells(level, rect));
            return cells.enumerate().for_each(|(index, cells)| take(index, &cells));
        };
        let warped = |level: u32, rect: Rect| {
            let values = warp.cells(|reach| self.pyramid.cells(level, reach), level, rect);
            Image::from_values(rect.width, self.channels(), values)
        };
        // The pixels that level 1 is halved from are those of level 0 and more, so they are warped once for both.
        let mut pixels: Option<(Rect, Image)> = None;
        for (index, &(level, rect)) in parts.iter().enumerate().rev() {
            let mut values = if level > 0 {
                // Warped one level finer and then halved, so that interpolation adds little to the level's own blur.
                let [wider, finer] = self.finer(level, rect);
                let cells = warped(level - 1, finer);
                pixels = (level == 1).then(|| (finer, cells.clone()));
                cells.halved().window(rect.relative_to(wider))
            } else {
                match pixels.take().filter(|(all, _)| rect.within(*all) == rect) {
                    Some((all, pixels)) => pixels.window(rect.relative_to(all)),
                    None => warped(0, rect).into_values(),
                }
            };
            tint.apply(&mut values);
            take(index, &values);
        }
    }

    /// The values of a rectangle of its extra planes, cell by cell.
    ///
    /// # Panics
    ///
    /// If it has none.
    pub fn extra(&self, rect: Rect) -> Vec<f32> {
        let (level, extra) = self.pyramid.extra().expect("a plan reads extra planes only where there are some");
        match &self.change {
            Some((warp, _)) => warp.cells(|reach| extra.window(reach), level, rect),
            None => extra.window(rect),
        }
    }

    /// What [`View::read`] does.
    pub(crate) fn resampling(&self, level: u32, rect: Rect) -> Resampling<'_> {
        let (levels, tint) = (&self.pyramid.levels, self.change.as_ref().map(|(_, tint)| tint));
        if level == 0 || tint.is_none() {
            return Resampling { tint, ..self.sampling(levels, self.pyramid.index_of(level), level, rect, rect) };
        }
        let ([_, finer], doubled) = (self.finer(level, rect), rect.map(|span| 2 * span.start..2 * span.end));
        let sampling = self.sampling(levels, self.pyramid.index_of(level - 1), level - 1, doubled, finer);
        Resampling { tint, finer_frame: Some(self.frame().at_level(level - 1)), ..sampling }
    }

    /// What [`View::extra`] does.
    pub(crate) fn extra_resampling(&self, rect: Rect) -> Resampling<'_> {
        let (level, extra) = self.pyramid.extra.as_ref().expect("a plan reads extra planes only where there are some");
        self.sampling(extra, 0, *level, rect, rect)
    }

    /// Samples that are counted from the corner of `rect`, and are taken within `all`.
    fn sampling<'a>(&self, levels: &'a Arc<Levels>, index: usize, level: u32, rect: Rect, all: Rect) -> Resampling<'a> {
        let (reach, origin, axes) = match &self.change {
            Some((warp, _)) => (warp.reach(level, all), warp.place(level, rect.x, rect.y), warp.axes()),
            None => (all, [rect.x as f64, rect.y as f64], [[1.0, 0.0], [0.0, 1.0]]),
        };
        Resampling { levels, index, reach, origin, axes, finer_frame: None, tint: None }
    }
}

impl Tint {
    fn apply(&self, values: &mut [f32]) {
        let Self { black, saturation, .. } = *self;
        if let Ok(gains) = <[f32; 3]>::try_from(&self.gains[..]) {
            for pixel in values.as_chunks_mut::<3>().0 {
                let lit = [0, 1, 2].map(|channel| (pixel[channel] - black) * gains[channel]);
                let grey = (lit[0] + lit[1] + lit[2]) / 3.0;
                *pixel = lit.map(|value| grey + (value - grey) * saturation + black);
            }
        } else {
            let gains = self.gains.iter().cycle();
            values.iter_mut().zip(gains).for_each(|(value, gain)| *value = (*value - black) * gain + black);
        }
    }
}
