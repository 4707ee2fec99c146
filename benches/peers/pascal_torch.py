"""Peer: the sort and scan of pascal_numpy.py in PyTorch float64, with the data resident on the device.

usage: pascal_torch.py INCOMING.npy TRUTH.npy [OUT.npy]
Prints one JSON line: the device, and the median seconds of all messages and of torch.sort on as many 32-bit keys.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
import torch

RUNS = 7


def prefix_max(values: torch.Tensor) -> torch.Tensor:
    """In rows, since torch.cummax gives a single row to a single block of threads."""
    width = max(1, int(len(values) ** 0.5))
    rows = torch.nn.functional.pad(values, (0, -len(values) % width), value=-torch.inf).view(-1, width).cummax(1).values
    carried = torch.nn.functional.pad(rows[:-1, -1].cummax(0).values, (1, 0), value=-torch.inf)
    return torch.maximum(rows, carried[:, None]).flatten()[: len(values)]


def suffix_max(values: torch.Tensor) -> torch.Tensor:
    return prefix_max(values.flip(0)).flip(0)


def flip_minus_keep(gain: torch.Tensor, best: torch.Tensor) -> torch.Tensor:
    replaced = torch.nn.functional.pad(best[1:-1] + gain[1:], (0, 1), value=-torch.inf)
    flip = torch.maximum(suffix_max(best[1:]) - gain, prefix_max(best[1:] - gain))
    return flip - torch.maximum(prefix_max(best[:-1]), suffix_max(replaced) - gain)


def messages(incoming: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """For a truth that has both labels."""
    foreground, background = truth.nonzero().flatten(), (truth == 0).nonzero().flatten()
    p = len(foreground)
    # Sorted as float32, which is quicker and gives the same order.
    a, order_a = (-incoming[foreground]).sort(descending=True)
    b, order_b = incoming[background].sort(descending=True)
    a, b = (gain.double().clamp(-1 / p, 0) for gain in (a, b))
    s0, s1 = (torch.nn.functional.pad(gain.cumsum(0), (1, 0)) for gain in (a, b))

    n = torch.arange(p + 1, dtype=torch.float64, device=incoming.device)
    union = p + torch.arange(len(b) + 1, dtype=torch.float64, device=incoming.device)
    best_n = torch.searchsorted(-a, 1 / union)
    best_k = torch.searchsorted(-b * union[1:] * union[:-1], p - n)
    out = torch.empty_like(incoming)
    out[foreground[order_a]] = -flip_minus_keep(a, (n - p) / union[best_k] + s0 + s1[best_k]).float()
    out[background[order_b]] = flip_minus_keep(b, (best_n - p) / union + s0[best_n] + s1).float()
    return out


def median_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(1 + RUNS):
        start = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    incoming, truth = (torch.from_numpy(np.load(path)).to(device) for path in sys.argv[1:3])
    keys = torch.randint(-(2**31), 2**31, incoming.shape, dtype=torch.int32, device=device)
    report = {
        "device": torch.cuda.get_device_name() if device == "cuda" else device,
        "messages_s": median_seconds(lambda: messages(incoming, truth)),
        "sort_s": median_seconds(keys.sort),
    }
    print(json.dumps(report))
    if len(sys.argv) > 3:
        np.save(sys.argv[3], messages(incoming, truth).cpu().numpy())


if __name__ == "__main__":
    main()
