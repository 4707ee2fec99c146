//! Every shader translates for every platform and agrees with its CPU twin.

use std::collections::BTreeSet;
use std::path::Path;

use holseg::Gpu;
use holseg::backend::all_shaders;
use holseg::backend::check::check_kernels;
use holseg::gpu::Tuning;
use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::support::new_gpu;

#[test]
fn every_shader_translates_to_spirv_msl_and_hlsl_with_and_without_subgroups() {
    let variants = [
        (None, Capabilities::empty(), hlsl::ShaderModel::V5_1),
        (Some(32), Capabilities::SUBGROUP, hlsl::ShaderModel::V6_0),
    ];
    for (shader, (lanes, capabilities, shader_model)) in
        all_shaders().into_iter().flat_map(|shader| variants.map(|variant| (shader, variant)))
    {
        let name = shader.name;
        let module = naga::front::wgsl::parse_str(&shader.source(lanes, &Tuning::default()))
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        let info = Validator::new(ValidationFlags::all(), capabilities)
            .validate(&module)
            .unwrap_or_else(|error| panic!("{name}: {error:?}"));

        assert!(!spv::write_vec(&module, &info, &spv::Options::default(), None).unwrap().is_empty(), "{name}");
        let options = msl::Options { lang_version: (2, 2), ..Default::default() };
        let (_, translated) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
        assert!(matches!(translated.entry_point_names[..], [Ok(_)]), "{name}");
        let (options, pipeline) = (hlsl::Options { shader_model, ..Default::default() }, Default::default());
        let translated = hlsl::Writer::new(String::new(), &options, &pipeline).write(&module, &info, None).unwrap();
        assert!(matches!(translated.entry_point_names[..], [Ok(_)]), "{name}");
    }
}

#[test]
fn every_shader_file_runs_at_the_default_limits_and_agrees_with_its_twin() {
    let gpu = new_gpu();
    let failed: Vec<_> = check_kernels(&gpu).unwrap().into_iter().filter(|check| !check.passed).collect();
    assert!(failed.is_empty(), "{failed:#?}");

    let files: BTreeSet<String> = kernel_files().into_iter().map(|(name, _)| name).collect();
    assert_eq!(files, gpu.shaders_run().into_iter().map(String::from).collect());
    assert_eq!(files, all_shaders().into_iter().map(|shader| shader.name.to_owned()).collect());
}

#[test]
fn every_shader_agrees_with_its_twin_with_the_adapters_subgroups() {
    let failed: Vec<_> =
        check_kernels(&Gpu::new().unwrap()).unwrap().into_iter().filter(|check| !check.passed).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

#[test]
fn no_kernel_can_find_its_own_item_and_so_miss_the_bound() {
    for (name, source) in kernel_files() {
        assert!(
            ["@compute", "global_invocation_id", "workgroup_id"].iter().all(|word| !source.contains(word)),
            "{name}"
        );
    }
}

/// The name and text of each kernel's own file.
fn kernel_files() -> Vec<(String, String)> {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/shaders");
    let files =
        walkdir::WalkDir::new(root).min_depth(2).max_depth(2).into_iter().map(|entry| entry.unwrap().into_path());
    let stem = |path: &Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
    files
        .filter(|path| path.is_file() && !["entry", "include"].contains(&&*stem(path.parent().unwrap())))
        .map(|path| {
            (format!("{}/{}", stem(path.parent().unwrap()), stem(&path)), std::fs::read_to_string(&path).unwrap())
        })
        .collect()
}
