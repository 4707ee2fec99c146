//! The learners on problems of their own, and the experiments that use them.

use std::num::NonZeroUsize;
use std::ops::Range;

use holseg::experiment::landmarks;
use holseg::learn::{Plane, Problem, Solver};

use crate::support::{holseg, squares, write_set};

/// Each example wants one weight to reach 1, or −1.
struct Pulls(Vec<f64>);

impl Problem for Pulls {
    fn dimensions(&self) -> usize {
        self.0.len()
    }

    fn non_negative(&self) -> Range<usize> {
        2..4
    }

    fn examples(&self) -> usize {
        self.0.len()
    }

    fn most_violating(&self, example: usize, weights: &[f64]) -> holseg::Result<Plane> {
        let loss = f64::from(self.0[example] * weights[example] < 1.0);
        Ok(Plane {
            loss,
            slope: (0..weights.len()).map(|index| -loss * f64::from(index == example) * self.0[example]).collect(),
        })
    }
}

#[test]
fn both_learners_find_a_known_optimum_within_the_bounds() {
    let problem = Pulls(vec![1.0, -1.0, 1.0, -1.0]);
    for (cost, reach, least) in [(2.0, 0.5, 1.625), (40.0, 1.0, 11.5)] {
        let solver = Solver { cost, tolerance: 1e-5, ..Solver::default() };
        let planes =
            solver.cutting_plane(&problem, &|fit| assert!(fit.objective - fit.gap.unwrap() <= least + 1e-9)).unwrap();
        assert!(planes.passes < 100 && planes.gap.unwrap() <= 1e-5 * planes.objective, "{planes:?}");
        for fit in [planes, solver.subgradient(&problem, &|_| {}).unwrap()] {
            assert!((fit.objective - least).abs() < 1e-3 * least, "{fit:?}");
            assert!(
                fit.weights.iter().zip([reach, -reach, reach, 0.0]).all(|(found, best)| (found - best).abs() < 0.02),
                "{fit:?}"
            );
        }
    }
}

#[test]
fn a_faulty_problem_is_an_error() {
    let message =
        |pulls: Vec<f64>, solver: Solver| solver.cutting_plane(&Pulls(pulls), &|_| {}).unwrap_err().to_string();
    assert!(message(vec![1.0, f64::NAN, 1.0, 1.0], Solver::default()).contains("example 1"));
    assert!(message(vec![1.0], Solver::default()).contains("2..4"));
    assert!(message(vec![1.0; 4], Solver { cost: -1.0, ..Solver::default() }).contains("-1"));
    assert!(message(vec![1.0; 4], Solver { start: Some(vec![0.0]), ..Solver::default() }).contains("4 dimensions"));
}

#[test]
fn training_on_the_order_gets_the_order_right_more_often() {
    let rows = landmarks::run(0, NonZeroUsize::MIN, &|_| {}).unwrap();
    assert_eq!(rows.len(), 6);
    for [pixel, order] in rows.as_chunks().0 {
        assert!(
            order.order_error < pixel.order_error && order.order_error < order.paper[1] + 0.05,
            "{pixel:?} {order:?}"
        );
    }
}

#[test]
fn the_cutting_plane_learner_stops_by_its_gap_and_reports_it() {
    let folder = tempfile::tempdir().unwrap();
    write_set(folder.path(), &squares(0..6));
    let train = "train --images images --masks masks --out m --overwrite --json --learner cutting-plane";
    for loss in ["pascal", "hamming", "zero-one"] {
        let report = holseg(folder.path(), &format!("{train} --features raw --loss {loss}")).json();
        assert!(
            report["duality_gap"].as_f64().unwrap() <= 0.01 && report["held_out_iou"].as_f64().unwrap() > 0.95,
            "{report}"
        );
        assert_eq!(report["loss"], loss);
    }
    for wrong in ["--unary mlp", "--loss log", "--cost 0", "--fullness -1"] {
        assert_eq!(holseg(folder.path(), &format!("{train} {wrong}")).status, Some(2));
    }
}

#[test]
fn reproduce_prints_its_tables_and_writes_its_pictures() {
    let folder = tempfile::tempdir().unwrap();
    write_set(&folder.path().join("sets/a/train"), &squares(0..2));
    write_set(&folder.path().join("sets/a/test"), &squares(5..9));
    let run = |arguments: &str| {
        holseg(folder.path(), &format!("reproduce {arguments} --features raw --unary linear --epochs 1"))
    };

    let report = run("losses --data sets --json").json();
    let rows = report["rows"].as_array().unwrap();
    assert!(rows.len() == 8 && rows.iter().all(|row| row["iou"].as_f64().unwrap() > 0.9), "{report}");
    let table = run("weak --data sets/a").stdout;
    let line = table.lines().find(|line| line.contains("LBC")).unwrap();
    assert!(
        line.split_whitespace().skip(3).eq(["38.1", "5.3", "32.3", "24.2"]) && table.contains("fullness 0.6"),
        "{table}"
    );
    for name in ["losses", "trimaps", "boxes"] {
        let size = image::image_dimensions(folder.path().join(format!("holseg-reproduce/a-{name}.png"))).unwrap();
        assert_eq!(size, (3 * 280 + 8, 4 * 280 + 12));
    }
    let blank = [holseg::data::Example::negative("blank", squares(0..1)[0].image().clone())];
    ["blank/train", "blank/test"].iter().for_each(|part| write_set(&folder.path().join(part), &blank));
    run("losses --data blank").fails_with(&["masks", "foreground"]);
    run("weak --data sets/a/train").fails_with(&["train", "holds no set"]);
}
