//! `holseg inspect`.

use std::path::PathBuf;

use holseg::io::picture::save_result;
use holseg::io::{CONTACT_SHEET, Inspection, Pair, Seal, inspect, refuse_inputs};
use holseg::{Error, Result};

use crate::cli::Global;
use crate::cli::flags::Labels;
use crate::cli::progress::Bar;
use crate::cli::report::{aligned, note, printable};

#[derive(clap::Args)]
pub struct Inspect {
    /// The images: a folder, or one file
    #[arg(long, value_name = "PATH")]
    images: PathBuf,
    #[command(flatten)]
    labels: Labels,
    /// The contact sheet of overlays to write, as a PNG [default: holseg-inspect.png; with --json, none]
    #[arg(long, value_name = "FILE")]
    sheet: Option<PathBuf>,
}

fn share(part: usize, pairs: &[Pair]) -> String {
    format!("{:.2}", 100.0 * part as f64 / pairs.iter().map(|pair| pair.width * pair.height).sum::<usize>() as f64)
}

fn text(found: &Inspection) -> Vec<String> {
    let pairs = &found.pairs;
    let row = |pair: &Pair| {
        let (page, own) =
            (pair.page.map_or(String::new(), |page| format!(", page {page}")), std::slice::from_ref(pair));
        let size = format!("{}×{}×{}", pair.width, pair.height, pair.channels);
        let names = [printable(format!("{}{page}", pair.image)), printable(&pair.label)];
        names.into_iter().chain([size, share(pair.foreground, own), share(pair.unknown, own)]).collect()
    };
    let mut lines = Vec::new();
    if !pairs.is_empty() {
        let sum = |count: fn(&Pair) -> usize| pairs.iter().map(count).sum::<usize>();
        let empty = sum(|pair| usize::from(pair.foreground + pair.boxes == 0));
        let unknown = if sum(|pair| pair.boxes) > 0 { "unknown or in boxes" } else { "unknown" };
        lines
            .push(aligned(&["image", "label", "size", "foreground %", &format!("{unknown} %")], pairs.iter().map(row)));
        lines.push(format!(
            "{} pairs, {empty} without foreground; {}% of the pixels are foreground and {}% {unknown}",
            pairs.len(),
            share(sum(|pair| pair.foreground), pairs),
            share(sum(|pair| pair.unknown), pairs)
        ));
    }
    lines.extend(found.encodings.iter().map(printable));
    lines
}

impl Inspect {
    pub(crate) fn run(self, global: Global) -> Result<()> {
        if let Some(path) = &self.sheet {
            if path.exists() && [&self.images].into_iter().chain(self.labels.paths()).any(|root| is_listed(path, root))
            {
                return Err(Error::file(path, "is an input and would be overwritten"));
            }
            global.check_side_output(path, Seal::Png)?;
        }
        let bar = Bar::start();
        let found = inspect(&self.images, &self.labels.files(), &|done| bar.set("reading", done))?;
        drop(bar);
        let mut lines = text(&found);
        let path = self.sheet.clone().or((!global.json).then(|| CONTACT_SHEET.into()));
        if let (Some(path), Some(sheet)) = (path, &found.sheet) {
            refuse_inputs(&path, found.paths.iter().map(PathBuf::as_path))?;
            match save_result(global.writer(), &sheet.clone().into(), None, &path) {
                Ok(()) => lines.push(format!("contact sheet in {}: foreground pink, unknown yellow", path.display())),
                Err(error) if self.sheet.is_none() => note(format_args!("warning: {error}")),
                Err(error) => return Err(error),
            }
        }
        found.notes.iter().for_each(|text| note(format_args!("note: {text}")));
        global.report(&found, &lines.join("\n"))?;
        match &found.problems[..] {
            [] => Ok(()),
            [only] => Err(Error::Invalid(only.clone())),
            problems => {
                problems.iter().for_each(|problem| note(format_args!("problem: {problem}")));
                Err(Error::Invalid(format!("the set has {} problems", problems.len())))
            }
        }
    }
}

/// Whether a file is one of those that a path lists, be it paired or not.
fn is_listed(file: &std::path::Path, root: &std::path::Path) -> bool {
    let entries = holseg::data::list_images(root).unwrap_or_default();
    refuse_inputs(file, entries.iter().map(|entry| &*entry.path)).is_err()
}
