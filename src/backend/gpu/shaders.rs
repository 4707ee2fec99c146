//! The segmentation kernels, how each is entered, and the files that it begins with.

crate::gpu::shaders! {
    ADD = Threads "primitives/add";
    ADD_ROWS = Threads "primitives/add_rows";
    RESCALE = Threads "primitives/rescale";
    THRESHOLD = Threads "primitives/threshold" + "include/labels";
    TRANSPOSE = Threads "primitives/transpose";

    READ_VIEW = Jobs "filters/read_view" + "include/labels";
    INTERLEAVE = Jobs "filters/interleave" + "filters/include/step";
    OPPONENT = Jobs "filters/opponent" + "filters/include/step";
    SMOOTH = Jobs "filters/smooth" + "filters/include/step";
    REDUCE = Jobs "filters/reduce" + "filters/include/step";
    RESPONSES = Jobs "filters/responses" + "filters/include/step";
    LINES = Jobs "filters/lines" + "filters/include/step";
    RAYS = Jobs "filters/rays" + "filters/include/step";
    LAYOUT = Jobs "filters/layout" + "filters/include/step";

    GATHER = Jobs "nn/gather" + "nn/include/maps";
    FORWARD = Groups "nn/forward" + "include/labels" + "nn/include/perceptron" + "nn/include/rows";
    BACKWARD = Groups "nn/backward" + "include/labels" + "nn/include/perceptron" + "nn/include/rows";
    PROJECT = Jobs "nn/project"
        + "include/labels" + "nn/include/perceptron" + "nn/include/maps" + "nn/include/first_layer";
    SCORE_PIXELS = Jobs "nn/score_pixels"
        + "include/labels" + "nn/include/perceptron" + "nn/include/maps" + "nn/include/first_layer";
    MARK_SLOPES = Groups "nn/mark_slopes"
        + "include/fixed" + "include/cooperation" + "include/marks" + "nn/include/sloping";
    PICK_SLOPES = Groups "nn/pick_slopes"
        + "include/fixed" + "include/cooperation" + "include/marks" + "nn/include/sloping";
    LOG_LOSS_SLOPES = Threads "nn/log_loss_slopes" + "include/labels";
    SOFTMAX_SLOPES = Threads "nn/softmax_slopes" + "include/labels";
    ADAM = Threads "nn/adam";
    AFFINE = Groups "nn/affine" + "nn/include/matrix";
    LAYER_NORM = Groups "nn/layer_norm" + "include/sums";
    ATTENTION = Groups "nn/attention";

    CONTRAST = Jobs "crf/contrast" + "include/labels" + "crf/include/edges";
    EDGE_WEIGHTS = Threads "crf/edge_weights" + "crf/include/edges";
    LABEL_BIAS = Threads "crf/label_bias" + "include/labels";
    ERROR_SLOPES = Threads "crf/error_slopes" + "include/labels";
    CLASS_MARGINS = Threads "crf/class_margins" + "crf/include/rivals";
    MARGIN_SLOPES = Threads "crf/margin_slopes" + "crf/include/rivals";
    MEAN_FIELD = Threads "crf/mean_field" + "crf/include/edges" + "crf/include/grid";
    TALLY = Groups "crf/tally" + "include/labels" + "include/sums" + "crf/include/edges" + "crf/include/grid";
    CUT_ROUND = Groups "crf/cut_round" + "include/labels" + "include/ledger" + "crf/include/tiles";
    CUT_LABELS = Threads "crf/cut_labels" + "include/labels" + "crf/include/tiles";
    LINKED_LABELS = Threads "crf/linked_labels" + "crf/include/grid" + "crf/include/linked";
    LINKED_FLOWS = Threads "crf/linked_flows" + "crf/include/grid" + "crf/include/linked";
    LINKED_GAP = Groups "crf/linked_gap" + "include/sums" + "crf/include/grid" + "crf/include/linked";

    PASCAL_HISTOGRAM = Groups "pascal/histogram"
        + "include/labels" + "include/fixed" + "pascal/include/cost" + "pascal/include/pascal";
    PASCAL_BOUNDS = Threads "pascal/bounds"
        + "include/labels" + "include/fixed" + "pascal/include/cost" + "pascal/include/pascal"
        + "pascal/include/histogram";
    PASCAL_WINDOW = Groups "pascal/window"
        + "include/labels" + "include/fixed" + "pascal/include/cost" + "pascal/include/pascal"
        + "pascal/include/histogram" + "include/cooperation" + "include/ledger";
    PASCAL_MARKS = Groups "pascal/marks"
        + "include/labels" + "include/fixed" + "pascal/include/cost" + "pascal/include/pascal"
        + "pascal/include/places" + "include/cooperation" + "include/marks" + "include/ledger";
    PASCAL_COMPACT = Groups "pascal/compact"
        + "include/labels" + "include/fixed" + "pascal/include/cost" + "pascal/include/pascal"
        + "include/cooperation" + "include/marks";
    PASCAL_COSTS = Groups "pascal/costs"
        + "include/fixed" + "pascal/include/cost" + "include/cooperation" + "include/parts" + "include/scanning";
    PASCAL_ITEMS = Threads "pascal/items"
        + "include/labels" + "include/fixed" + "pascal/include/cost" + "pascal/include/pascal"
        + "pascal/include/histogram" + "pascal/include/places";
    PASCAL_PROFILE = Threads "pascal/profile"
        + "include/labels" + "include/fixed" + "pascal/include/cost" + "pascal/include/pascal"
        + "pascal/include/places";
    PASCAL_TERMS = Groups "pascal/terms"
        + "include/fixed" + "include/cooperation" + "include/parts" + "include/scanning";
    PASCAL_RULES = Threads "pascal/rules"
        + "include/labels" + "include/fixed" + "pascal/include/cost" + "pascal/include/pascal"
        + "pascal/include/places" + "pascal/include/terms";
    PASCAL_ANSWERS = Threads "pascal/answers"
        + "include/labels" + "include/fixed" + "pascal/include/cost" + "pascal/include/pascal"
        + "pascal/include/rule";
    PASCAL_WINDOW_ANSWERS = Threads "pascal/window_answers"
        + "include/labels" + "include/fixed" + "pascal/include/cost" + "pascal/include/pascal"
        + "pascal/include/places" + "pascal/include/terms" + "pascal/include/rule";

    CARDINALITY_KEYS = Threads "cardinality/keys" + "include/fixed" + "cardinality/include/cardinality";
    CARDINALITY_ITEMS = Threads "cardinality/items" + "include/fixed" + "cardinality/include/cardinality";
    CARDINALITY_TERMS = Threads "cardinality/terms" + "include/fixed" + "cardinality/include/cardinality";
    CARDINALITY_DIFFERENCES = Threads "cardinality/differences" + "include/fixed" + "cardinality/include/cardinality";
}
