#!/usr/bin/env bash
# Trains on SET/train and prints the pooled IoU on SET/test, once for each seed.
#
#   [SEEDS="0 1 2"] [CLASS=C] [TRIMAPS=DIR] [HOLSEG=binary] benches/accuracy.sh SET [options of `holseg train`]
set -euo pipefail

set_folder=${1:?usage: benches/accuracy.sh SET [options of holseg train]}
shift
holseg=${HOLSEG:-holseg}
labels=(--masks "$set_folder/train/masks")
[[ -z ${TRIMAPS:-} ]] || labels=(--trimaps "$TRIMAPS")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The first value of a numeric field in JSON on standard input.
field() { grep -o "\"$1\":[^,}]*" | sed -n '1s/.*://p'; }

echo "seed  test IoU  held-out IoU  train s"
for seed in ${SEEDS:-0 1 2}; do
    trained=$("$holseg" train --images "$set_folder/train/images" "${labels[@]}" \
        ${CLASS:+--class "$CLASS"} --out "$scratch/model" --overwrite --seed "$seed" --json "$@")
    "$holseg" predict --model "$scratch/model" --out "$scratch/masks" "$set_folder/test/images" >&2
    scored=$("$holseg" eval --predictions "$scratch/masks" --masks "$set_folder/test/masks" ${CLASS:+--class "$CLASS"} --json)
    printf '%4s  %8.6s  %12.6s  %7.5s\n' "$seed" "$(field iou <<<"$scored")" \
        "$(field held_out_iou <<<"$trained")" "$(field seconds <<<"$trained")"
done
