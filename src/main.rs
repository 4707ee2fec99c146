//! The `holseg` command.

mod cli;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use holseg::Error;

use crate::cli::report::{note, with_flags};

// glibc hands large arrays back to the kernel at once, and faulting them in again takes a third of training.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Freed memory goes back to the kernel after this many milliseconds. At mimalloc's one second, training would clear its
/// working memory anew in every round.
#[cfg(target_os = "linux")]
const PURGE_DELAY: std::ffi::c_long = 10_000;

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY);
    #[cfg(target_os = "linux")]
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // Outside a desktop, Mesa's device-selection layer has nothing to go by and prints errors of its own.
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !holseg::io::is_decoding() {
            report_panic(panic);
        }
    }));
    let arguments = cli::Arguments::parse();
    // On a thread of the pool, each of the many short parallel sections starts without a wake-up.
    match rayon::scope(|_| arguments.run()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error @ (Error::Usage(_) | Error::Setting { .. })) => {
            cli::Arguments::command().error(ErrorKind::ValueValidation, with_flags(&error.to_string())).exit()
        }
        Err(error) => {
            note(format_args!("error: {}", with_flags(&error.to_string())));
            ExitCode::FAILURE
        }
    }
}
