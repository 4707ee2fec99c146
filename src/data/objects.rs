//! The connected objects of a mask.

use std::ops::Range;

use super::{BACKGROUND, FOREGROUND, Mask};

/// The runs of foreground, as ranges of pixels, and for each the first run of its object.
fn runs(mask: &Mask) -> (Vec<Range<usize>>, Vec<usize>) {
    fn root(parents: &mut [usize], mut run: usize) -> usize {
        while parents[run] != run {
            parents[run] = parents[parents[run]];
            run = parents[run];
        }
        run
    }
    let (width, mut runs, mut parents) = (mask.width(), Vec::<Range<usize>>::new(), Vec::new());
    let (mut start, mut above) = (0, 0..0);
    for row in mask.labels().chunks(width) {
        let first = runs.len();
        for run in row.chunk_by(|a, b| a == b) {
            let (own, pixels) = (runs.len(), start..start + run.len());
            start = pixels.end;
            if run[0] != FOREGROUND {
                continue;
            }
            parents.push(own);
            above.start += runs[above.clone()].iter().take_while(|other| other.end + width < pixels.start).count();
            for other in above.clone().take_while(|&other| runs[other].start + width <= pixels.end) {
                let [a, b] = [own, other].map(|run| root(&mut parents, run));
                parents[a.max(b)] = a.min(b);
            }
            runs.push(pixels);
        }
        above = first..runs.len();
    }
    let roots = (0..runs.len()).map(|run| root(&mut parents, run)).collect();
    (runs, roots)
}

/// The area of each object, at the index of its first run.
fn areas(runs: &[Range<usize>], roots: &[usize]) -> Vec<usize> {
    let mut areas = vec![0; runs.len()];
    runs.iter().zip(roots).for_each(|(run, &root)| areas[root] += run.len());
    areas
}

impl Mask {
    /// The area of each object, from the top. Foreground pixels that touch at a side or a corner are one object.
    ///
    /// ```
    /// let mask = holseg::data::Mask::new(ndarray::array![[1, 0, 0, 1], [0, 1, 0, 0]])?;
    /// assert_eq!(mask.objects(), [2, 1]);
    /// assert_eq!(mask.without_specks(2).objects(), [2]);
    /// # Ok::<(), holseg::Error>(())
    /// ```
    pub fn objects(&self) -> Vec<usize> {
        let (runs, roots) = runs(self);
        areas(&runs, &roots).into_iter().filter(|&area| area > 0).collect()
    }

    /// A copy in which objects of fewer than `least_area` pixels are background.
    pub fn without_specks(&self, least_area: usize) -> Self {
        let ((runs, roots), mut labels) = (runs(self), self.labels().to_vec());
        let areas = areas(&runs, &roots);
        let specks = runs.into_iter().zip(roots).filter(|&(_, root)| areas[root] < least_area);
        specks.for_each(|(run, _)| labels[run].fill(BACKGROUND));
        Self::from_labels(self.width(), labels)
    }
}
