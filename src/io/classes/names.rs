//! The file beside some masks that names their classes.

use std::path::Path;

use crate::Result;
use crate::data::{BACKGROUND_NAMES, Code, UNLABELLED_NAMES};
use crate::error::list;
use crate::io::annotations::{LEVELS_UP, MAX_NAMES_BYTES, read_text};
use crate::io::paths::identity;

const FILES: [&str; 3] = ["classes.txt", "labelmap.txt", "class_names.txt"];

/// What is known of the value 0. That tells whether a list of names has a line for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Zero {
    Unknown,
    /// It is the background, which a list may or may not name.
    Background,
    /// It is what scribbles leave out. Their background is drawn like any other class.
    Undrawn,
}

/// `name`, `7 name`, or CVAT's `name:128,0,0::`.
fn parse_line(line: &str) -> Code {
    let colour =
        |text: &str| text.split(',').map(|part| part.trim().parse().ok()).collect::<Option<Vec<u8>>>()?.try_into().ok();
    let mut fields = line.split(':');
    if let (Some(name), Some(colour)) = (fields.next(), fields.next().and_then(colour)) {
        return Code { name: Some(name.trim().into()), colour: Some(colour), ..Code::default() };
    }
    let numbered =
        line.split_once([' ', '\t', ',', ':', '=']).and_then(|(value, name)| Some((value.parse().ok()?, name)));
    let (value, name) = numbered.map_or((None, line), |(value, name)| (Some(value), name.trim_start()));
    let name = [": ", "= "].iter().find_map(|separator| name.strip_prefix(separator)).unwrap_or(name);
    Code { value, name: Some(name.trim_end_matches(':').into()), ..Code::default() }
}

/// Gives names to the codes of the masks at `root`, if there is a file of names. Returns a note if it does not fit them.
pub fn name_codes(codes: &mut [&mut Code], root: &Path, zero: Zero) -> Result<Option<String>> {
    let folder = identity(&root.join("."));
    let folders = folder.ancestors().filter(|folder| folder.is_dir()).take(1 + LEVELS_UP);
    let Some(path) = folders.flat_map(|folder| FILES.map(|name| folder.join(name))).find(|path| path.is_file()) else {
        return Ok(None);
    };
    let text = read_text(&path, MAX_NAMES_BYTES)?;
    let lines: Vec<&str> =
        text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let mut named: Vec<Code> = lines.iter().map(|line| parse_line(line)).collect();
    let is_coloured = |code: &&mut Code| named.iter().any(|line| line.colour.is_some() && line.colour == code.colour);
    if named.iter().any(|line| line.value.is_none()) && !codes.iter().all(is_coloured) {
        // The lines are counted. A list may leave out the background, as YOLO's does.
        let last = codes.iter().filter_map(|code| code.value).max().map(usize::from);
        let begins_with = |names: &[&str]| named.first().is_some_and(|line| line.is_called(names));
        let has_no_line_for_zero = match zero {
            Zero::Unknown => false,
            Zero::Background => !begins_with(&UNLABELLED_NAMES) && !begins_with(&BACKGROUND_NAMES),
            Zero::Undrawn => !begins_with(&UNLABELLED_NAMES),
        };
        let first = u16::from(has_no_line_for_zero || last == Some(lines.len()));
        for ((code, line), value) in named.iter_mut().zip(&lines).zip(first..=u16::MAX) {
            // Where only some lines begin with a number, it is part of their names.
            code.name = if code.value.is_some() { Some((*line).into()) } else { code.name.take() };
            code.value = Some(value);
        }
    }
    let line_of = |code: &Code| named.iter().find(|line| line.matches(code));
    let unnamed: Vec<String> =
        codes.iter().filter(|code| line_of(code).is_none() && !code.is_blank()).map(|code| code.as_written()).collect();
    let is_stated = named.iter().zip(&lines).all(|(code, line)| code.name.as_deref() != Some(line));
    if !unnamed.is_empty() && !is_stated {
        return Ok(Some(format!("{} is not used, since it has no names for {}", path.display(), list(&unnamed))));
    }
    codes.iter_mut().for_each(|code| code.name = line_of(code).and_then(|line| line.name.clone()));
    let absent: Vec<String> = named
        .iter()
        .filter(|line| !codes.iter().any(|code| line.matches(code)))
        .map(|line| format!("{:?}", line.to_string()))
        .collect();
    Ok((!absent.is_empty())
        .then(|| format!("{} names {}, which no label in {} holds", path.display(), list(&absent), root.display())))
}
