//! Where the weights of DINOv2 come from.

use std::path::PathBuf;

use holseg::unary::Backbone;
use holseg::{Error, Model, Result};

use crate::cli::progress::Bar;
use crate::cli::report::{misuse, note};

#[derive(clap::Args)]
pub struct Weights {
    /// A folder with the model.safetensors of DINOv2 [default: the Hugging Face cache, filled from huggingface.co]
    #[arg(long = "weights", value_name = "DIR")]
    pub folder: Option<PathBuf>,
}

fn behind_bar(fetch: impl FnOnce(&dyn Fn(f64)) -> Result<Backbone>) -> Result<Backbone> {
    let bar = std::cell::OnceCell::new();
    fetch(&|done| {
        let begin = || {
            note(format_args!("downloading {}, once", Backbone::REPOSITORY));
            Bar::start()
        };
        bar.get_or_init(begin).set("downloading", done);
    })
}

impl Weights {
    /// The files that the named weights may be in.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.folder.iter().flat_map(|folder| [folder.clone(), folder.join("model.safetensors")]).collect()
    }

    pub fn open(&self) -> Result<Backbone> {
        self.folder.as_deref().map_or_else(|| behind_bar(Backbone::fetch), Backbone::open)
    }

    /// Gives a model its backbone, if it has a use for one.
    pub fn attach(&self, model: Model) -> Result<Model> {
        let Some(probe) = model.bank().probe() else {
            if self.folder.is_some() {
                misuse("--weights goes with a model that has pretrained features");
            }
            return Ok(model);
        };
        match &self.folder {
            Some(folder) => model.with_backbone(Backbone::open(folder)?).map_err(|cause| Error::file(folder, cause)),
            None => {
                behind_bar(|progress| probe.fetch_backbone(progress)).and_then(|backbone| model.with_backbone(backbone))
            }
        }
    }
}
