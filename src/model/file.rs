//! The model file: one safetensors file, described in `docs/model.md`.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use safetensors::SafeTensors;
use safetensors::tensor::{Dtype, TensorView};
use serde::{Deserialize, Serialize};

use super::{Model, Scale};
use crate::backend::plan::DEPTH;
use crate::backend::{Pairwise, Scaling};
use crate::data::{Classes, MAX_CHANNELS, Units};
use crate::io::write_atomically;
use crate::unary::{Backbone, Exposure, FeatureBank, FeatureKind, Input, MAX_LEVELS, Net, Probe, Standardiser};
use crate::{At, Error, Result, ensure};

/// The latest version of the file. Version 2 adds a probe, version 3 the units of the images, and version 4 classes.
pub const FORMAT_VERSION: u32 = 4;
/// All metadata is under one key, since safetensors writes several in no fixed order.
const KEY: &str = "holseg";
/// Far above any real model, and small enough to refuse a wrong file at once.
const MAX_BYTES: u64 = 64 << 20;
const MAX_WIDTH: usize = 1024;

#[derive(Serialize, Deserialize)]
struct Header {
    format_version: u32,
    features: FeatureKind,
    channels: usize,
    levels: u32,
    position: bool,
    hidden: Vec<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    backbone: Option<Identity>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    units: Option<Units>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    classes: Option<Classes>,
    /// CRC-32 of the tensors' bytes, in the order of [`Model::tensors`], and then of the units and classes as JSON.
    checksum: u32,
}

/// The weights that a probe was fitted on.
#[derive(Serialize, Deserialize)]
struct Identity {
    /// Their repository, if they are the published ones.
    name: Option<String>,
    sha256: String,
    width: usize,
}

struct Tensor<'a> {
    name: String,
    shape: Vec<usize>,
    values: &'a mut [f32],
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("is not a holseg model, or is damaged: {cause}"))
}

fn with_metadata(mut checksum: crc32fast::Hasher, units: Option<Units>, classes: &Option<Classes>) -> u32 {
    units.iter().for_each(|units| checksum.update(&serde_json::to_vec(units).expect("plain fields")));
    classes.iter().for_each(|classes| checksum.update(&serde_json::to_vec(classes).expect("plain fields")));
    checksum.finalize()
}

impl Model {
    /// Writes the model. An existing file is replaced only once the new one is whole.
    pub fn save(&self, path: &Path) -> Result<()> {
        write_atomically(path, |file| file.write_all(&self.to_bytes()))
    }

    /// Reads a model.
    pub fn load(path: &Path) -> Result<Self> {
        let size = std::fs::metadata(path).at(path)?.len();
        if size > MAX_BYTES {
            return Err(Error::file(path, damaged(format!("it has {size} bytes and a model at most {MAX_BYTES}"))));
        }
        Self::from_bytes(&std::fs::read(path).at(path)?).at(path)
    }

    /// Calls `visit` on each tensor of the file, in a fixed order.
    fn tensors(&mut self, mut visit: impl FnMut(Tensor<'_>) -> Result<()>) -> Result<()> {
        let (mut scale, mut pairwise) = ([self.scale.factor()], self.pairwise.weights());
        let input = &mut self.bank.input;
        let vectors: [(&str, &mut [f32]); 8] = [
            ("image.scale", &mut scale),
            ("input.mean", &mut input.scaling.mean),
            ("input.scale", &mut input.scaling.scale),
            ("features.brightness", &mut self.bank.brightness),
            ("features.mean", &mut self.standardiser.mean),
            ("features.scale", &mut self.standardiser.scale),
            ("pairwise.contrast_scale", std::slice::from_mut(&mut input.contrast_scale)),
            ("pairwise.weight", &mut pairwise),
        ];
        for (name, values) in vectors {
            visit(Tensor { name: name.into(), shape: vec![values.len()], values })?;
        }
        if let Some(Probe { exposure, weights, .. }) = &mut self.bank.probe {
            visit(Tensor { name: "probe.range".into(), shape: vec![2], values: &mut exposure.range })?;
            visit(Tensor { name: "probe.weight".into(), shape: vec![weights.len()], values: weights })?;
            ensure!(exposure.range[0] < exposure.range[1], "`probe.range` is empty");
        }
        (self.scale, self.pairwise) = (Scale::new(scale[0])?, Pairwise::new(pairwise)?);
        for (index, layer) in self.net.layers().to_vec().into_iter().enumerate() {
            let parts = [
                ("weight", vec![layer.inputs, layer.outputs], layer.weights()),
                ("bias", vec![layer.outputs], layer.biases()),
            ];
            for (part, shape, range) in parts {
                visit(Tensor {
                    name: format!("unary.{index}.{part}"),
                    shape,
                    values: &mut self.net.parameters_mut()[range],
                })?;
            }
        }
        Ok(())
    }

    /// The bytes of the model file. Equal models give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut tensors, mut checksum) = (Vec::new(), crc32fast::Hasher::new());
        let gathered = self.clone().tensors(|tensor| {
            let bytes: Vec<u8> = tensor.values.iter().flat_map(|value| value.to_le_bytes()).collect();
            checksum.update(&bytes);
            tensors.push((tensor.name, tensor.shape, bytes));
            Ok(())
        });
        gathered.expect("a model's weights are valid");
        let (units, classes) = (self.bank.input.units, self.classes.is_named().then(|| self.classes.clone()));
        let header = Header {
            format_version: match (&classes, units, &self.bank.probe) {
                (Some(_), ..) => 4,
                (_, Some(_), _) => 3,
                (.., probe) => 1 + u32::from(probe.is_some()),
            },
            features: self.bank.kind,
            channels: self.bank.input.channels(),
            levels: self.bank.levels,
            position: self.bank.position,
            hidden: self.net.layers()[1..].iter().map(|layer| layer.inputs).collect(),
            backbone: self.bank.probe.as_ref().map(|probe| Identity {
                name: (probe.checksum == Backbone::PUBLISHED_CHECKSUM).then(|| Backbone::REPOSITORY.into()),
                sha256: probe.checksum.clone(),
                width: probe.width(),
            }),
            units,
            checksum: with_metadata(checksum, units, &classes),
            classes,
        };
        let metadata = HashMap::from([(KEY.to_owned(), serde_json::to_string(&header).expect("plain fields"))]);
        let views = tensors.iter().map(|(name, shape, bytes)| {
            (name, TensorView::new(Dtype::F32, shape.clone(), bytes).expect("its own shape"))
        });
        safetensors::serialize(views, Some(metadata)).expect("a small header")
    }

    /// Reads the bytes of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let header = Header::read(bytes)?;
        let file = SafeTensors::deserialize(bytes).map_err(damaged)?;
        let mut model = header.blank_model().map_err(damaged)?;
        let mut checksum = crc32fast::Hasher::new();
        let filled = model.tensors(|Tensor { name, shape, values }| {
            let found = file.tensor(&name).map_err(|cause| Error::Invalid(cause.to_string()))?;
            ensure!(
                found.dtype() == Dtype::F32 && found.shape() == shape,
                "`{name}` should be float32 of shape {shape:?}"
            );
            checksum.update(found.data());
            for (value, bytes) in values.iter_mut().zip(found.data().as_chunks().0) {
                *value = f32::from_le_bytes(*bytes);
            }
            ensure!(values.iter().all(|value| value.is_finite()), "`{name}` holds NaN or infinite values");
            Ok(())
        });
        filled.map_err(damaged)?;
        if with_metadata(checksum, header.units, &header.classes) == header.checksum {
            Ok(model)
        } else {
            Err(damaged("its checksum does not match"))
        }
    }
}

/// As the bytes of its file.
impl Serialize for Model {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.to_bytes().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::from_bytes(&Vec::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl Header {
    fn read(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let text = metadata.metadata().as_ref().and_then(|entries| entries.get(KEY));
        let text = text.ok_or_else(|| damaged("it has no holseg metadata"))?;
        let Version { format_version } = serde_json::from_str(text).map_err(damaged)?;
        ensure!(
            (1..=FORMAT_VERSION).contains(&format_version),
            "has format version {format_version}, and this holseg reads up to version {FORMAT_VERSION}; upgrade holseg"
        );
        serde_json::from_str(text).map_err(damaged)
    }

    /// A model of the right shape, all zeros.
    fn blank_model(&self) -> Result<Model> {
        ensure!((1..=MAX_CHANNELS).contains(&self.channels), "it claims {} channels", self.channels);
        ensure!((1..=MAX_LEVELS).contains(&self.levels), "it claims {} levels", self.levels);
        let is_width = |width: &usize| (1..=MAX_WIDTH).contains(width) && width.is_multiple_of(DEPTH);
        ensure!(self.hidden.len() <= 8 && self.hidden.iter().all(is_width), "it claims the layers {:?}", self.hidden);
        let input = Input { scaling: Scaling::identity(self.channels), contrast_scale: 0.0, units: self.units };
        let width = self.backbone.as_ref().map(|backbone| backbone.width);
        ensure!(
            width.is_some() == (self.features == FeatureKind::Dinov2Small),
            "its backbone does not go with its features"
        );
        ensure!(width.is_none_or(|width| width <= 4 * MAX_WIDTH), "it claims a backbone of width {width:?}");
        let is_digest = |text: &str| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(self.backbone.iter().all(|backbone| is_digest(&backbone.sha256)), "its backbone's SHA-256 is not one");
        let classes = self.classes.clone().unwrap_or_default();
        let probe = self.backbone.as_ref().map(|backbone| Probe {
            checksum: backbone.sha256.clone(),
            exposure: Exposure { range: [0.0, 1.0], is_grey: self.channels == 1 },
            planes: classes.planes(),
            weights: vec![0.0; classes.planes() * (backbone.width + 1)],
            backbone: None,
        });
        let Self { features: kind, levels, position, .. } = *self;
        let bank = FeatureBank { kind, levels, position, brightness: [0.0; 3], input, probe };
        let dimensions = bank.dimensions();
        Ok(Model {
            scale: Scale::default(),
            bank,
            standardiser: Standardiser { mean: vec![0.0; dimensions], scale: vec![0.0; dimensions] },
            net: Net::zeros(dimensions, &self.hidden, classes.planes()),
            pairwise: Pairwise::default(),
            classes,
        })
    }
}
