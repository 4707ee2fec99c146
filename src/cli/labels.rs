//! The flags that say where true masks are and how to read them.

use std::path::PathBuf;

use holseg::data::{Class, Coding, Void};

#[derive(clap::Args)]
pub struct Labels {
    /// The true masks: a folder whose files are named as the images, or one file
    #[arg(long, value_name = "PATH")]
    pub masks: PathBuf,
    /// The foreground's values (`1`, `1,2`, `0` for black) or `nonzero` [default: the one value besides 0]
    #[arg(long, value_name = "C")]
    class: Option<Class>,
    /// The value to leave out, or `none` [default: index 255 of a class palette]
    #[arg(long, value_name = "V")]
    void: Option<Void>,
}

impl Labels {
    pub fn coding(&self) -> Coding {
        Coding { class: self.class.clone().unwrap_or_default(), void: self.void.unwrap_or_default() }
    }
}
