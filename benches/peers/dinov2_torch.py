"""Peer: a forward pass of DINOv2-small with random weights in PyTorch float32, from the host's memory and back.

usage: dinov2_torch.py SIDE
Prints one JSON line: the device, and the median seconds of a pass on SIDE×SIDE pixels.
"""

import json
import sys

import torch
from pascal_torch import median_seconds
from torch import nn

PATCH = 14
WIDTH = 384


def main() -> None:
    side, device = int(sys.argv[1]), "cuda" if torch.cuda.is_available() else "cpu"
    # Matrix products are in full float32 already.
    torch.backends.cudnn.allow_tf32 = False
    embedding = nn.Conv2d(3, WIDTH, PATCH, PATCH, device=device)
    layer = nn.TransformerEncoderLayer(WIDTH, 6, 4 * WIDTH, 0.0, "gelu", batch_first=True, norm_first=True)
    layers = nn.TransformerEncoder(layer, 12, nn.LayerNorm(WIDTH), enable_nested_tensor=False).to(device).eval()
    image, positions = torch.rand(1, 3, side, side), torch.rand(1, (side // PATCH) ** 2 + 1, WIDTH, device=device)

    def forward() -> torch.Tensor:
        patches = embedding(image.to(device)).flatten(2).transpose(1, 2)
        return layers(nn.functional.pad(patches, (0, 0, 1, 0)) + positions).cpu()

    with torch.inference_mode():
        print(json.dumps({"device": device, "pass_s": median_seconds(forward)}))


if __name__ == "__main__":
    main()
