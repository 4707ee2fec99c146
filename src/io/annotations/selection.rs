//! Giving each object of some annotation files its label.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::AnnotationFile;
use super::object::{HOLE, IGNORED, Object};
use crate::data::{BACKGROUND, Code, VOID};
use crate::error::list;
use crate::io::classes::Found;
use crate::{Error, Result};

impl Object {
    fn is_class(&self) -> bool {
        ![IGNORED, HOLE].contains(&&*self.name)
    }

    /// What stands for its class. Its number counts only `with_numbers`, and if it is not also one of the set's `names`.
    fn code(&self, names: &BTreeSet<String>, with_numbers: bool) -> Code {
        let id = self.number.as_ref().filter(|id| !names.contains(*id));
        let number = [&self.name].into_iter().chain(id).find_map(|text| text.parse().ok()).filter(|_| with_numbers);
        // A class that YOLO knows only by its number has no name.
        let is_unnamed = number.is_some() && self.number.as_ref() == Some(&self.name);
        Code { number, name: (!is_unnamed).then(|| self.name.clone()), ..Code::default() }
    }

    /// A number counts only if it is not also one of the set's `names`.
    fn is_called(&self, name: &str, names: &BTreeSet<String>) -> bool {
        let name = name.to_lowercase();
        self.name.to_lowercase() == name || (self.number.as_ref() == Some(&name) && !names.contains(&name))
    }
}

fn names_in<'a>(objects: impl Iterator<Item = &'a Object>) -> BTreeSet<String> {
    objects.filter(|object| object.is_class()).map(|object| object.name.to_lowercase()).collect()
}

/// The classes of the objects in some files, in the order of their numbers and then of their names.
pub(crate) fn codes_of<'a>(
    drawings: impl Iterator<Item = &'a AnnotationFile> + Clone,
    with_numbers: bool,
) -> Vec<Found> {
    let (names, mut found) = (names_in(drawings.clone().flat_map(|drawing| &drawing.objects)), BTreeMap::new());
    for drawing in drawings {
        for code in
            drawing.objects.iter().filter(|object| object.is_class()).map(|object| object.code(&names, with_numbers))
        {
            found
                .entry((code.number, code.to_string().to_lowercase()))
                .or_insert_with(|| Found { code, file: drawing.entry.clone() });
        }
    }
    found.into_values().collect()
}

/// Gives each object the label of its code.
pub(crate) fn label_objects(drawings: Vec<&mut AnnotationFile>, with_numbers: bool, label_of: impl Fn(&Code) -> u8) {
    let (names, mut known) = (names_in(drawings.iter().flat_map(|drawing| &drawing.objects)), BTreeMap::new());
    for object in drawings.into_iter().flat_map(|drawing| &mut drawing.objects) {
        object.label = match &*object.name {
            IGNORED => VOID,
            HOLE => BACKGROUND,
            _ => *known.entry(object.code(&names, with_numbers)).or_insert_with_key(&label_of),
        };
    }
}

/// Makes the objects of some names the foreground, whatever their case, and says so in words. Without any names, the
/// drawings must hold only one, unless `takes_all`.
pub(crate) fn select(
    drawings: &mut [AnnotationFile],
    names: &[String],
    takes_all: bool,
    root: &Path,
) -> Result<String> {
    let classes = || drawings.iter().flat_map(|drawing| &drawing.objects).filter(|object| object.is_class());
    let found: BTreeSet<String> = names_in(classes());
    let quoted = |names: &BTreeSet<String>| list(names.iter().map(|name| format!("{name:?}")));
    if let Some(missing) = names.iter().find(|name| !classes().any(|object| object.is_called(name, &found))) {
        let others =
            if found.is_empty() { "the files hold none".into() } else { format!("the names are {}", quoted(&found)) };
        return Err(Error::file(root, format!("`class={missing}` names no object; {others}")));
    }
    if let Some(first) = found.first().filter(|_| names.is_empty() && !takes_all && found.len() > 1) {
        let (listed, prefix) = (quoted(&found), if first.parse::<i64>().is_ok() { "name:" } else { "" });
        let cause = format!(
            "the objects have the names {listed}; add `classes=all` to take each as a class, or \
             choose the foreground, as in `class='{prefix}{first}'`"
        );
        return Err(Error::file(root, cause));
    }
    let mut chosen = BTreeSet::new();
    for object in drawings.iter_mut().flat_map(|drawing| &mut drawing.objects) {
        let is_wanted =
            object.is_class() && (names.is_empty() || names.iter().any(|name| object.is_called(name, &found)));
        object.label = if object.name == IGNORED { VOID } else { is_wanted.into() };
        chosen.extend(is_wanted.then(|| object.name.to_lowercase()));
    }
    let others: BTreeSet<String> = found.difference(&chosen).cloned().collect();
    let others = if others.is_empty() { String::new() } else { format!("; background {}", quoted(&others)) };
    let format = drawings.first().map_or("annotations", |drawing| drawing.format.name());
    Ok(format!("{format}: foreground {}{others}", if chosen.is_empty() { "none".into() } else { quoted(&chosen) }))
}
