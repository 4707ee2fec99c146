//! The exact Euclidean distance transform (Felzenszwalb & Huttenlocher, 2012).

use super::Mask;

/// Replaces each value by the least sum of a value and its squared distance from it.
fn lower_envelope(values: &mut [f64]) {
    // Each parabola's place and height, and from where it is the lowest.
    let mut hull: Vec<[f64; 3]> = Vec::new();
    for (place, &height) in values.iter().enumerate().filter(|(_, height)| height.is_finite()) {
        let place = place as f64;
        let crossing = |&[other, low, _]: &[f64; 3]| (height - low) / (2.0 * (place - other)) + place.midpoint(other);
        while hull.pop_if(|last| crossing(last) <= last[2]).is_some() {}
        hull.push([place, height, hull.last().map_or(f64::NEG_INFINITY, crossing)]);
    }
    let mut rest = &hull[..];
    for (place, value) in values.iter_mut().enumerate().filter(|_| !hull.is_empty()) {
        while rest.get(1).is_some_and(|next| next[2] < place as f64) {
            rest = &rest[1..];
        }
        *value = rest[0][1] + (place as f64 - rest[0][0]).powi(2);
    }
}

impl Mask {
    /// How far each pixel is from the nearest one with a label. Infinite if there is none.
    pub fn distances(&self, label: u8) -> Vec<f32> {
        let width = self.width();
        let mut distances: Vec<f32> =
            self.labels().iter().map(|&found| if found == label { 0.0 } else { f32::INFINITY }).collect();
        for pixel in width..distances.len() {
            distances[pixel] = distances[pixel].min(distances[pixel - width] + 1.0);
        }
        for pixel in (width..distances.len()).rev() {
            distances[pixel - width] = distances[pixel - width].min(distances[pixel] + 1.0);
        }
        for row in distances.chunks_mut(width) {
            let mut squares: Vec<f64> = row.iter().map(|&distance| f64::from(distance).powi(2)).collect();
            lower_envelope(&mut squares);
            row.iter_mut().zip(squares).for_each(|(distance, square)| *distance = square.sqrt() as f32);
        }
        distances
    }
}
