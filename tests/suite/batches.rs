//! Files that are predicted together get the answers that they get alone.

use holseg::data::Image;
use holseg::experiment::scenes::scene;
use holseg::gpu::Fault;
use holseg::infer::{Outputs, Predictor};
use holseg::io::Entry;
use holseg::io::list_images;
use holseg::io::picture::{render, save_png};
use holseg::{Backend, Cpu, Error, Prediction, Result};
use ndarray::s;

use crate::support::{Folder, gpu, new_gpu, scene_model};

/// Images of several shapes, with a damaged file among them.
fn files(folder: &Folder) -> Vec<Entry> {
    for (seed, [width, height]) in (0..).zip([[96, 96], [50, 131], [1, 1], [131, 48], [97, 3], [64, 64]]) {
        let image = Image::new(scene(131, seed).image().pixels().slice_move(s![..height, ..width, ..])).unwrap();
        save_png(&render(&image).into(), &folder.at(&format!("{seed}.png"))).unwrap();
    }
    list_images(&folder.write("3b.png", "not an image").at(".")).unwrap()
}

fn together(backend: &impl Backend, entries: &[Entry], before: impl FnOnce()) -> Vec<Result<Prediction>> {
    let (predictor, mut results) = (Predictor::new(backend, scene_model()).unwrap(), Vec::new());
    before();
    let outputs =
        Outputs { wants_scores: true, save: &|_, _, found| Ok(found), report: &mut |result| results.push(result) };
    predictor.predict_files(entries, outputs, &|_| {});
    results
}

fn assert_as_alone(backend: &impl Backend) {
    let folder = Folder::new();
    let entries = files(&folder);
    let results = together(backend, &entries, || {});
    assert_eq!(results.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, true, true, true, false, true, true]);
    for (entry, found) in entries.iter().zip(results) {
        let Ok(found) = found else { continue };
        let alone = holseg::predict(backend, scene_model(), &entry.open().unwrap()).unwrap();
        assert!(
            found.mask == alone.mask && found.scores == alone.scores && found.energy_gap == alone.energy_gap,
            "{entry}"
        );
    }
}

#[test]
fn on_the_cpu_an_image_does_not_depend_on_its_batch() {
    assert_as_alone(&Cpu);
}

#[test]
fn on_the_gpu_an_image_does_not_depend_on_its_batch() {
    assert_as_alone(gpu());
}

#[test]
fn a_lost_device_ends_the_batch_at_the_first_file_that_is_not_done() {
    let (folder, lost) = (Folder::new(), new_gpu());
    let results = together(&lost, &files(&folder), || lost.inject(Fault::Lost));
    assert!(
        matches!(&results[..], [Err(Error::Gpu(cause))] if cause.contains("0.png and those after it")),
        "{results:?}"
    );
}
