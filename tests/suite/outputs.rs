//! Without `--overwrite`, only what holseg has written and nobody has changed is replaced.

use std::fs;

use holseg::io::npy;
use ndarray::array;

use crate::support::{Folder, scene_model, squares, write_set};

#[test]
fn every_output_replaces_its_own_earlier_self_and_nothing_else() {
    let folder = Folder::new();
    write_set(&folder.at("."), &squares(0..1));
    scene_model().save(&folder.at("model")).unwrap();
    npy::write(&folder.at("d.npy"), array![1f32, -2.0].view()).unwrap();
    let predict = "predict --model model --out out --overlays shown --scores scores --table areas.csv images";
    for (command, output) in [
        (predict, "out/drawn0.png"),
        (predict, "shown/drawn0.png"),
        (predict, "scores/drawn0.npy"),
        (predict, "areas.csv"),
        ("inspect --images images --masks masks --sheet sheet.png", "sheet.png"),
        ("eval --predictions out --masks masks --report eval.html", "eval.html"),
        ("messages convexity --incoming d.npy --out m.npy", "m.npy"),
    ] {
        let (command, path) = (format!("{command} --backend cpu --json"), folder.at(output));
        folder.run(&command).json();
        folder.run(&command).json();
        // One changed byte, as an editor that keeps all else would leave it, and a file of somebody else's.
        let mut changed = fs::read(&path).unwrap();
        let at = changed.len() - if output.ends_with("html") { 40 } else { 2 };
        changed[at] ^= 1;
        for work in [changed, fs::read(folder.at("masks/drawn0.png")).unwrap()] {
            folder
                .write(output, &work)
                .run(&command)
                .fails_with(&[path.file_name().unwrap().to_str().unwrap(), "--overwrite"]);
            assert_eq!(fs::read(&path).unwrap(), work);
        }
        folder.run(&format!("{command} --overwrite")).json();
    }
    assert_eq!(npy::read_floats(&folder.at("scores/drawn0.npy")).unwrap().shape(), [32, 32]);
    assert_eq!(["out", "shown", "scores"].map(|name| folder.at(name).read_dir().unwrap().count()), [1; 3]);
}

#[test]
fn long_commands_refuse_before_their_work() {
    let folder = Folder::new();
    ["set/train", "set/test"].iter().for_each(|part| write_set(&folder.at(part), &squares(0..1)));
    for (command, output) in [
        ("train --images set/train/images --masks set/train/masks --out new --report notes.html", "notes.html"),
        ("demo --out shown", "shown/test/masks/scene30.png"),
        ("reproduce losses --data set --out shown", "shown/set-losses.png"),
        ("reproduce semi --data set --out shown", "shown/set-semi.svg"),
        ("bench messages --pixels 9 --save-inputs shown", "shown/dense-9-incoming.npy"),
    ] {
        let run = folder.write(output, "mine").run(&format!("{command} --backend cpu"));
        assert!(run.status == Some(1) && run.stderr.contains("--overwrite"), "{command}: {}", run.stderr);
        assert_eq!(fs::read(folder.at(output)).unwrap(), b"mine");
    }
    assert!(!folder.at("new").exists() && !folder.at("shown/train/images/scene00.png").exists());
}

#[test]
fn a_table_whose_name_is_forgotten_costs_no_photograph_and_scores_are_no_images() {
    let folder = Folder::new();
    scene_model().save(&folder.at("model")).unwrap();
    folder.photo("set/a.png", [8, 8]).photo("set/b.png", [8, 8]);
    folder.run("predict --model model --out out --table set/a.png set/b.png").fails_with(&["a.png", "--overwrite"]);
    for _ in 0..2 {
        assert_eq!(folder.run("predict --model model --out out --scores set/scores set --json").json()["images"], 2);
    }
    folder.write("holseg-inspect.png", "mine").grey("mask.png", [8, 8], |x, _| u8::from(x > 3));
    assert_eq!(folder.run("inspect --images set/a.png --masks mask.png").status, Some(0));
    assert_eq!(fs::read(folder.at("holseg-inspect.png")).unwrap(), b"mine");
}
