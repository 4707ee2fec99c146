//! `holseg inspect`.

use std::path::PathBuf;

use holseg::io::{ClassSummary, Inspection, Pair};
use holseg::jobs::{InspectJob, Inspected};
use holseg::{Error, Result};

use crate::cli::flags::Labels;
use crate::cli::global::Global;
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
    if !found.classes.is_empty() {
        let row = |own: &ClassSummary| {
            let counts = [own.images, own.boxes].map(|count| count.to_string());
            [printable(&own.class), own.value.to_string(), own.colour.clone(), share(own.pixels, pairs)]
                .into_iter()
                .chain(counts)
                .collect()
        };
        lines
            .push(aligned(&["class", "value", "colour", "pixels %", "images", "boxes"], found.classes.iter().map(row)));
    }
    lines.extend(found.encodings.iter().map(printable));
    lines
}

impl Inspect {
    pub(crate) fn run(self, global: Global) -> Result<()> {
        let Self { images, labels, sheet } = self;
        let job = InspectJob { images, labels: labels.files(), sheet, tries_usual_sheet: !global.json };
        let Inspected { inspection: found, sheet, .. } = global.run(|runner| job.run(runner))?;
        let mut lines = text(&found);
        let key = if found.classes.is_empty() { "foreground pink, unknown yellow" } else { "each class in its colour" };
        lines.extend(sheet.map(|path| format!("contact sheet in {}: {key}", path.display())));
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
