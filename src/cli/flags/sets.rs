//! The flags of an experiment on sets.

use std::path::{Path, PathBuf};

use holseg::backend::Job;
use holseg::experiment::sets::Set;
use holseg::io::check_writable;
use holseg::jobs::TrainOptions;
use holseg::{Device, Result, Settings};

use super::TrainingFlags;
use super::labels::Foreground;
use crate::cli::global::Global;

#[derive(clap::Args)]
pub struct OnSets {
    /// A set with train/ and test/, each holding images/ and masks/, or a folder of such sets
    #[arg(long, value_name = "DIR")]
    pub data: PathBuf,
    /// The foreground, as for `train` [default: the only one, or the VOC class that the set is named after]
    #[arg(long, value_name = "C")]
    class: Option<Foreground>,
    /// Where to write the pictures
    #[arg(long, value_name = "DIR", default_value = "holseg-reproduce")]
    pub out: PathBuf,
    #[command(flatten)]
    pub training: TrainingFlags,
}

impl OnSets {
    /// The sets in a folder, once it is known that their pictures can be written.
    pub fn find(&self, folder: &Path) -> Result<Vec<Set>> {
        let Foreground { class, names } = self.class.clone().unwrap_or_default();
        check_writable(&self.out.join("*"))?;
        Set::find(folder, &class, &names)
    }
}

/// The device and the settings of an experiment, which trains so many models that any GPU repays its start.
pub fn prepare(global: Global, options: &TrainOptions, has_weak_labels: bool) -> Result<(Device, Settings)> {
    let searches = options.settings.searches(has_weak_labels);
    let device = global.open(Job::Train { pixels: usize::MAX, patches: options.has_backbone().into(), searches })?;
    Ok((device, global.run(|runner| options.complete_with_backbone(runner))?))
}
