//! The outcome of training, in words.

use std::path::Path;

use crate::learn::{Round, Semi, Trained};

/// The losses, the test, and the model that is now in `out`.
pub fn summary(trained: &Trained, has_unlabelled: bool, out: &Path, seconds: f64) -> Vec<String> {
    let losses: Vec<_> = trained.losses.iter().map(|(loss, images)| format!("{loss} on {images}")).collect();
    let mut first = format!("loss {} images", losses.join(", "));
    if has_unlabelled {
        first += &format!(", with {} unlabelled", trained.unlabeled);
    }
    if trained.model.classes().is_named() {
        first += &format!("; classes {}", trained.model.classes().describe());
    }
    if let Some(gap) = trained.duality_gap() {
        first += &format!("; duality gap {:.2}% after {} passes", 100.0 * gap, trained.history.len());
    }
    let position = if trained.model.bank().has_position() { "with" } else { "without" };
    let model = format!("smoothing {:.2}, {position} position features", trained.model.pairwise().strength());
    let last = format!("wrote {} in {seconds:.0} s ({model})", out.display());
    vec![first, held_out_line(trained), last]
}

/// What the test on held-out labels has shown.
fn held_out_line(trained: &Trained) -> String {
    let (Some(iou), Some([low, high])) = (trained.held_out_iou, trained.held_out_interval) else {
        return "held-out IoU unknown: there are too few full masks to test on; evaluate the model on some".into();
    };
    let tested = match trained.held_out.len() {
        0 => "unseen parts of the training images".into(),
        1 => "1 image".into(),
        count => format!("{count} images"),
    };
    let run = if trained.is_from_shorter_run { ", by a shorter run" } else { "" };
    let measure = if trained.model.classes().planes() > 1 { "mean class IoU" } else { "IoU" };
    format!(
        "held-out {measure} {iou:.4} on {tested}{run}; 90% interval for new images like these: {low:.2} to {high:.2}"
    )
}

/// What the rounds on unlabelled images have left unused, and why.
pub fn verdicts(trained: &Trained, semi: Semi) -> Vec<String> {
    let rounds = &trained.rounds;
    if rounds.is_empty() {
        return vec!["every unlabelled image is also a labelled one, so none was added".into()];
    }
    let verdict = |is_so: &dyn Fn(&Round) -> bool, what: &str| {
        let times = rounds.iter().filter(|round| is_so(round)).count();
        (times > 0).then(|| format!("in {times} of {} rounds, {what}", rounds.len()))
    };
    let empty = verdict(
        &|round| round.is_mostly_empty() && trained.model.classes().planes() == 1 && semi.foreground_fraction.is_none(),
        "most unlabelled images looked empty, so no share of foreground was assumed; \
         the option `foreground_fraction` states one",
    );
    let unlinked = verdict(
        &|round| semi.regularizer.has_graph() && round.graph_weight == 0.0,
        "the graph regularizer was turned off, since it did not suit the labelled images",
    );
    let uncounted = verdict(
        &|round| semi.regularizer.has_cardinality() && round.cardinality_weight == 0.0 && !round.is_mostly_empty(),
        "the cardinality regularizer was turned off, since it did harm on the held-out images",
    );
    let unused = "no round was shown to help, so the model is that of the labels alone";
    [empty, unlinked, uncounted, (trained.kept_round == 0).then(|| unused.into())].into_iter().flatten().collect()
}
