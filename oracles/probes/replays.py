"""Counts the replays of CUDA graphs, by Inductor's `CUDAGraphNode.run` (torch 2.9 to 2.16)."""

import collections
import functools
import sys
import threading
from typing import Any


def in_this_thread() -> int:
    """Only the difference of two readings has a meaning."""
    return _by_thread()[threading.get_ident()]


def in_all_threads() -> int:
    """The same, with the backward passes that autograd's own threads have run."""
    return _by_thread().total()


def _by_thread() -> collections.Counter[int]:
    trees = sys.modules.get("torch._inductor.cudagraph_trees")
    node = getattr(trees, "CUDAGraphNode", None)
    return _counting(node) if node else collections.Counter()


@functools.cache
def _counting(node: Any) -> collections.Counter[int]:
    stock, counts = node.run, collections.Counter[int]()

    def run(*args: Any, **kwargs: Any) -> Any:
        counts[threading.get_ident()] += 1
        return stock(*args, **kwargs)

    node.run = run
    return counts
