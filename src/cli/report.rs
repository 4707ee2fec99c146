//! Text for a terminal.

use std::fmt::Display;
use std::io::Write;

/// The options that the library's messages name.
const OPTIONS: &str = "backend background bias boxes class classes cost epochs features foreground foreground_fraction \
    fullness graph_distance images labeled learner masks negatives overwrite resume suffix temperature trimaps unary \
    unknown void weights white";

/// Writes a line to standard error. Work goes on if nobody is listening.
pub fn note(message: impl Display) {
    let _ = writeln!(std::io::stderr(), "{}", printable(message));
}

/// Text on one line that a terminal shows rather than obeys, whatever a file is called.
pub fn printable(text: impl Display) -> String {
    let escape = |char: char| if char.is_control() { char.escape_default().collect() } else { String::from(char) };
    text.to_string().chars().map(escape).collect()
}

/// A message of the library, with the options that it names spelled as flags.
pub fn with_flags(message: &str) -> String {
    let mut text = message.to_owned();
    for name in OPTIONS.split_whitespace() {
        text = text.replace(&format!("the option `{name}`"), &flag(name));
    }
    for name in ["negatives", "overwrite", "resume"] {
        text = text.replace(&format!("`{name}=true`"), &flag(name));
    }
    // Only quoted text that begins with an option is changed, so that the names of files stay as they are.
    let spell = |quoted: &str| {
        let later =
            quoted.split(", ").skip(1).map(|part| as_flag(part).map_or(format!(", {part}"), |flag| format!(" {flag}")));
        Some(as_flag(quoted.split(", ").next()?)? + &later.collect::<String>())
    };
    let (before, quoted) = text.split_at(text.find('`').unwrap_or(text.len()));
    let parts: Vec<String> = quoted.split('`').map(|part| spell(part).unwrap_or(part.to_owned())).collect();
    format!("{before}{}", parts.join("`"))
}

fn flag(name: &str) -> String {
    format!("--{}", name.replace('_', "-"))
}

/// `name=value` as a flag with its value, if that is the name of an option.
fn as_flag(setting: &str) -> Option<String> {
    let (name, value) = setting.split_once('=')?;
    // A suffix often begins with a hyphen, which would be taken for a flag.
    let gap = if name == "suffix" { '=' } else { ' ' };
    OPTIONS.split_whitespace().any(|option| option == name).then(|| format!("{}{gap}{value}", flag(name)))
}

/// A table with its columns set flush right.
pub fn aligned(titles: &[impl Display], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = [titles.iter().map(ToString::to_string).collect()].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0) + 2;
    let widths: Vec<usize> = (0..titles.len()).map(width).collect();
    let line = |row: &Vec<String>| row.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}")).collect();
    rows.iter().map(line).collect::<Vec<String>>().join("\n")
}

pub fn percent(share: f64) -> String {
    format!("{:.1}", 100.0 * share)
}

#[test]
fn options_are_spelled_as_flags() {
    let message = "the option `graph_distance`; add `class='#FF0000', void=none`, `suffix=-a` or `overwrite=true`";
    assert_eq!(
        with_flags(message),
        "--graph-distance; add `--class '#FF0000' --void none`, `--suffix=-a` or --overwrite"
    );
    assert_eq!(with_flags("cost=1, bias=2.png: `class=true`"), "cost=1, bias=2.png: `--class true`");
}
