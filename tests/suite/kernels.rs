//! Every shader translates for every platform and agrees with its CPU twin.

use std::collections::BTreeSet;

use holseg::Backend;
use holseg::backend::all_shaders;
use holseg::backend::check::check_kernels;
use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::support::{gpu, new_gpu};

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
        let module =
            naga::front::wgsl::parse_str(&shader.source(lanes)).unwrap_or_else(|error| panic!("{name}: {error}"));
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

    let paths =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders")).unwrap().map(|entry| entry.unwrap().path());
    let files: BTreeSet<String> = paths
        .filter(|path| path.is_file())
        .map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned())
        .collect();
    assert_eq!(files, gpu.shaders_run().into_iter().map(String::from).collect());
    assert_eq!(files, all_shaders().into_iter().map(|shader| shader.name.to_owned()).collect());
}

#[test]
fn a_dispatch_may_have_more_than_65535_workgroups() {
    let values: Vec<f32> = (0..4_300_000).map(|index| index as f32).collect();
    let buffer = gpu().upload(&values).unwrap();
    let sums = gpu().download(&gpu().add(&buffer, &buffer).unwrap(), values.len()).unwrap();
    assert!(sums.iter().zip(&values).all(|(sum, value)| *sum == 2.0 * value));
}
