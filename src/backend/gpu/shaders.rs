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

    MATRIX_PRODUCT = "matrix_product";
    LAYER_NORM = "layer_norm" + "columns";
    SOFTMAX = "softmax" + "columns";
    GELU = "gelu";

    UNPACK_LABELS = "unpack_labels";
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
    LINK_FLOWS = "link_flows" + "links";
    LINK_SCORES = "link_scores" + "links";
    LINK_GAP = "link_gap" + "links";

    PASCAL_HISTOGRAM = "pascal_histogram" + "labels" + "fixed" + "pascal";
    PASCAL_BOUNDS = "pascal_bounds" + "labels" + "fixed" + "pascal" + "histogram";
    PASCAL_WINDOW = "pascal_window" + "labels" + "fixed" + "pascal" + "histogram";
    PASCAL_LENGTHS = "pascal_lengths" + "labels" + "fixed" + "pascal" + "places" + "length";
    PASCAL_MARKS = "pascal_marks" + "labels" + "fixed" + "pascal" + "places" + "marks";
    PASCAL_COMPACT = "pascal_compact" + "labels" + "fixed" + "pascal" + "marks";
    PASCAL_COSTS = "pascal_costs" + "labels" + "fixed" + "pascal" + "places";
    PASCAL_ITEMS = "pascal_items" + "labels" + "fixed" + "pascal" + "histogram" + "places";
    PASCAL_PROFILE = "pascal_profile" + "labels" + "fixed" + "pascal" + "places";
    PASCAL_TERMS = "pascal_terms" + "labels" + "fixed" + "pascal" + "places";
    PASCAL_RULES = "pascal_rules" + "labels" + "fixed" + "pascal" + "places" + "terms";
    MESSAGE_DIFFERENCES = "message_differences" + "labels" + "fixed" + "pascal" + "rule";
    WINDOW_DIFFERENCES = "window_differences" + "labels" + "fixed" + "pascal" + "places" + "terms" + "rule";

    CARDINALITY_KEYS = "cardinality_keys" + "fixed" + "cardinality";
    CARDINALITY_ITEMS = "cardinality_items" + "fixed" + "cardinality";
    CARDINALITY_TERMS = "cardinality_terms" + "fixed" + "cardinality";
    CARDINALITY_DIFFERENCES = "cardinality_differences" + "fixed" + "cardinality";
}
