//! What is shown: reports, tables, object counts, help and completions.

use holseg::data::Mask;
use ndarray::Array2;
use rand::RngExt;

use crate::support::{Folder, random, scene_model, scenes, squares, write_set};

/// The areas of a mask's objects, by flooding each in turn.
fn flooded(mut labels: Array2<u8>) -> Vec<usize> {
    let mut areas = Vec::new();
    for start in ndarray::indices(labels.dim()) {
        let (mut open, mut area) = (vec![start], 0);
        while let Some((y, x)) = open.pop() {
            if labels.get_mut((y, x)).is_some_and(|label| std::mem::take(label) == 1) {
                area += 1;
                open.extend((0..9).map(|step| ((y + step / 3).wrapping_sub(1), (x + step % 3).wrapping_sub(1))));
            }
        }
        areas.extend((area > 0).then_some(area));
    }
    areas
}

#[test]
fn objects_are_those_of_a_flood_fill() {
    let rng = &mut random(0);
    for _ in 0..300 {
        let (size, density) = ((rng.random_range(1..14), rng.random_range(1..14)), rng.random_range(0.1..0.7));
        let labels = Array2::from_shape_simple_fn(size, || u8::from(rng.random_bool(density)));
        let (mask, mut areas) = (Mask::new(labels.clone()).unwrap(), flooded(labels));
        assert_eq!(mask.objects(), areas);
        areas.retain(|&area| area >= 3);
        assert_eq!(mask.without_specks(3).objects(), areas);
    }
}

#[test]
fn the_table_counts_what_is_written_and_keeps_names_as_text() {
    let folder = Folder::new();
    scene_model().save(&folder.at("model")).unwrap();
    for (name, scene) in ["=1+1", "@a, é", "plain"].iter().zip(scenes(64, 50..53)) {
        holseg::data::picture::render(scene.image()).save(folder.at(&format!("images/{name}.png"))).unwrap();
    }
    let table = |flags: &str| {
        folder.run(&format!("predict --model model --out out --table t.csv --backend cpu --json{flags} images")).json();
        let rows = csv::Reader::from_path(folder.at("t.csv")).unwrap().into_deserialize();
        rows.map(Result::unwrap).collect::<Vec<(String, Option<usize>, usize, usize, usize, f64, usize)>>()
    };
    let rows = table("");
    assert_eq!(rows.iter().map(|row| &row.0).collect::<Vec<_>>(), ["'=1+1.png", "'@a, é.png", "plain.png"]);
    let written = image::open(folder.at("out/plain.png")).unwrap().into_luma8();
    let areas = flooded(Array2::from_shape_vec((64, 64), written.iter().map(|value| value / 255).collect()).unwrap());
    let (area, largest) = (rows[2].4, *areas.iter().max().unwrap());
    assert_eq!((rows[2].2, area, rows[2].6), (64, areas.iter().sum(), areas.len()));
    assert_eq!(
        (table(&format!(" --min-area {largest}"))[2].4, table(&format!(" --min-area {}", largest + 1))[2].6),
        (largest, 0)
    );
    assert!(table(" --bias -2")[2].4 < area && area < table(" --bias 2")[2].4);
    folder.run("predict --model model --out out --table model images").fails_with(&["is an input"]);
    assert_eq!(folder.run("predict --model model --out out --bias NaN images").status, Some(2));
}

#[test]
fn a_report_is_one_page_in_which_names_stay_text() {
    let folder = Folder::new();
    let name = if cfg!(windows) { "a&lt;b" } else { "<img src=x onerror=\"alert(1)\">&lt;" };
    let examples: Vec<_> = squares(0..2)
        .iter()
        .zip([name, "plain"])
        .map(|(square, name)| holseg::data::Example::new(name, square.image().clone(), square.mask().clone()).unwrap())
        .collect();
    write_set(&folder.at("."), &examples);
    let train = "train --images images --masks masks --features raw --epochs 2 --backend cpu --json --out model";
    folder.run(&format!("{train} --report model")).fails_with(&["both the report and the model"]);
    folder.run(&format!("{train} --report masks/plain.png")).fails_with(&["is an input"]);
    folder.run(&format!("{train} --report train.html")).json();
    for name in [name, "plain"] {
        folder.grey(&format!("out/{name}.png"), [32; 2], |x, y| u8::from(x + y < 24));
    }
    folder.run("eval --predictions out --masks masks --images images --report eval.html --json").json();

    let pages = ["train.html", "eval.html"].map(|page| std::fs::read_to_string(folder.at(page)).unwrap());
    for page in &pages {
        assert!(page.contains("&amp;lt;") && !page.contains(name) && !page.contains("<script"));
        assert!([" IoU", "Worst images", "Best images"].iter().all(|words| page.contains(words)));
        assert_eq!((page.matches("src=\"").count(), page.matches("src=\"data:image/png").count()), (2, 2));
    }
    assert!(pages[0].contains("90% interval") && !pages[0].contains("pooled IoU") && pages[1].contains("pooled IoU"));
    assert_eq!(pages[0].matches("<svg").count(), 2);
    let encoded = pages[1].split("base64,").nth(1).unwrap().split('"').next().unwrap();
    let picture = base64::Engine::decode(&base64::engine::general_purpose::STANDARD, encoded).unwrap();
    let picture = image::load_from_memory(&picture).unwrap().into_rgb8();
    let colours = [holseg::data::picture::SPURIOUS, holseg::data::picture::MISSED];
    assert!(colours.iter().all(|colour| picture.pixels().any(|pixel| pixel.0 == *colour)));
}

#[test]
fn every_command_has_an_example_and_is_completed() {
    let (folder, mut commands, mut count) = (Folder::new(), vec![String::new()], 0);
    while let Some(command) = commands.pop() {
        let help = folder.run(&format!("{command}--help")).stdout;
        assert!(command.is_empty() || help.contains(&format!("Example: holseg {}", command.trim_end())), "{command}");
        let listed = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .map_while(|line| line.split_whitespace().next());
        commands.extend(listed.filter(|name| *name != "help").map(|name| format!("{command}{name} ")));
        count += 1;
    }
    assert!(count > 20);
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(folder.run(&format!("completions {shell}")).stdout.contains("min-area"), "{shell}");
    }
}
