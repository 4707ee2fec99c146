//! Results go to standard output and all else to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use holseg::{Error, Result};
use serde::Serialize;

use super::Global;

/// Writes a line to standard error. Work goes on if nobody is listening.
pub fn note(message: impl Display) {
    let _ = writeln!(std::io::stderr(), "{message}");
}

impl Global {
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
