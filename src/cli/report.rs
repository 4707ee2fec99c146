//! Results go to standard output and all else to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::path::Path;

use clap::CommandFactory;
use holseg::io::{Seal, Writer};
use holseg::{Error, Model, Result};
use serde::Serialize;

use super::{Arguments, Global};

/// Writes a line to standard error. Work goes on if nobody is listening.
pub fn note(message: impl Display) {
    let _ = writeln!(std::io::stderr(), "{}", printable(message));
}

/// Text on one line that a terminal shows rather than obeys, whatever a file is called.
pub fn printable(text: impl Display) -> String {
    let escape = |char: char| if char.is_control() { char.escape_default().collect() } else { String::from(char) };
    text.to_string().chars().map(escape).collect()
}

/// Ends the program as for any other wrong usage.
pub fn misuse(message: impl Display) -> ! {
    Arguments::command().error(clap::error::ErrorKind::ValueValidation, message).exit()
}

/// A table with its columns set flush right.
pub fn aligned(titles: &[impl Display], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = [titles.iter().map(ToString::to_string).collect()].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0) + 2;
    let widths: Vec<usize> = (0..titles.len()).map(width).collect();
    let line = |row: &Vec<String>| row.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}")).collect();
    rows.iter().map(line).collect::<Vec<String>>().join("\n")
}

impl Global {
    pub fn writer(self) -> Writer {
        Writer { overwrite: self.overwrite }
    }

    /// Checks the place of a report, a table or a sheet. Under --overwrite too, a slip in a long command line must not
    /// cost a model.
    pub fn check_side_output(self, path: &Path, seal: Seal) -> Result<()> {
        if path.is_file() && Model::load(path).is_ok() {
            return Err(Error::file(path, "is a model and would be overwritten"));
        }
        self.writer().check(path, seal)
    }

    /// Prints a command's result, as JSON or as text.
    pub fn report(self, json: &impl Serialize, text: &str) -> Result<()> {
        let line = if self.json {
            serde_json::to_string(json).expect("reports hold strings and numbers")
        } else {
            text.to_owned()
        };
        match writeln!(std::io::stdout(), "{line}") {
            Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
                Err(Error::Invalid(format!("cannot print the result: {cause}")))
            }
            _ => Ok(()),
        }
    }
}
