//! From the codes that a set's files hold, and the user's choice, to its classes.

use super::ClassChoice;
use crate::data::{Classes, Code, MAX_CLASSES, NamedClass, VOID, usual_colour};
use crate::error::list;
use crate::io::Entry;
use crate::{Result, ensure};

/// A code, and a file that holds it.
#[derive(Clone)]
pub struct Found {
    pub code: Code,
    pub file: Entry,
}

/// The label of the class that a code is part of.
pub fn label_of(classes: &Classes, code: &Code) -> Option<u8> {
    classes.named().iter().position(|class| holds(&class.codes, code)).map(|label| label as u8)
}

fn holds(codes: &[Code], code: &Code) -> bool {
    codes.iter().any(|own| own.matches(code))
}

/// A code for a message: as the files hold it, and by its name.
fn described(code: &Code) -> String {
    match &code.name {
        Some(name) if code.value.is_some() || code.colour.is_some() => format!("{} ({name:?})", code.as_written()),
        Some(name) => format!("{name:?}"),
        None => code.as_written(),
    }
}

/// Codes as they are to be matched with some known ones. Two sets may give their classes different values, as when
/// scribbles count from 1 and masks from 0. Names, or else the colours of palettes, then tell which are the same.
pub fn aligned(found: &[Found], known: &[&Code]) -> Vec<Found> {
    let keeping = |keep: fn(&Code) -> Code| -> Vec<Found> {
        found.iter().map(|own| Found { code: keep(&own.code), file: own.file.clone() }).collect()
    };
    let by_name =
        keeping(
            |code| if code.name.is_some() { Code { name: code.name.clone(), ..Code::default() } } else { code.clone() },
        );
    let by_colour = keeping(|code| Code { value: None, ..code.clone() });
    let is_known = |all: &[Found]| all.iter().all(|own| known.iter().any(|code| code.matches(&own.code)));
    let pairs = || {
        found.iter().flat_map(|own| known.iter().map(|code| (&own.code, *code))).filter(|(own, code)| own.matches(code))
    };
    if pairs().any(|(own, code)| own.same_name(code) == Some(false)) || (!is_known(found) && is_known(&by_name)) {
        by_name
    } else if pairs().any(|(own, code)| own.colour.is_some() && own.colour != code.colour) && is_known(&by_colour) {
        by_colour
    } else {
        found.to_vec()
    }
}

/// What the classes of a set are decided from.
pub struct Assignment<'a> {
    pub choice: &'a ClassChoice,
    /// All codes of the set, in the order of the classes under [`ClassChoice::All`].
    pub found: &'a [Found],
    /// Whether some pixels have no code, as those outside every shape of an annotation file.
    pub has_blank_pixels: bool,
    /// The classes of a model whose predictions are scored against the set.
    pub model: Option<&'a Classes>,
}

impl Assignment<'_> {
    pub fn classes(&self) -> Result<Classes> {
        let groups = match (self.choice, self.model) {
            (ClassChoice::All, Some(model)) => return self.of_model(model),
            (ClassChoice::All, None) => self.all(),
            (ClassChoice::Listed(listed), _) => self.listed(listed)?,
        };
        ensure!(
            groups.len() <= MAX_CLASSES,
            "the labels hold {} classes; at most {MAX_CLASSES} are supported",
            groups.len()
        );
        let is_left = |code: &&Code| !groups.iter().any(|group| holds(group, code));
        let rest: Vec<Code> = self.found.iter().map(|found| &found.code).filter(is_left).cloned().collect();
        // A model's other classes are background too.
        let has_background = !rest.is_empty() || self.lacks_blank_class(groups.first()) || self.model.is_some();
        ensure!(
            groups.len() + usize::from(has_background) >= 2,
            "the labels hold {}, so there are no classes to tell apart",
            if self.found.is_empty() { "no class at all".into() } else { format!("only {}", self.describe()) }
        );
        Classes::from_labels(named(groups, has_background.then_some(rest)), has_background)
    }

    /// Pixels without a code get label 0. That may be a class only if masks write it as blank too.
    fn lacks_blank_class(&self, first: Option<&Vec<Code>>) -> bool {
        self.has_blank_pixels && !first.is_some_and(|codes| codes.iter().any(Code::is_blank))
    }

    fn describe(&self) -> String {
        let mut codes: Vec<String> = self.found.iter().map(|found| described(&found.code)).collect();
        codes.dedup();
        list(codes)
    }

    fn all(&self) -> Vec<Vec<Code>> {
        let mut groups: Vec<Vec<Code>> = Vec::new();
        for Found { code, .. } in self.found {
            match groups
                .iter_mut()
                .find(|group| group.iter().any(|own| own.matches(code) || own.same_name(code) == Some(true)))
            {
                Some(group) if group.contains(code) => {}
                Some(group) => group.push(code.clone()),
                None => groups.push(vec![code.clone()]),
            }
        }
        groups
    }

    fn listed(&self, listed: &[Vec<Code>]) -> Result<Vec<Vec<Code>>> {
        let of_model = self.model.into_iter().flat_map(|model| &model.named()[model.scored().start.into()..]);
        let of_model: Vec<&Code> = of_model.flat_map(|class| &class.codes).collect();
        let mut groups: Vec<Vec<Code>> = Vec::new();
        for items in listed {
            let mut group = Vec::new();
            for item in items {
                let known = self.found.iter().map(|found| &found.code).chain(of_model.iter().copied());
                let codes: Vec<&Code> = known.filter(|code| code.matches(item)).collect();
                let (item, all) = (item.as_written(), self.describe());
                ensure!(
                    !codes.is_empty(),
                    "the class {item} of the option `classes` occurs in no label; they hold {all}"
                );
                let is_taken = codes.iter().any(|code| groups.iter().any(|other| other.contains(code)));
                ensure!(!is_taken, "{item} is in two classes of the option `classes`");
                codes.into_iter().for_each(|code| group.extend((!group.contains(code)).then(|| code.clone())));
            }
            if let Some(model) = self.model {
                let is_known = group.iter().any(|code| of_model.iter().any(|own| own.matches(code)));
                ensure!(
                    is_known,
                    "the model does not know the class {}; it has {}",
                    described(&group[0]),
                    model.describe()
                );
            }
            groups.push(group);
        }
        Ok(groups)
    }

    /// The model's own classes, if it knows every code.
    fn of_model(&self, model: &Classes) -> Result<Classes> {
        if let Some(Found { code, file }) = self.found.iter().find(|found| label_of(model, &found.code).is_none()) {
            let advice = match code.value.or(code.colour.map(|_| 0)) {
                Some(_) => format!("add `void='{}'` to leave it out, or list", code.as_written()),
                None => "list".into(),
            };
            return Err(file.error(format!(
                "holds {}, which the model does not know; its classes are {}; {advice} the classes to score in the \
                 option `classes`",
                described(code),
                list(model.named().iter().flat_map(|class| class.codes.first()).map(described).collect::<Vec<_>>()),
            )));
        }
        if model.has_background() || !self.lacks_blank_class(model.named().first().map(|class| &class.codes)) {
            return Ok(model.clone());
        }
        let groups = model.named().iter().map(|class| class.codes.clone()).collect();
        Classes::from_labels(named(groups, Some(Vec::new())), true)
    }
}

/// Gives each group of codes a name, and a value and a colour for predicted masks. The background, if any, comes first.
fn named(groups: Vec<Vec<Code>>, background: Option<Vec<Code>>) -> Vec<NamedClass> {
    let value_of = |codes: &[Code]| codes.iter().find_map(|code| code.value);
    let all_codes = || groups.iter().chain(&background).flatten();
    let keeps_values = groups.iter().all(|codes| value_of(codes).is_some())
        && all_codes().filter_map(|code| code.value).all(|value| value < VOID.into());
    // The numbers of classes are no colours to look at.
    let are_numbers = all_codes()
        .all(|code| code.colour.is_none_or(|colour| code.value == Some(colour[0].into()) && colour == [colour[0]; 3]));
    let keeps_colours = !(are_numbers && keeps_values);
    let class = |(index, codes): (usize, &Vec<Code>)| {
        let mut names: Vec<String> = Vec::new();
        for code in codes.iter().filter(|code| {
            code.name.is_some() || codes.iter().all(|other| other.name.is_none() || !other.matches(code))
        }) {
            let name = code.to_string();
            names.extend((!names.iter().any(|other| other.to_lowercase() == name.to_lowercase())).then_some(name));
        }
        let blank = codes[0].is_blank().then_some([0; 3]).filter(|_| codes[0].name.is_none());
        NamedClass {
            name: names.join("+"),
            value: value_of(codes).filter(|_| keeps_values).map_or(index as u8 + 1, |value| value as u8),
            colour: codes
                .iter()
                .find_map(|code| code.colour)
                .filter(|_| keeps_colours)
                .or(blank)
                .unwrap_or(usual_colour(index)),
            codes: codes.clone(),
        }
    };
    let mut classes: Vec<NamedClass> = groups.iter().enumerate().map(class).collect();
    if let Some(codes) = background {
        // Where 0 is a class, the background takes one of its own values, or else any that is free.
        let own = codes.iter().filter_map(|code| code.value).filter_map(|value| u8::try_from(value).ok());
        let free =
            [0].into_iter().chain(own).chain(1..VOID).find(|value| classes.iter().all(|class| class.value != *value));
        classes.insert(0, NamedClass { name: "background".into(), value: free.unwrap_or(VOID), colour: [0; 3], codes });
    }
    classes
}
