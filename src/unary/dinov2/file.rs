//! Reading a `model.safetensors`, and saying what is wrong with one that is not DINOv2's.

use std::collections::BTreeSet;
use std::sync::Arc;

use safetensors::tensor::{Dtype, TensorView};
use safetensors::{SafeTensorError, SafeTensors};

use super::Weights;
use super::positions::Positions;
use super::weights::Sizes;
use crate::backend::HEAD;
use crate::{Error, Result, ensure};

const FOREIGN: &str = "does not hold the weights of a plain DINOv2 model";

pub fn parse(bytes: &[u8]) -> Result<(Positions, Weights<Arc<Vec<f32>>>)> {
    ensure!(
        !bytes.starts_with(b"version https://git-lfs"),
        "is a Git LFS pointer and not the weights; run `git lfs pull` in its folder"
    );
    let file = SafeTensors::deserialize(bytes).map_err(|cause| {
        Error::Invalid(match cause {
            SafeTensorError::MetadataIncompleteBuffer | SafeTensorError::InvalidHeaderLength => {
                format!("is cut short or damaged: its {} bytes are not what its header says", bytes.len())
            }
            cause => format!("is not a safetensors file, or is damaged: {}", cause.to_string().escape_debug()),
        })
    })?;
    // The mask token serves only in pretraining.
    let mut unused: BTreeSet<&str> = file.names().into_iter().filter(|&name| name != "embeddings.mask_token").collect();
    let parts = sizes(&file)?.assemble(|name, shape| {
        unused.remove(name);
        floats(&file, name, shape)
    })?;
    match unused.first() {
        // Such as register tokens, without which the features would be wrong.
        Some(name) => Err(Error::Invalid(format!("{FOREIGN}: it also has `{}`", name.escape_debug()))),
        None => Ok(parts),
    }
}

fn tensor<'a>(file: &SafeTensors<'a>, name: &str) -> Result<TensorView<'a>> {
    file.tensor(name).map_err(|_| Error::Invalid(format!("{FOREIGN}: it has no `{name}`")))
}

fn sizes(file: &SafeTensors<'_>) -> Result<Sizes> {
    let length = |name: &str, axis: usize| {
        let shape = tensor(file, name)?.shape().to_vec();
        ensure!(shape.len() > axis && !shape.contains(&0), "{FOREIGN}: `{name}` has the shape {shape:?}");
        Ok(shape[axis])
    };
    let width = length("embeddings.cls_token", 2)?;
    ensure!(width.is_multiple_of(HEAD), "{FOREIGN}: its width of {width} is not a multiple of {HEAD}");
    let hidden = length("encoder.layer.0.mlp.fc1.weight", 0)?;
    ensure!(hidden.is_multiple_of(4), "{FOREIGN}: its inner width of {hidden} is not a multiple of 4");
    Ok(Sizes {
        width,
        hidden,
        layers: file.names().iter().filter(|name| name.ends_with(".mlp.fc1.weight")).count(),
        side: (length("embeddings.position_embeddings", 1)? - 1).isqrt().max(1),
    })
}

fn floats(file: &SafeTensors<'_>, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
    let found = tensor(file, name)?;
    ensure!(found.shape() == shape, "{FOREIGN}: `{name}` has the shape {:?} instead of {shape:?}", found.shape());
    ensure!(found.dtype() == Dtype::F32, "`{name}` is {}, and the weights must be F32", found.dtype());
    let values: Vec<f32> = found.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect();
    // Unlike `all`, a fold is vectorised.
    let finite = values.iter().fold(true, |finite, value| finite & value.is_finite());
    ensure!(finite, "is damaged: `{name}` holds NaN or infinite values");
    Ok(values)
}
