//! Telling the numbers of single objects from those of classes.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::Result;
use crate::data::{MAX_CLASSES, Mask, VOID};
use crate::io::masks::{MaskSummary, Survey};

/// The files with the most values that are looked at.
const SAMPLE: usize = 4;
/// So many values that are each one blob are the numbers of objects. It takes fewer if each file counts from 1.
const MANY: usize = 40;
const FEW: usize = 6;

const ADVICE: &str = "`class=nonzero` takes all objects as one foreground";

/// Refuses masks that have more values than there may be classes, or a number for each object. `values_of` gives the
/// values of a file that are neither void nor blank.
pub fn refuse_instances(survey: &Survey, distinct: usize, values_of: impl Fn(&MaskSummary) -> Vec<u16>) -> Result<()> {
    let mut files: Vec<(&MaskSummary, Vec<u16>)> = survey.files.iter().map(|file| (file, values_of(file))).collect();
    files.sort_by_key(|(_, values)| Reverse(values.len()));
    let Some((fullest, most)) = files.first().map(|(file, values)| (&file.entry, values.len())) else { return Ok(()) };
    if distinct > MAX_CLASSES {
        return Err(fullest.error(format!(
            "the masks hold {distinct} values or colours, and at most {MAX_CLASSES} classes are supported; if they are \
             instance ids, {ADVICE}; if they are photographs or soft edges, export the labels again"
        )));
    }
    // An object may have been deleted after the others were numbered.
    let counts_up = |values: &Vec<u16>| values.last().is_none_or(|&last| 9 * usize::from(last) <= 10 * values.len());
    let counts: BTreeSet<usize> = files.iter().map(|(_, values)| values.len()).collect();
    let is_counted = files.iter().all(|(_, values)| counts_up(values)) && (counts.len() > 1 || files.len() == 1);
    // Objects may also be numbered through the whole set, so that no two files share a value.
    let is_unshared =
        files.len() > 1 && 10 * distinct >= 9 * files.iter().map(|(_, values)| values.len()).sum::<usize>();
    if !(most >= MANY || (is_counted && most >= FEW) || (is_unshared && most > 1 && distinct >= 2 * FEW)) {
        return Ok(());
    }
    let (mut blobs, mut all) = (0, 0);
    for (file, values) in files.iter().take(SAMPLE) {
        let file = survey.reading.open(&file.entry)?;
        let labels = file.values.iter().map(|value| values.binary_search(value).map_or(VOID, |rank| rank as u8));
        let measures = Mask::from_labels(file.width, labels.collect()).measure(0..values.len() as u8);
        blobs += measures.iter().filter(|[_, objects]| *objects == 1).count();
        all += values.len();
    }
    if 10 * blobs < 8 * all {
        return Ok(());
    }
    Err(fullest.error(format!(
        "all or most of its {most} values are single objects, so the masks seem to hold instance ids and not classes; \
         {ADVICE}, and if they are classes, list them in the option `classes`"
    )))
}
