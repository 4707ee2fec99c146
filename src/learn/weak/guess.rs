//! Scores for a first guess at weak labels, from their shape, the image's own colours, and a probe that has not seen
//! them. No net has a part in them.

use super::WeakLabel;
use super::label::centres;
use crate::data::{BACKGROUND, Classes, FOREGROUND, Image, Mask, Pyramid, boxes_of};
use crate::learn::set::Loaded;
use crate::loss::UNKNOWN;

/// The most that the shape of a band, and of a box, adds to the log odds of a pixel's colour.
const BAND_TRUST: f32 = 6.0;
const BOX_TRUST: f32 = 2.0;
/// What a probe's log odds are multiplied by, and those of the colours divided by beside them.
const PROBE_TRUST: f32 = 2.0;
/// The outline is taken to run along the middle of a band, unless another course suits this much more of the colours.
const COURSE_DEMAND: f32 = 0.15;
/// The bins of each of three colours, and of grey.
const BINS: [usize; 2] = [10, 32];

/// Positive where a class is likely. Nothing for labels whose shape says nothing.
pub fn guess_scores(loaded: &Loaded, classes: &Classes, class: u8, fullness: f64) -> Option<Vec<f32>> {
    let frame = loaded.mask.frame();
    let (mut scores, leans, trust) = match &loaded.latent {
        WeakLabel::None => return None,
        WeakLabel::Band(trimap) => {
            let (band, odds) = (EvenBand::new(trimap)?, colour_odds(&loaded.pyramid, trimap));
            let leans = band.leans(band.course(&odds));
            (odds, leans, BAND_TRUST)
        }
        WeakLabel::Boxes(boxes) => {
            let boxes = &boxes_of(boxes, class);
            let odds = colour_odds(&loaded.pyramid, &Mask::of_boxes(frame, boxes, FOREGROUND));
            (odds, centres(frame, boxes, fullness), BOX_TRUST)
        }
    };
    if let Some((_, extra)) = loaded.pyramid.extra() {
        let first = usize::from(class - classes.with_planes().start) * extra.channels() / classes.planes();
        let first_plane = extra.window(extra.frame()).into_iter().skip(first).step_by(extra.channels()).collect();
        let odds = Image::from_values(extra.width(), 1, first_plane);
        for (score, odds) in scores.iter_mut().zip(odds.resized(frame).into_values()) {
            *score = PROBE_TRUST * odds + *score / PROBE_TRUST;
        }
    }
    scores.iter_mut().zip(leans).for_each(|(score, lean)| *score += trust * lean);
    Some(scores)
}

/// How much more common each pixel's colour is under one label than under the other, as a logarithm.
fn colour_odds(image: &Pyramid, mask: &Mask) -> Vec<f32> {
    let (values, channels) = (image.cells(0, image.frame()), image.channels());
    let (mut bins, count) = (vec![0u16; mask.labels().len()], BINS[usize::from(channels == 1)]);
    for channel in 0..channels.min(3) {
        let own = || values[channel..].iter().step_by(channels);
        let (low, high) = own().fold((f32::MAX, f32::MIN), |(low, high), &value| (low.min(value), high.max(value)));
        let step = |value: f32| (((value - low) / (high - low) * count as f32) as usize).min(count - 1);
        bins.iter_mut().zip(own()).for_each(|(bin, &value)| *bin = (usize::from(*bin) * count + step(value)) as u16);
    }
    let shares = |label: u8| {
        let (mut counts, total) = (vec![0u32; count.pow(channels.min(3) as u32)], mask.count(label).max(1) as f32);
        bins.iter().zip(mask.labels()).for_each(|(&bin, &found)| counts[usize::from(bin)] += u32::from(found == label));
        // A colour that a label lacks has a tenth of an even share.
        counts.into_iter().map(move |count| count as f32 / total + 0.1 / BINS[0].pow(3) as f32)
    };
    let odds: Vec<f32> = shares(FOREGROUND).zip(shares(BACKGROUND)).map(|(on, off)| (on / off).ln()).collect();
    bins.iter().map(|&bin| odds[usize::from(bin)]).collect()
}

/// A band as a brush leaves it along an outline.
///
/// Where it is wider than the brush, it hides a thin part or a thin gap. That lies beyond the brush's reach from the
/// other label, which is how legs and wires are found.
struct EvenBand {
    /// Each unknown pixel, with its distances to the foreground and the background.
    pixels: Vec<(usize, [f32; 2])>,
    width: f32,
    area: usize,
}

impl EvenBand {
    /// Nothing for scribbles and uneven bands.
    fn new(trimap: &Mask) -> Option<Self> {
        let (area, unknown) = (trimap.labels().len(), trimap.count(UNKNOWN));
        if 2 * unknown > area {
            return None;
        }
        let distances = [FOREGROUND, BACKGROUND].map(|label| trimap.distances(label));
        let in_band = (0..area).filter(|&pixel| trimap.labels()[pixel] == UNKNOWN);
        let pixels: Vec<_> = in_band.map(|pixel| (pixel, [distances[0][pixel], distances[1][pixel]])).collect();
        let middles = pixels.iter().filter(|(_, [inner, outer])| (inner - outer).abs() <= 1.0);
        let mut widths: Vec<f32> = middles.map(|(_, [inner, outer])| inner + outer).collect();
        widths.sort_unstable_by(f32::total_cmp);
        let (narrow, width) = (*widths.get(widths.len() / 10)?, widths[widths.len() / 2]);
        let beyond_reach = pixels.iter().filter(|(_, [inner, outer])| inner.min(*outer) > width).count();
        (width - narrow <= 1.0 + 0.15 * width && 10 * beyond_reach <= unknown).then_some(Self { pixels, width, area })
    }

    /// From −1 to 1, if the outline runs at the share `course` of the way from the foreground to the background.
    fn lean(&self, [inner, outer]: [f32; 2], course: f32) -> f32 {
        let beyond = |distance: f32, reach: f32| {
            let distance = (distance / self.width).min(1.5);
            (distance - reach) * (3.0 - 2.0 * distance).min(1.0)
        };
        ((beyond(outer, 1.0 - course) - beyond(inner, course)) * BAND_TRUST).clamp(-1.0, 1.0)
    }

    fn leans(&self, course: f32) -> Vec<f32> {
        let mut leans = vec![0.0; self.area];
        self.pixels.iter().for_each(|&(pixel, distances)| leans[pixel] = self.lean(distances, course));
        leans
    }

    /// The course of the outline that suits the colours.
    fn course(&self, odds: &[f32]) -> f32 {
        let total: f32 = self.pixels.iter().map(|&(pixel, _)| odds[pixel].abs()).sum();
        let suits = |course: f32| {
            let agreement: f32 =
                self.pixels.iter().map(|&(pixel, distances)| odds[pixel] * self.lean(distances, course)).sum();
            (agreement + if course == 0.5 { COURSE_DEMAND * total } else { 0.0 }, course)
        };
        let courses = (0..=8).map(|step| suits(step as f32 / 8.0));
        courses.fold(suits(0.5), |best, other| if other.0 > best.0 { other } else { best }).1
    }
}
