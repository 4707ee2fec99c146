//! Measures the search for a trimap's positive example against the exact constrained cut, on real images.
//!
//!     cargo run --release --example audit_trimaps -- MODEL IMAGES MASKS [COUNT]
//!
//! Each trimap leaves unknown the pixels within 5.5 of the mask's outline.

use std::path::Path;

use holseg::backend::Truth;
use holseg::data::{Examples, Pyramid, VOID};
use holseg::experiment::weaken::outlined;
use holseg::infer::field_of;
use holseg::io::{Coding, ExampleFiles};
use holseg::loss::{Lbc, UNKNOWN};
use holseg::{Backend, Cpu, Gpu, Model};

use self::constrained_cut::constrained_cut;

#[path = "../tests/suite/constrained_cut.rs"]
mod constrained_cut;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, images, masks, count @ ..] = &arguments[..] else {
        return Err("usage: audit_trimaps MODEL IMAGES MASKS [COUNT]".into());
    };
    let (model, gpu) = (Model::load(Path::new(model))?, Gpu::new()?);
    let examples = ExampleFiles::open(Path::new(images), Path::new(masks), &Coding::default())?;
    let count = count.first().map_or(Ok(usize::MAX), |count| count.parse())?.min(examples.count());

    println!(
        "{}\nThe shortfall from the exact score, as a share of what that gains over a band that is all off.",
        gpu.describe()
    );
    println!("     cpu     gpu    loss  path length / band");
    let mut worst = [0f64; 4];
    for index in 0..count {
        let example = outlined(&examples.load(index)?, 5.5)?;
        let (labels, pyramid) = (example.mask().labels(), Pyramid::new(example.image()));
        let with_band =
            |band: u8| labels.iter().map(|&label| if label == VOID { band } else { label }).collect::<Vec<_>>();
        let (lbc, mut field) =
            (Lbc::new(example.mask().width(), with_band(UNKNOWN), &[0], 1.0), field_of(&Cpu, &model, &pyramid)?);
        field.truth = Truth::new(&Cpu, &with_band(0))?;
        let score = |labels: &Vec<u8>| field.tally(&Cpu, labels).map(|tally| tally.preference(field.pairwise));
        let exact = score(&constrained_cut(&field, &lbc))?;
        let found = [lbc.zero_loss(&Cpu, &field)?, lbc.zero_loss(&gpu, &field_of(&gpu, &model, &pyramid)?)?];
        let row = [
            1.0 - score(&found[0])? / exact,
            1.0 - score(&found[1])? / exact,
            lbc.loss(&found[0]) + lbc.loss(&found[1]),
            lbc.paths.pixels().len() as f64 / example.mask().count(VOID) as f64,
        ];
        println!("{:>8.4}{:>8.4}{:>8}{:>8.2}  {}", row[0], row[1], row[2], row[3], example.name());
        worst = std::array::from_fn(|column| worst[column].max(row[column]));
    }
    println!("{:>8.4}{:>8.4}{:>8}{:>8.2}  the worst of {count}", worst[0], worst[1], worst[2], worst[3]);
    Ok(())
}
