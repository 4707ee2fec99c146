//! Changing the size of images and masks. Beyond the border, the edge repeats.

use rayon::prelude::*;

use super::{ClassCounts, Image, Mask, Rect, VOID};
use crate::{Result, ensure};

/// The fewest values worth a task of their own.
const TASK_VALUES: usize = 1 << 14;

/// Refuses labels that are not a larger or smaller copy of their image. Each side may have been rounded.
pub(crate) fn check_aspect(labels: Rect, image: Rect) -> Result<()> {
    let is_scaled = |own: Rect| {
        let larger = if own.area() > image.area() { own } else { image };
        let skew = (own.width * image.height).abs_diff(own.height * image.width);
        // Where one side is the same and the other is not, the image has been cropped.
        own == image
            || (skew < larger.width.max(larger.height) && own.width != image.width && own.height != image.height)
    };
    let is_turned = is_scaled(Rect::whole(labels.height, labels.width));
    ensure!(
        is_scaled(labels),
        "is for an image of {}×{}, but its image is {}×{}{}",
        labels.width,
        labels.height,
        image.width,
        image.height,
        if is_turned { " as viewers show it; one of them is turned" } else { "" }
    );
    Ok(())
}

impl Image {
    /// Makes each row of a smaller or larger image from a weighted sum of this one's rows.
    fn resampled<T: IntoIterator<Item = (usize, f32)>>(
        &self,
        size: Rect,
        down: impl Fn(usize) -> T + Sync,
        across: impl Fn(&[f32], &mut [f32]) + Sync,
    ) -> Self {
        let stride = size.width * self.channels();
        let mut values = vec![0.0; size.height * stride];
        let rows = values.par_chunks_mut(stride).enumerate().with_min_len(TASK_VALUES.div_ceil(stride));
        rows.for_each_init(<(Vec<f32>, Vec<f32>)>::default, |(row, sums), (y, out)| {
            sums.clear();
            sums.resize(self.width() * self.channels(), 0.0);
            for (source, weight) in down(y) {
                row.clear();
                self.append_row(source, 0..self.width(), row);
                sums.iter_mut().zip(&*row).for_each(|(sum, value)| *sum += weight * value);
            }
            across(sums, out);
        });
        Self::from_values(size.width, self.channels(), values)
    }

    /// Half the width and height, by a 4×4 binomial filter.
    pub(crate) fn halved(&self) -> Self {
        #[inline(always)]
        fn taps(index: usize, len: usize) -> [(usize, f32); 4] {
            let at = |offset: usize| (2 * index + offset).saturating_sub(1).min(len - 1);
            [(at(0), 0.125), (at(1), 0.375), (at(2), 0.375), (at(3), 0.125)]
        }
        #[inline(always)]
        fn across(sums: &[f32], out: &mut [f32], channels: usize) {
            for (x, pixel) in out.chunks_exact_mut(channels).enumerate() {
                for (source, weight) in taps(x, sums.len() / channels) {
                    add_scaled(pixel, weight, &sums[source * channels..][..channels]);
                }
            }
        }
        self.resampled(
            self.frame().at_level(1),
            |y| taps(y, self.height()),
            // A constant count unrolls the loops.
            |sums, out| match self.channels() {
                1 => across(sums, out, 1),
                3 => across(sums, out, 3),
                channels => across(sums, out, channels),
            },
        )
    }

    /// At another size, by a triangle filter that widens to cover every pixel.
    pub(crate) fn resized(&self, size: Rect) -> Self {
        if size == self.frame() {
            return self.clone();
        }
        let channels = self.channels();
        let columns: Vec<_> = (0..size.width).map(|x| triangle(x, size.width, self.width())).collect();
        let across = |sums: &[f32], out: &mut [f32]| {
            for (pixel, taps) in out.chunks_exact_mut(channels).zip(&columns) {
                taps.iter().for_each(|&(source, weight)| add_scaled(pixel, weight, &sums[source * channels..]));
            }
        };
        self.resampled(size, |y| triangle(y, size.height, self.height()), across).with_gaps_of(self)
    }
}

#[inline(always)]
fn add_scaled(sums: &mut [f32], weight: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
}

/// The samples, of `from`, that make up one of `to`, and their weights.
fn triangle(index: usize, to: usize, from: usize) -> Vec<(usize, f32)> {
    let pitch = from as f64 / to as f64;
    let (centre, reach) = ((index as f64 + 0.5) * pitch - 0.5, pitch.max(1.0));
    let sources = (centre - reach).ceil() as usize..((centre + reach).ceil() as usize).min(from);
    let weight = |source: usize| 1.0 - (source as f64 - centre).abs() / reach;
    let total: f64 = sources.clone().map(weight).sum();
    sources.map(|source| (source, (weight(source) / total) as f32)).collect()
}

impl Mask {
    /// At another size, by the nearest label, which keeps each label's share even in thin structures.
    pub(crate) fn resized(self, size: Rect) -> Self {
        if size == self.frame() {
            return self;
        }
        let nearest = |to: usize, from: usize| (0..to).map(move |index| (2 * index + 1) * from / (2 * to));
        let rows = nearest(size.height, self.height()).map(|y| &self.labels()[y * self.width()..]);
        let labels = rows.flat_map(|row| nearest(size.width, self.width()).map(|x| row[x]));
        Self::from_labels(size.width, labels.collect())
    }

    /// At a larger size, with smooth outlines: each pixel takes the label that has the largest share around it.
    pub(crate) fn enlarged(self, size: Rect) -> Self {
        if size == self.frame() {
            return self;
        }
        let (mut labels, mut largest) = (vec![0; size.area()], vec![0.0; size.area()]);
        for label in ClassCounts::of([self.labels()]).present() {
            let own = self.labels().iter().map(|&found| f32::from(found == label)).collect();
            let shares = Image::from_values(self.width(), 1, own).resized(size).into_values();
            for ((slot, largest), share) in labels.iter_mut().zip(&mut largest).zip(shares) {
                *slot = if share > *largest { label } else { *slot };
                *largest = share.max(*largest);
            }
        }
        Self::from_labels(size.width, labels)
    }

    /// At a smaller size, where a pixel that would be void takes any label that it covers. Thin strokes would vanish.
    pub(crate) fn shrunk_with_strokes(self, size: Rect) -> Self {
        let (frame, mut labels) = (self.frame(), self.clone().resized(size).labels().to_vec());
        for (pixel, &label) in self.labels().iter().enumerate().filter(|(_, label)| **label != VOID) {
            let [x, y] =
                [pixel % frame.width * size.width / frame.width, pixel / frame.width * size.height / frame.height];
            let slot = &mut labels[y * size.width + x];
            *slot = if *slot == VOID { label } else { *slot };
        }
        Self::from_labels(size.width, labels)
    }
}
