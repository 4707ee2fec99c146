//! Matching images with their labels by name, and never by order.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::names::{Name, label_words};
use crate::Error;
use crate::error::list;
use crate::io::Entry;

/// Which of two lists of files belong together.
pub(crate) struct Pairing {
    /// For each image, the index of its label.
    pub partners: Vec<Option<usize>>,
    /// Whether each image, and each label, has a partner or is known to be ambiguous.
    pub is_settled: [Vec<bool>; 2],
    pub ambiguities: Vec<Error>,
    /// The suffixes of the two sides, if they were needed.
    pub suffixes: Option<[String; 2]>,
}

/// The pairs of suffixes under which the most names agree. With `is_one_list`, the two lists are the same.
pub(crate) fn best_suffixes(images: &[Name], labels: &[Name], is_one_list: bool) -> Vec<[String; 2]> {
    let mut bases: HashMap<&str, HashSet<String>> = HashMap::new();
    for (base, suffix) in labels.iter().flat_map(Name::splits) {
        bases.entry(suffix).or_default().insert(base);
    }
    // A fixed suffix is a common one. Leaving out the rest keeps the search linear.
    bases.retain(|_, bases| 4 * bases.len() >= labels.len());
    let mut counts: BTreeMap<[&str; 2], usize> = BTreeMap::new();
    for (base, own) in images.iter().flat_map(Name::splits) {
        for (&other, _) in bases.iter().filter(|(_, bases)| bases.contains(&base)) {
            *counts.entry([own, other]).or_default() += 1;
        }
    }
    let is_number = |suffix: &str| suffix.chars().any(char::is_numeric) && !suffix.chars().any(char::is_alphabetic);
    counts.retain(|&[own, other], &mut count| {
        // `a_1` and `a_2` are two frames, and one pair such as `a_left` and `a_right` shows no rule.
        let is_evident = count > 1
            || label_words(other) > 0
            || ((own.is_empty() || other.is_empty()) && !is_number(own) && !is_number(other));
        let fewer = if is_one_list { labels.len() / 2 } else { images.len().min(labels.len()) };
        own != other && !(is_number(own) && is_number(other)) && is_evident && 2 * count > fewer
    });
    let most = counts.values().copied().max().unwrap_or(0);
    let mut best: Vec<[&str; 2]> =
        counts.into_iter().filter(|(_, count)| *count == most).map(|(pair, _)| pair).collect();
    // `_a_x` with `_a_y` says no more than `_x` with `_y`.
    let all = best.clone();
    best.retain(|long| {
        let head = |side: usize, short: &[&str; 2]| long[side].strip_suffix(short[side]);
        !all.iter().any(|short| short != long && head(0, short).is_some() && head(0, short) == head(1, short))
    });
    best.into_iter().map(|pair| pair.map(str::to_owned)).collect()
}

/// Finds the names that are another with more or fewer folders in front.
#[derive(Default)]
struct Tails {
    by_whole: HashMap<String, Vec<usize>>,
    /// By each name that is left when at least one folder is taken off.
    by_tail: HashMap<String, Vec<usize>>,
}

fn tails(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(slash, _)| &name[slash + 1..])
}

impl Tails {
    fn of(names: &[Name]) -> Self {
        let mut all = Self::default();
        for (index, name) in names.iter().map(Name::whole).enumerate() {
            tails(&name).for_each(|tail| all.by_tail.entry(tail.to_owned()).or_default().push(index));
            all.by_whole.entry(name).or_default().push(index);
        }
        all
    }

    /// The index of the match of a name, if it has just one.
    fn only_match(&self, name: &Name) -> Option<usize> {
        let name = name.whole();
        let shorter = tails(&name).chain([&*name]).filter_map(|tail| self.by_whole.get(tail));
        let mut matches = shorter.chain(self.by_tail.get(&name)).flatten().copied();
        matches.next().filter(|_| matches.next().is_none())
    }
}

/// How to choose among labels of one image whose names end differently, as those of Cityscapes do.
fn suffix_advice<'a>(labels: impl Iterator<Item = &'a Entry>) -> Option<String> {
    let names = labels.map(|label| label.name.file_name()?.to_str()).collect::<Option<Vec<&str>>>()?;
    let mut starts = names[0].match_indices(['_', '-', '.', ' ']).map(|(at, _)| at);
    let start = starts.rfind(|&at| names.iter().all(|name| name.starts_with(&names[0][..=at])))?;
    let suffixes: BTreeSet<&str> = names.iter().map(|name| &name[start..]).collect();
    let likeliest = suffixes.iter().max_by_key(|suffix| suffix.to_lowercase().contains("label"))?;
    (suffixes.len() > 1).then(|| format!("; choose among {}, as in `suffix={likeliest}`", list(&suffixes)))
}

impl Pairing {
    /// Pairs by the first of these that fits: the same name; a fixed suffix on either side; the same name but for words
    /// such as `mask`; the same file name where one side has more folders; the same but for Label Studio's prefix;
    /// the same folder, where the label is named only `seg` or the like.
    pub fn new(images: &[Entry], labels: &[Entry]) -> Self {
        let (entries, mut pairing) = ([images, labels], Self::empty(images.len(), labels.len()));
        let names = entries.map(|entries| entries.iter().map(Name::of).collect::<Vec<_>>());
        pairing.join(entries, |side, index| Some(names[side][index].whole()));
        if !pairing.is_settled[0].contains(&true) {
            match &best_suffixes(&names[0], &names[1], false)[..] {
                [] => {}
                [suffixes] => {
                    pairing.join(entries, |side, index| names[side][index].without(&suffixes[side]));
                    pairing.suffixes = Some(suffixes.clone());
                }
                rivals => {
                    let base = |side: usize, index: usize| {
                        let longest = rivals.iter().filter_map(|suffixes| names[side][index].without(&suffixes[side]));
                        longest.min_by_key(String::len)
                    };
                    pairing.join(entries, base);
                }
            }
        }
        pairing.join(entries, |side, index| Some(names[side][index].bare()));

        let [of_images, of_labels] = [0, 1].map(|side| Tails::of(&names[side]));
        for (image, name) in names[0].iter().enumerate() {
            if !pairing.is_settled[0][image]
                && let Some(label) = of_labels.only_match(name)
                && !pairing.is_settled[1][label]
                && of_images.only_match(&names[1][label]).is_some()
            {
                pairing.pair(image, label);
            }
        }
        // The images' own names are never shortened, since eight digits in front may well be a date.
        pairing.join(entries, |side, index| match (side, &names[side][index]) {
            (0, name) => Some(name.file_name().plain()),
            (_, name) => name.without_upload_prefix(),
        });
        pairing.join(entries, |side, index| match (side, &names[side][index]) {
            (0, name) => name.folder(),
            (_, name) => name.labelled_folder(),
        });
        pairing
    }

    /// Two single files belong together whatever their names, and two stacks page by page.
    pub fn in_order(count: usize) -> Self {
        let mut pairing = Self::empty(count, count);
        (0..count).for_each(|page| pairing.pair(page, page));
        pairing
    }

    fn empty(images: usize, labels: usize) -> Self {
        let is_settled = [vec![false; images], vec![false; labels]];
        Self { partners: vec![None; images], is_settled, ambiguities: Vec::new(), suffixes: None }
    }

    fn pair(&mut self, image: usize, label: usize) {
        (self.partners[image], self.is_settled[0][image], self.is_settled[1][label]) = (Some(label), true, true);
    }

    /// Pairs the unsettled files that have the same key.
    fn join(&mut self, entries: [&[Entry]; 2], key: impl Fn(usize, usize) -> Option<String>) {
        let mut groups: BTreeMap<String, [Vec<usize>; 2]> = BTreeMap::new();
        for (side, is_settled) in self.is_settled.iter().enumerate() {
            for index in (0..is_settled.len()).filter(|&index| !is_settled[index]) {
                key(side, index).into_iter().for_each(|key| groups.entry(key).or_default()[side].push(index));
            }
        }
        for group in groups.values().filter(|group| group.iter().all(|side| !side.is_empty())) {
            let Some(side) = group.iter().position(|side| side.len() > 1) else {
                self.pair(group[0][0], group[1][0]);
                continue;
            };
            let [first, second] = [0, 1].map(|rank| &entries[side][group[side][rank]]);
            let partner = &entries[1 - side][group[1 - side][0]];
            let advice = if side == 1 { suffix_advice(group[1].iter().map(|&label| &entries[1][label])) } else { None };
            let advice = advice.unwrap_or_default();
            self.ambiguities.push(second.error(format!("is ambiguous: both it and {first} go with {partner}{advice}")));
            (0..2).for_each(|side| group[side].iter().for_each(|&index| self.is_settled[side][index] = true));
        }
    }
}
