//! Training that is killed and goes on, and a GPU that runs out of memory or is lost.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::process::{Command, Stdio};

use holseg::data::{Example, LabelFiles, Rect};
use holseg::gpu::Fault;
use holseg::jobs::{Event, Runner, TrainJob, TrainOptions};
use holseg::learn::{Checkpoint, Progress, train_with_checkpoint};
use holseg::model::{FeatureKind, UnaryKind};
use holseg::{Backend, Cpu, Error, Learner, Loss, Model, Settings};

use crate::support::{Folder, epochs, features, gpu, new_gpu, scene_model, scenes, squares, write_set};

fn raw(count: usize) -> Settings {
    Settings { features: FeatureKind::Raw, ..epochs(count) }
}

/// Goes on from some of the checkpoints of a run: its first, and the last ones, which are from its later phases.
fn assert_resumes(examples: &[Example], settings: &Settings, last: usize) {
    let (folder, saved) = (Folder::new(), RefCell::new(Vec::new()));
    let checkpoint = &Checkpoint { path: folder.at("checkpoint"), resume: true };
    let copy = |_| saved.borrow_mut().extend(std::fs::read(&checkpoint.path));
    let unbroken = train_with_checkpoint(&Cpu, examples, settings, Some(checkpoint), &copy).unwrap();
    let mut saved = saved.into_inner();
    saved.dedup();
    assert!(saved.len() > last);
    for (index, bytes) in saved.iter().enumerate().filter(|(index, _)| *index == 0 || index + last >= saved.len()) {
        folder.write("checkpoint", bytes);
        let is_early = |event| matches!(event, Progress::WarmStart(_));
        let watch = |event| assert!(index == 0 || !is_early(event), "the warm start was repeated");
        let resumed = train_with_checkpoint(&Cpu, examples, settings, Some(checkpoint), &watch).unwrap();
        assert!(resumed.model == unbroken.model, "checkpoint {index}");
        assert_eq!(
            format!("{:?}", (resumed.history, resumed.rounds)),
            format!("{:?}", (&unbroken.history, &unbroken.rounds))
        );
    }
}

fn boxed(examples: &[Example]) -> Vec<Example> {
    let bounds = |example: &Example| {
        let first = example.mask().labels().iter().position(|&label| label == 1).unwrap();
        Rect { x: first % 32, y: first / 32, width: 12, height: 12 }
    };
    examples
        .iter()
        .map(|example| Example::with_boxes("boxed", example.image().clone(), vec![bounds(example)]).unwrap())
        .collect()
}

#[test]
fn every_kind_of_training_goes_on_to_the_same_model() {
    assert_resumes(&scenes(32, 0..6), &epochs(3), 2);
    assert_resumes(&squares(0..2), &Settings { loss: Loss::Log, ..raw(2) }, 1);
    assert_resumes(&boxed(&squares(0..6)), &raw(3), 2);
    assert_resumes(
        &boxed(&squares(0..2)),
        &Settings { learner: Learner::CuttingPlane, unary: UnaryKind::Linear, ..raw(6) },
        2,
    );
    let unlabelled = squares(5..9).into_iter().map(|example| Example::unlabeled("more", example.image().clone()));
    assert_resumes(&squares(0..5).into_iter().chain(unlabelled).collect::<Vec<_>>(), &raw(1), 2);
}

#[test]
fn an_observer_cancels_a_job_and_the_next_goes_on_from_there() {
    let (folder, epochs_seen) = (Folder::new(), RefCell::new(Vec::new()));
    write_set(&folder.at("."), &squares(0..6));
    let job = TrainJob {
        images: folder.at("images"),
        labels: LabelFiles { masks: Some(folder.at("masks")), ..LabelFiles::default() },
        options: TrainOptions { settings: raw(4), ..TrainOptions::default() },
        out: folder.at("model"),
        resume: true,
        ..TrainJob::default()
    };
    let observer = &|event: Event<'_>| {
        let Event::Training(Progress::Epoch(epoch)) = event else { return ControlFlow::Continue(()) };
        epochs_seen.borrow_mut().push(epoch.epoch);
        if epochs_seen.borrow().len() == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let runner = &Runner { observer, ..Runner::default() };
    assert!(matches!(job.run(runner), Err(Error::Cancelled)) && !job.out.exists());
    assert_eq!(job.run(runner).unwrap().trained.model, Model::load(&job.out).unwrap());
    assert_eq!(*epochs_seen.borrow(), [1, 2, 3, 3, 4]);
}

#[test]
fn a_killed_run_leaves_the_old_model_and_is_resumed_to_the_same_bytes() {
    let folder = Folder::new();
    write_set(&folder.at("."), &squares(0..6));
    let train = "train --images images --masks masks --features raw --epochs 60 --backend cpu --json --overwrite";
    folder.run(&format!("{train} --out unbroken")).json();
    assert!(!folder.at("unbroken.checkpoint").exists());

    let mut command = Command::new(env!("CARGO_BIN_EXE_holseg"));
    command.current_dir(folder.write("model", "old").at(".")).args(train.split(' ')).args(["--out", "model"]);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !folder.at("model.checkpoint").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().and(child.wait()).unwrap();
    let (read, train) = (|name: &str| std::fs::read(folder.at(name)).unwrap(), format!("{train} --out model --resume"));
    let checkpoint = read("model.checkpoint");
    assert_eq!(read("model"), b"old");

    assert!(folder.run(&format!("{train} --seed 1")).stderr.contains("is from other images, labels or options"));
    assert!(folder.run(&format!("{train} --class 0")).stderr.contains("is from other images, labels or options"));
    assert!(folder.write("model.checkpoint", &checkpoint[..999]).run(&train).stderr.contains("is damaged"));
    assert!(folder.write("model.checkpoint", "the user's own").run(&train).stderr.contains("not a holseg checkpoint"));
    assert_eq!(folder.write("model.checkpoint", checkpoint).run(&train).json()["epochs"], 60);
    assert!(read("model") == read("unbroken") && !folder.at("model.checkpoint").exists());
}

#[test]
fn a_lost_device_is_an_error_that_keeps_the_checkpoint() {
    let (folder, lost, examples, settings) =
        (Folder::new(), new_gpu(), squares(0..2), Settings { unary: UnaryKind::Linear, ..raw(1) });
    let checkpoint = &Checkpoint { path: folder.at("checkpoint"), resume: true };
    let lose = |_| {
        if checkpoint.path.exists() {
            lost.inject(Fault::Lost);
        }
    };
    let error = train_with_checkpoint(&lost, &examples, &settings, Some(checkpoint), &lose).unwrap_err();
    assert!(matches!(&error, Error::Gpu(cause) if cause.starts_with("the GPU failed")), "{error}");
    let trained = train_with_checkpoint(&Cpu, &examples, &settings, Some(checkpoint), &|_| {}).unwrap();
    assert!(trained.held_out_iou.unwrap() > 0.9);
}

#[test]
fn running_out_of_memory_leads_to_smaller_tiles() {
    let (cramped, scene) = (new_gpu(), &scenes(160, 0..1)[0]);
    let expected = holseg::predict(gpu(), scene_model(), scene.image()).unwrap();
    cramped.inject(Fault::OutOfMemoryAbove(4 << 20));
    assert!(cramped.keep(&mut [features(scene_model(), scene)]).is_err());
    let found = holseg::predict(&cramped, scene_model(), scene.image()).unwrap();
    assert!((&found.scores - &expected.scores).iter().all(|error| error.abs() < 1e-3));
    assert!(holseg::data::Confusion::between(&found.mask, &expected.mask).unwrap().iou() > 0.99);

    cramped.inject(Fault::OutOfMemoryAbove(1 << 10));
    let error = holseg::predict(&cramped, scene_model(), scene.image()).unwrap_err();
    assert!(matches!(&error, Error::OutOfMemory(cause) if cause.contains("`backend=cpu`")), "{error}");
}

#[test]
fn a_second_run_on_one_model_is_refused_at_its_start() {
    let folder = Folder::new();
    write_set(&folder.at("."), &squares(0..2));
    let train = "train --images images --masks masks --out models/a --features raw --epochs 1 --overwrite --json";
    let first = holseg::io::Claim::new(&folder.at("models/a")).unwrap();
    folder.run(train).fails_with(&["is being written by another run"]);
    drop(first);
    folder.run(train).json();
    assert_eq!(std::fs::read_dir(folder.at("models")).unwrap().count(), 1);
}
