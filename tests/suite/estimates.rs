//! The IoU that training reports, and its interval.

use holseg::data::{Example, Mask};
use holseg::model::{FeatureKind, Scale};
use holseg::{Cpu, Settings};
use ndarray::Array2;

use crate::support::{Folder, drawn, epochs, in_square, pooled, train};

fn raw() -> Settings {
    Settings { features: FeatureKind::Raw, ..epochs(1) }
}

/// Bright squares, of which each image's mask has another share.
fn uneven(count: u64) -> Vec<Example> {
    let example = |seed: u64| {
        let is_labelled = |x: usize| x % 8 > seed as usize % 3;
        drawn(32, 32, seed, |x, y| if in_square(x, y, seed) { (0.7, is_labelled(x).into()) } else { (0.3, 0) })
    };
    (0..count).map(example).collect()
}

fn mirrored(example: &Example) -> Example {
    let labels = Array2::from_shape_fn((32, 32), |(y, x)| example.mask().labels()[32 * y + 31 - x]);
    Example::new(example.name(), example.image().clone(), Mask::new(labels).unwrap()).unwrap()
}

#[test]
fn the_figure_is_that_of_images_whose_labels_change_nothing_in_the_model() {
    for scale in [1.0, 0.5] {
        let (mut examples, settings) = (uneven(40), Settings { scale: Scale::new(scale).unwrap(), ..raw() });
        let first = train(&examples, &settings);
        let tested: Vec<_> = first.held_out.iter().map(|&index| examples[index].clone()).collect();
        assert!(!first.is_from_shorter_run && tested.len() == 3);
        assert_eq!(first.held_out_iou, Some(pooled(&Cpu, &first.model, &tested).iou()));
        if scale == 1.0 {
            first.held_out.iter().for_each(|&index| examples[index] = mirrored(&examples[index]));
            let second = train(&examples, &settings);
            assert!(second.model == first.model && second.held_out_iou < first.held_out_iou);
        }
    }
}

#[test]
fn the_interval_narrows_with_the_number_of_images_and_holds_the_iou_of_new_ones() {
    let widths = [1, 5, 20, 150].map(|count| {
        let all = uneven(count + 40);
        let trained = train(&all[40..], &raw());
        let ([low, high], iou) = (trained.held_out_interval.unwrap(), pooled(&Cpu, &trained.model, &all[..40]).iou());
        assert!((low..=high).contains(&iou), "{count}: {iou} against {low} to {high}");
        assert_eq!(trained.is_from_shorter_run, (5..30).contains(&count));
        high - low
    });
    assert!(widths.is_sorted_by(|a, b| a > b) && widths[1] > 0.5 && widths[3] < 0.25, "{widths:?}");
}

#[test]
fn a_copy_of_an_image_is_no_test_of_it() {
    let examples = [uneven(3), uneven(3), uneven(3)].concat();
    assert!(train(&examples, &raw()).held_out.is_empty());
}

#[test]
fn strokes_give_no_iou_however_they_are_passed() {
    let folder = Folder::new();
    for seed in 0..6 {
        let is_on = |x: u32, y: u32| in_square(x as usize, y as usize, seed);
        folder.grey(&format!("images/{seed}.png"), [32; 2], |x, y| if is_on(x, y) { 200 } else { 50 + x as u8 });
        folder.grey(
            &format!("strokes/{seed}.png"),
            [32; 2],
            |x, y| if y % 8 > 0 { 0 } else { 2 - u8::from(is_on(x, y)) },
        );
    }
    for labels in ["--trimaps strokes --background 2 --unknown 0", "--masks strokes --void 0"] {
        let command = "train --images images --class 1 --features raw --epochs 1 --out model --overwrite";
        let run = folder.run(&format!("{command} {labels} --report page.html --json"));
        assert!(run.json()["held_out_iou"].is_null() && !run.stderr.contains("IoU"), "{}", run.stderr);
        let page = std::fs::read_to_string(folder.at("page.html")).unwrap();
        assert!(page.contains("IoU unknown") && !page.contains("1.0000") && !page.contains("pooled IoU"));
    }
}
