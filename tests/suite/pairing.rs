//! Which label each image gets.

use crate::support::Folder;

const SIZE: [u32; 2] = [16, 16];

/// Images with masks, of which the first has one column of foreground, the second two, and so on.
fn set(pairs: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    for ((image, mask), columns) in pairs.iter().zip(1..) {
        folder.photo(image, SIZE).grey(mask, SIZE, |x, _| if x < columns { 255 } else { 0 });
    }
    folder
}

#[track_caller]
fn assert_paired(pairs: &[(&str, &str)], roots: &str) {
    let folder = set(pairs);
    for (image, mask) in pairs {
        for litter in [".DS_Store", "._x.jpg", "._x.json", "Thumbs.db", "notes.txt", "__MACOSX/x.png"] {
            [image, mask]
                .iter()
                .for_each(|file| _ = folder.write(&format!("{}/{litter}", file.split_once('/').unwrap().0), "litter"));
        }
    }
    let found = folder.run(&format!("inspect --json {roots}")).json();
    let found = found["pairs"].as_array().unwrap();
    assert_eq!(found.len(), pairs.len());
    for ((image, mask), columns) in pairs.iter().zip(1..) {
        let is_at = |path: &serde_json::Value, name: &str| {
            std::path::Path::new(path.as_str().unwrap()) == std::path::Path::new(name)
        };
        let pair = found.iter().find(|pair| is_at(&pair["image"], image)).unwrap();
        assert!(is_at(&pair["label"], mask) && pair["foreground"] == 16 * columns, "{pair}");
    }
}

#[test]
fn two_folders_are_paired_by_name_and_never_by_order() {
    for pairs in [
        &[("i/x.jpg", "m/x.png"), ("i/y.jpg", "m/y_mask.png"), ("i/z.jpg", "m/Z.PNG"), ("i/w.jpg", "m/w.jpg.png")][..],
        &[("i/1.png", "m/1_x.png"), ("i/10.png", "m/10_x.png"), ("i/1_1.png", "m/1_1_x.png")],
        &[("i/21_training.tif", "m/21_manual1.bmp"), ("i/2_training.tif", "m/2_manual1.bmp")],
        &[("i/a_sat.jpg", "m/a-roads.png"), ("i/a_b_sat.jpg", "m/a_b-roads.png")],
        &[("i/case_7_0000.png", "m/case_7.png"), ("i/case_8_0000.png", "m/case_8.png")],
        &[("i/cat.png", "m/catMask.png"), ("i/dog.png", "m/dogMask.png")],
        &[("i/img_2.png", "m/mask_2.png"), ("i/img10.png", "m/mask10.png")],
        &[("i/day 1/x.jpg", "m/day 1/x.png"), ("i/day 2/x.jpg", "m/day 2/x.png"), ("i/x.jpg", "m/x.png")],
        &[("i/sc\u{e8}ne 1.jpg", "m/SCE\u{300}NE 1.png"), ("i/細胞.v2.jpg", "m/細胞.v2_mask.png")],
        &[("i/case1/scan.png", "m/case1/seg.png"), ("i/case2/scan.png", "m/case2/seg.png")],
        &[("i/left/a.jpg", "m/a.png"), ("i/right/b.jpg", "m/b.png")],
    ] {
        assert_paired(pairs, "--images i --masks m");
    }
}

#[test]
fn one_folder_is_split_into_images_and_masks() {
    for pairs in [
        &[("d/x.jpg", "d/x.png"), ("d/y.jpg", "d/y_mask.png"), ("d/z.jpg", "d/Z.PNG")][..],
        &[("d/case1/scan.png", "d/case1/seg.png"), ("d/case2/scan.png", "d/case2/seg.png")],
        &[("d/x.png", "d/x_mask.png"), ("d/face_mask.png", "d/face_mask_mask.png")],
        &[("d/x.png", "d/x.bmp"), ("d/y.png", "d/y.bmp")],
        &[("d/x.bmp", "d/x.png"), ("d/y.tif", "d/y.png")],
        &[("d/1_satellite.png", "d/1_map.png"), ("d/2_satellite.png", "d/2_map.png")],
        &[("d/a.png", "d/a_b.png")],
        &[("d/1_11.jpg", "d/1_11.png"), ("d/1-11.jpg", "d/1-11.png")],
        &[("d/case 1/image.png", "d/case 1/mask.png"), ("d/case 2/image.png", "d/case 2/mask.png")],
        &[("d/t1/images/x.jpg", "d/t1/masks/x.png"), ("d/t2/images/x.jpg", "d/t2/masks/x.png")],
    ] {
        assert_paired(pairs, "--images d --masks d");
    }
    assert_paired(&[("d/x.png", "d/truth/x.png"), ("d/y.png", "d/truth/y.png")], "--images d --masks d/truth");
}

#[test]
fn unpaired_and_ambiguous_files_are_named() {
    let problems = |folder: &Folder, roots: &str| {
        let run = folder.run(&format!("inspect --json {roots}"));
        assert_eq!(run.status, Some(1));
        serde_json::from_str::<serde_json::Value>(&run.stdout).unwrap()["problems"].to_string()
    };
    for (pairs, words) in [
        (
            &[("i/cat_1.png", "m/dog_1.png"), ("i/cat_2.png", "m/dog_2.png")][..],
            &["cat_1.png: has no mask", "dog_2.png: has no image"][..],
        ),
        (&[("i/a_1.png", "m/a_2.png"), ("i/b_1.png", "m/b_2.png")], &["a_1.png: has no mask"]),
        (&[("i/a_1.png", "m/a.png")], &["a_1.png: has no mask"]),
        (&[("i/a_left.png", "m/a_right.png")], &["a_left.png: has no mask"]),
        (&[("i/a.png", "m/a.png"), ("i/b_x.png", "m/b_y.png")], &["b_x.png: has no mask", "b_y.png: has no image"]),
        (&[("i/a.png", "m/a.png"), ("i/a.png", "m/a.bmp")], &["ambiguous", "a.bmp"]),
        (&[("i/a.png", "m/a_1st.png"), ("i/a.png", "m/a_2nd.png")], &["ambiguous", "a_1st.png", "a_2nd.png"]),
        (&[("i/a.png", "m/a_mask.png"), ("i/a.png", "m/a_gt.png")], &["ambiguous", "a_mask.png", "a_gt.png"]),
        (&[("i/one/a.png", "m/a.png"), ("i/two/a.png", "m/a.png")], &["has no mask", "has no image"]),
        (&[("i/one/a.png", "m/two/a.png")], &["has no mask", "has no image"]),
    ] {
        let found = problems(&set(pairs), "--images i --masks m");
        assert!(words.iter().all(|words| found.contains(words)), "{found}");
    }
    let folder = set(&[("d/x.jpg", "d/x.png")]);
    assert!(problems(folder.photo("d/y.jpg", SIZE), "--images d --masks d").contains("y.jpg: has no mask"));
    assert!(problems(folder.photo("e/x.png", SIZE), "--images e --masks e").contains("holds no mask"));
    assert!(problems(folder.photo("e/x.bmp", SIZE), "--images e --masks e").contains("which of"));
}

#[test]
fn eval_pairs_as_training_does() {
    let folder = set(&[("d/x.jpg", "d/x.png"), ("d/y.jpg", "d/y_mask.png")]);
    for name in ["x", "y"] {
        folder.grey(&format!("out/{name}.png"), SIZE, |x, _| u8::from(x < 1));
        ndarray_npy::write_npy(folder.at(&format!("out/{name}.npy")), &ndarray::array![[0.5f32]]).unwrap();
    }
    let result = folder.run("eval --predictions out --masks d --report page.html --images d --json").json();
    assert!(result["per_image"][0]["iou"] == 1.0 && result["per_image"][1]["iou"] == 0.5, "{result}");
}
