#!/usr/bin/env bash
# Trains on the boxes in SET/boxed and prints the pooled IoU on all masked images of SET, once for each seed.
#
#   [SEEDS="0 1 2"] [HOLSEG=binary] benches/boxes.sh SET NAME VALUE [options of `holseg train`]
#
# NAME is the class in the boxes, and VALUE the same in the masks.
set -euo pipefail

set_folder=$1 name=$2 value=${3:?usage: benches/boxes.sh SET NAME VALUE [options of holseg train]}
shift 3
holseg=${HOLSEG:-holseg}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/truth"
cp "$set_folder"/{train,test}/masks/* "$scratch/truth"

for seed in ${SEEDS:-0 1 2}; do
    "$holseg" train --images "$set_folder/boxed/images" --boxes "$set_folder/boxed/boxes" --class "$name" \
        --out "$scratch/model" --overwrite --seed "$seed" "$@" >&2
    "$holseg" predict --model "$scratch/model" --out "$scratch/masks" "$set_folder"/{train,test}/images >&2
    echo "seed $seed: $("$holseg" eval --predictions "$scratch/masks" --masks "$scratch/truth" --class "$value" | grep pooled)"
done
