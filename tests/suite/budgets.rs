//! What work may ask of a GPU, by the engine's own counters. No count depends on how fast the adapter is.

use holseg::experiment::inputs::Input;
use holseg::gpu::Counters;
use holseg::{Backend, Gpu};
use serde_json::Value;

use crate::classes::write_shapes;
use crate::support::{Folder, field, new_gpu, scene_model, scenes, write_set};

fn counted(gpu: &Gpu, work: impl FnOnce()) -> Counters {
    let before = gpu.counters();
    work();
    gpu.counters() - before
}

#[track_caller]
fn assert_within(report: &Value, budgets: &[(&str, u64)]) {
    let counters = &report["profile"]["counters"];
    assert!(budgets.iter().all(|(name, most)| (1..=*most).contains(&counters[name].as_u64().unwrap())), "{counters}");
}

#[test]
fn training_and_predicting_on_six_images_keep_to_their_budgets() {
    let folder = Folder::new();
    write_set(&folder.at("."), &scenes(64, 0..6));
    // A linear unary makes the same calls as the net, and is quicker on a software adapter.
    let train = "train --images images --masks masks --out model --epochs 2 --unary linear";
    let trained = folder.run(&format!("{train} --backend gpu --profile --json")).json();
    assert_within(&trained, &[("waits", 300), ("dispatches", 20_000), ("buffers", 3000)]);
    let predicted = folder.run("predict --model model --out out images --backend gpu --profile --json").json();
    assert_within(&predicted, &[("waits", 12), ("dispatches", 600)]);
}

#[test]
fn a_short_run_and_its_predictions_keep_to_those_budgets_with_four_classes() {
    let folder = Folder::new();
    write_shapes(&folder, [0, 1, 2, 3]);
    let train =
        "train --images images --masks masks --classes all --out model --epochs 1 --unary linear --features raw";
    let trained = folder.run(&format!("{train} --backend gpu --profile --json")).json();
    assert_within(&trained, &[("waits", 300), ("dispatches", 20_000), ("buffers", 3000)]);
    let predicted = folder.run("predict --model model --out out images --backend gpu --profile --json").json();
    assert_within(&predicted, &[("waits", 12), ("dispatches", 600)]);
    let scores = folder.run("eval --predictions out --masks masks --json").json();
    assert!(scores["mean_class_iou"].as_f64().unwrap() > 0.85, "{scores}");
}

#[test]
fn all_messages_of_ten_million_pixels_take_one_submission() {
    const PIXELS: usize = 10_000_000;
    let (gpu, (incoming, truth)) = (new_gpu(), Input::Dense.generate(PIXELS, 0));
    let counters = counted(&gpu, || drop(holseg::pascal_messages(&gpu, &incoming, &truth).unwrap()));
    assert!(counters.submissions == 1 && counters.waits == 1 && counters.dispatches <= 30, "{counters:?}");
    assert!((14 * PIXELS..=18 * PIXELS).contains(&(counters.moved_bytes as usize)), "{counters:?}");
}

#[test]
fn a_cut_moves_an_eighth_of_what_230_plain_iterations_would() {
    // Such an iteration reads and writes 56 bytes for every pixel, settled or not.
    const MAX_BYTES_PER_PIXEL: u64 = 230 * 56 / 8;
    let gpu = new_gpu();
    let field = field(&gpu, scene_model(), &scenes(240, 100..101)[0]);
    let counters = counted(&gpu, || drop(gpu.cut(&mut field.grid(&gpu).unwrap(), &field.scores).unwrap()));
    assert!((50..=MAX_BYTES_PER_PIXEL).contains(&(counters.moved_bytes / (240 * 240))), "{counters:?}");
}
