//! The sizes of tiles and workgroups, which can be changed without a rebuild.

use serde::{Deserialize, Serialize};

use crate::{Error, Result, ensure};

/// The sizes that kernels are compiled for. Every shader sees each as a constant of the same name in capitals.
///
/// The environment variable `HOLSEG_TUNING` overrides them with a JSON object, such as `{"workgroup": 64}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Tuning {
    /// The threads of a workgroup, in kernels whose threads work alone.
    pub workgroup: u32,
    /// The MiB of feature maps that are computed at one time. 0 chooses by the kind of adapter.
    pub arena_mib: u32,
    /// The pixels that one workgroup of the PASCAL factor's histogram counts.
    pub histogram_span: u32,
    /// The side of a tile of the cut, in pixels.
    pub cut_tile: u32,
    /// The iterations that the cut takes on a tile in one dispatch.
    pub cut_iterations: u32,
    /// The rows of a table that one workgroup takes through a perceptron.
    pub layer_rows: u32,
    /// The threads of a workgroup that takes them back through it.
    pub layer_threads: u32,
    /// The rows of a matrix product that one thread computes.
    pub matrix_rows: u32,
    /// The inner indices of a matrix product that a workgroup loads at one time.
    pub matrix_slice: u32,
    /// The teams of threads that share those indices in a product of many tiles.
    pub matrix_teams: u32,
    /// The same in a product of few tiles.
    pub narrow_matrix_teams: u32,
    /// The queries of attention that one workgroup answers.
    pub attention_queries: u32,
    /// The keys that one of its threads scores at one time.
    pub attention_keys: u32,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            workgroup: 128,
            arena_mib: 0,
            histogram_span: 16384,
            cut_tile: 48,
            cut_iterations: 32,
            layer_rows: 16,
            layer_threads: 256,
            matrix_rows: 8,
            matrix_slice: 32,
            matrix_teams: 2,
            narrow_matrix_teams: 4,
            attention_queries: 32,
            attention_keys: 4,
        }
    }
}

impl Tuning {
    /// The defaults, with what `HOLSEG_TUNING` changes.
    pub fn from_env() -> Result<Self> {
        let Some(text) = std::env::var_os("HOLSEG_TUNING") else { return Ok(Self::default()) };
        let parsed = serde_json::from_slice::<Self>(text.as_encoded_bytes());
        let tuning = parsed.map_err(|cause| Error::Invalid(format!("HOLSEG_TUNING cannot be read: {cause}")))?;
        tuning.check()?;
        Ok(tuning)
    }

    /// Refuses sizes that the kernels are not written for.
    fn check(&self) -> Result<()> {
        let choices: [(&str, u32, &[u32]); 13] = [
            ("workgroup", self.workgroup, &[32, 64, 128, 256]),
            ("arena_mib", self.arena_mib, &[0, 32, 64, 128, 256, 512, 1024]),
            ("histogram_span", self.histogram_span, &[4096, 8192, 16384, 32768]),
            ("cut_tile", self.cut_tile, &[16, 32, 48]),
            ("cut_iterations", self.cut_iterations, &[16, 24, 32]),
            ("layer_rows", self.layer_rows, &[4, 8, 16, 32]),
            ("layer_threads", self.layer_threads, &[64, 128, 256]),
            ("matrix_rows", self.matrix_rows, &[4, 8]),
            ("matrix_slice", self.matrix_slice, &[16, 32]),
            ("matrix_teams", self.matrix_teams, &[1, 2, 4]),
            ("narrow_matrix_teams", self.narrow_matrix_teams, &[1, 2, 4]),
            ("attention_queries", self.attention_queries, &[16, 32]),
            ("attention_keys", self.attention_keys, &[4, 8]),
        ];
        for (name, value, allowed) in choices {
            ensure!(allowed.contains(&value), "`{name}` in HOLSEG_TUNING must be one of {allowed:?}, but is {value}");
        }
        ensure!(
            self.matrix_teams.max(self.narrow_matrix_teams) <= self.matrix_rows / 2,
            "HOLSEG_TUNING may give a matrix product at most half as many teams as `matrix_rows`"
        );
        Ok(())
    }

    /// The sizes as WGSL.
    pub(super) fn constants(&self) -> String {
        let fields = serde_json::to_value(self).expect("plain numbers");
        let fields = fields.as_object().expect("a struct");
        fields.iter().map(|(name, value)| format!("const {}: u32 = {value}u;\n", name.to_uppercase())).collect()
    }
}
