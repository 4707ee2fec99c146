//! The connected objects of a mask.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::{BACKGROUND, FOREGROUND, Mask, VOID};

/// The runs of the wanted labels, as ranges of pixels, and for each the first run of its object.
fn runs(mask: &Mask, is_wanted: impl Fn(u8) -> bool) -> (Vec<Range<usize>>, Vec<usize>) {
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
            if !is_wanted(run[0]) {
                continue;
            }
            parents.push(own);
            above.start += runs[above.clone()].iter().take_while(|other| other.end + width < pixels.start).count();
            let touching = above.clone().take_while(|&other| runs[other].start + width <= pixels.end);
            for other in touching.filter(|&other| mask.labels()[runs[other].start] == run[0]) {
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
        let (runs, roots) = runs(self, |label| label == FOREGROUND);
        areas(&runs, &roots).into_iter().filter(|&area| area > 0).collect()
    }

    /// The area and the number of objects of each of some labels.
    pub fn measure(&self, labels: Range<u8>) -> Vec<[usize; 2]> {
        let ((runs, roots), mut measures) = (runs(self, |label| labels.contains(&label)), vec![[0; 2]; labels.len()]);
        for (index, (run, root)) in runs.iter().zip(roots).enumerate() {
            let [area, objects] = &mut measures[usize::from(self.labels()[run.start] - labels.start)];
            *area += run.len();
            *objects += usize::from(root == index);
        }
        measures
    }

    /// A copy in which objects of fewer than `least_area` pixels are background.
    pub fn without_specks(&self, least_area: usize) -> Self {
        self.without_specks_of(&[0, least_area])
    }

    /// The same with a least area for each label. A smaller object takes the label that most of its outline touches.
    /// One that touches none takes label 0, unless that has a least area too.
    pub fn without_specks_of(&self, least_areas: &[usize]) -> Self {
        let least_area = |label: u8| least_areas.get(usize::from(label)).copied().unwrap_or(0);
        let (runs, roots) = runs(self, |label| least_area(label) > 1);
        let (areas, mut labels) = (areas(&runs, &roots), self.labels().to_vec());
        // Specks are void until they have their new label, so that they do not lend each other the old ones.
        let mut specks: BTreeMap<usize, Vec<Range<usize>>> = BTreeMap::new();
        for (run, &root) in runs.iter().zip(&roots) {
            if areas[root] < least_area(self.labels()[run.start]) {
                labels[run.clone()].fill(VOID);
                specks.entry(root).or_default().push(run.clone());
            }
        }
        let mut queue: VecDeque<usize> = specks.keys().copied().collect();
        while let Some(root) = queue.pop_front() {
            let pixels = specks.get(&root).into_iter().flatten().flat_map(Range::clone);
            let around: Vec<usize> = pixels.flat_map(|pixel| self.frame().neighbours(pixel)).collect();
            let mut votes: Vec<u8> = around.iter().map(|&pixel| labels[pixel]).filter(|&label| label != VOID).collect();
            votes.sort_unstable();
            let Some(most) = votes.chunk_by(|a, b| a == b).max_by_key(|same| same.len()) else { continue };
            specks.remove(&root).into_iter().flatten().for_each(|run| labels[run].fill(most[0]));
            let waiting = around.into_iter().filter(|&pixel| labels[pixel] == VOID && self.labels()[pixel] != VOID);
            queue.extend(waiting.map(|pixel| roots[runs.partition_point(|run| run.end <= pixel)]));
        }
        for run in specks.into_values().flatten() {
            let label = if least_area(BACKGROUND) <= 1 { BACKGROUND } else { self.labels()[run.start] };
            labels[run].fill(label);
        }
        Self::from_labels(self.width(), labels)
    }
}
