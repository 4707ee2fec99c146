//! The segmentation kernels, and the files of `shaders/include` that each begins with.

crate::gpu::shaders! {
    INTERLEAVE = "interleave" + "arena";
    OPPONENT = "opponent" + "arena";
    SMOOTH = "smooth" + "arena";
    REDUCE = "reduce" + "arena";
    RESPONSES = "responses" + "arena";
    LINES = "lines" + "arena";
    RAYS = "rays" + "arena";
    LAYOUT = "layout" + "arena";

    WINDOW_PICKS = "window_picks";
    ERROR_FLAGS = "error_flags" + "labels";
    ERROR_PICKS = "error_picks";
    GATHER = "gather";
    DENSE_LAYER = "dense_layer" + "layer";
    STORE_SCORES = "store_scores";
    LOGISTIC_DELTA = "logistic_delta";
    HINGE_DELTA = "hinge_delta";
    WEIGHT_GRADIENT = "weight_gradient" + "layer";
    SUM_ROWS = "sum_rows";

    CONTRAST = "contrast" + "labels" + "edges";
    EDGE_WEIGHTS = "edge_weights" + "edges";
    TILT = "tilt" + "labels";
    ADD = "add";
    MEAN_FIELD = "mean_field" + "grid";
    TALLY = "tally" + "labels" + "edges" + "grid";
    CUT_STEPS = "cut_steps" + "grid";
    CUT_FLOWS = "cut_flows" + "grid";
    CUT_LABELS = "cut_labels" + "grid" + "flow";
    CUT_GAP = "cut_gap" + "grid" + "flow";

    PASCAL_KEYS = "pascal_keys" + "labels" + "fixed" + "pascal";
    PASCAL_COSTS = "pascal_costs" + "fixed" + "pascal";
    PASCAL_PROFILE = "pascal_profile" + "fixed" + "pascal";
    PASCAL_TERMS = "pascal_terms" + "fixed" + "pascal";
    MESSAGE_DIFFERENCES = "message_differences" + "fixed" + "pascal";
    PASCAL_LABELS = "pascal_labels" + "fixed" + "pascal";
}
