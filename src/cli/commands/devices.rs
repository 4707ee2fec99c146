//! `holseg devices`.

use holseg::backend::check::{Check, check_kernels};
use holseg::gpu::{Adapter, adapters};
use holseg::{Backend, Cpu, Error, Gpu, Result};
use serde_json::json;

use crate::cli::global::Global;
use crate::cli::report::note;

#[derive(clap::Args)]
pub struct Devices {
    /// Run every kernel on the first adapter and compare it with its CPU twin
    #[arg(long)]
    check: bool,
}

impl Devices {
    pub(crate) fn run(self, global: Global) -> Result<()> {
        let adapters = adapters();
        let auto = if adapters.iter().any(Adapter::is_hardware) { "gpu" } else { "cpu" };
        let when = if auto == "gpu" { " for large jobs, and the cpu for small ones" } else { "" };
        let mut lines: Vec<String> =
            adapters.iter().map(|adapter| format!("gpu ({adapter}; {})", adapter.driver)).collect();
        lines.extend([Cpu.describe(), format!("--backend auto takes the {auto}{when}")]);
        let described = adapters.iter().map(
            |adapter| json!({"name": adapter.name, "api": adapter.api, "kind": adapter.kind, "driver": adapter.driver}),
        );
        let mut json = json!({"adapters": described.collect::<Vec<_>>(), "auto": auto});
        if !self.check {
            return global.report(&json, &lines.join("\n"));
        }

        let adapter = Gpu::first_adapter()?;
        let gpu = Gpu::open_at_default_limits(&adapter)?;
        note(format_args!("backend: {}", gpu.describe()));
        let mut checks = check_kernels(&gpu)?;
        if adapter.subgroup_lanes().is_some() {
            let again = check_kernels(&Gpu::open(&adapter)?)?.into_iter();
            checks.extend(again.map(|check| Check { name: format!("{}, subgroups", check.name), ..check }));
        }
        let failed = checks.iter().filter(|check| !check.passed).count();
        lines.push(format!("\n{:<32}{:>9}{:>11}", "kernel", "error", "tolerance"));
        for check in &checks {
            let verdict = if check.passed { "ok" } else { "FAILED" };
            lines.push(format!("{:<32}{:>9.1e}{:>11.0e}  {verdict}", check.name, check.error, check.tolerance));
        }
        lines.push(format!("{} of {} checks agree with the CPU", checks.len() - failed, checks.len()));
        json["checks"] = json!(checks);
        json["passed"] = json!(failed == 0);
        global.report(&json, &lines.join("\n"))?;
        match failed {
            0 => Ok(()),
            _ => Err(Error::Gpu(format!("{failed} checks failed on {}; use --backend cpu there", gpu.adapter().name))),
        }
    }
}
