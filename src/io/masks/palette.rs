//! Sets of palette masks that reading by index would get wrong.

use std::collections::BTreeMap;

use super::survey::MaskSummary;
use super::{Kind, Survey};
use crate::Result;
use crate::data::hex;
use crate::error::list;

/// An optimiser orders each file's palette anew, and the same index is then another class from file to file.
pub(crate) fn refuse_shuffled_palettes(survey: &Survey) -> Result<()> {
    let (mut indices, mut colours) = (BTreeMap::new(), BTreeMap::new());
    let (mut is_moved, mut is_recoloured) = (false, false);
    for file in survey.files.iter().filter(|file| file.kind == Kind::Palette) {
        for (&index, colour) in file.values.iter().filter_map(|(index, colour)| Some((index, (*colour)?))) {
            is_moved |= *indices.entry(colour).or_insert(index) != index;
            is_recoloured |= *colours.entry(index).or_insert(colour) != colour;
        }
        if is_moved && is_recoloured {
            let (listed, last) = (list(indices.keys().copied().map(hex)), indices.keys().next_back().copied());
            return Err(file.entry.error(format!(
                "its palette is in another order than those before it; name the foreground among {listed}, as in \
                 `class='{}'`",
                hex(last.unwrap_or_default())
            )));
        }
    }
    Ok(())
}

/// Refuses what reading by index would turn upside down or lose: black that is not index 0, and a plain mask of 0 and
/// 255 among palettes, in which 255 is void.
pub(crate) fn refuse_doubtful_palettes(survey: &Survey, is_void: bool) -> Result<()> {
    for MaskSummary { entry, kind, values, .. } in &survey.files {
        let first = values.get(&0).copied().flatten().filter(|&colour| colour != [0; 3]);
        let black = values.iter().find(|&(&index, &colour)| index < 255 && colour == Some([0; 3]));
        if let (Kind::Palette, Some(first), Some((black, _))) = (kind, first, black) {
            let advice = format!("name the foreground, as in `class='{}'` or `class={black}`", hex(first));
            return Err(
                entry.error(format!("index {black} of its palette is black or clear, and index 0 is not; {advice}"))
            );
        }
        if is_void && *kind == Kind::Grey && values.keys().find(|&&value| value > 0) == Some(&255) {
            let advice = "add `class=nonzero, void=none` if it is foreground, or else `void=255`";
            return Err(entry.error(format!("holds 0 and 255, but 255 is void in the set's palette masks; {advice}")));
        }
    }
    Ok(())
}
