"""Baseline and oracle: all PASCAL-factor messages by sort and scan, in NumPy float64.

usage: pascal_numpy.py INCOMING.npy TRUTH.npy [OUT.npy]      prints the seconds that the computation took
Covers a truth of 0 and 1 with at least one foreground pixel.
"""

import sys
import time

import numpy as np

prefix_max = np.maximum.accumulate


def suffix_max(values: np.ndarray) -> np.ndarray:
    return prefix_max(values[::-1])[::-1]


def flip_minus_keep(gain: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Messages of one side by rank; best[c] is the optimum with exactly c flips on that side."""
    if gain.size == 0:
        return gain
    flip = np.maximum(suffix_max(best[1:]) - gain, prefix_max(best[1:] - gain))
    keep = np.maximum(prefix_max(best[:-1]), np.append(suffix_max(best[1:-1] + gain[1:]), -np.inf) - gain)
    return flip - keep


def messages(incoming: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """m(1) - m(0) from the factor to each pixel, given m(1) - m(0) from each pixel."""
    foreground, background = np.flatnonzero(truth), np.flatnonzero(truth == 0)
    p = foreground.size
    a = np.clip(-incoming[foreground].astype(np.float64), -1 / p, 0)
    b = np.clip(incoming[background].astype(np.float64), -1 / p, 0)
    order_a, order_b = np.argsort(-a), np.argsort(-b)
    a, b = a[order_a], b[order_b]
    s0, s1 = np.append(0, np.cumsum(a)), np.append(0, np.cumsum(b))

    n, union = np.arange(p + 1), p + np.arange(b.size + 1.0)
    best_n = np.searchsorted(-a, 1 / union)
    best_k = np.searchsorted(-b * union[1:] * union[:-1], p - n)
    out = np.empty(incoming.size)
    out[foreground[order_a]] = -flip_minus_keep(a, (n - p) / union[best_k] + s0 + s1[best_k])
    out[background[order_b]] = flip_minus_keep(b, (best_n - p) / union + s0[best_n] + s1)
    return out


if __name__ == "__main__":
    incoming, truth = np.load(sys.argv[1]), np.load(sys.argv[2])
    start = time.perf_counter()
    result = messages(incoming.ravel(), truth.ravel())
    print(f"{time.perf_counter() - start:.6f}")
    if len(sys.argv) > 3:
        np.save(sys.argv[3], result.reshape(incoming.shape))
