"""Writes the calls in torch's OpInfo and ModuleInfo tables to a JSON file: `read_tables.py FILE`.

Run as a script by `catalogue.py`. Uses `op_db` and `module_db` of `torch.testing._internal`
(torch 2.9 to 2.16).
"""

import contextlib
import functools
import itertools
import json
import math
import os
import random
import re
import sys
import types
import unittest
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

_SEEN, _KEPT = 60, 10
"""How many of an operator's samples are looked at, and how many of those are kept."""
_MOST_ELEMENTS, _MOST_INTEGERS = 700, 30
_OTHER_DTYPES = "float64", "int64", "int32", "int8", "uint8", "bool"
"""Not those of half precision: nothing is known here of how an operator rounds."""
_LEFT_OUT = re.compile(
    # Undefined: unwritten memory, unchecked or repeated indices, addresses, casts out of range.
    r"empty|unsafe|resize|as_strided|^(index_)?put$|^scatter$|index_copy|unpool|^(byte|char|short)$"
    # Random.
    r"|rand|normal$|uniform|cauchy|exponential$|geometric|bernoulli|multinomial|dropout|rrelu"
    r"|[Ff]ractional|lowrank"
    # One of many right answers, or one that differs among devices.
    r"|svd$|eig$|eigh$|eigvals$|qr$|geqrf|^(linalg\.)?(lu|ldl)|lstsq|^mode$|rank$|hash|hist|_ex$"
    # Sized by the data, which the `item` family covers, or never traced.
    r"|nonzero$|argwhere|unique|masked_select|bincount|one_hot|repeat_interleave|ctc|CTC"
    r"|sparse|jiterator|Lazy|^(RNN|GRU|LSTM|Transformer|TransformerEncoder)$|tensor_split|^narrow"
    r"|[Gg]aussian"
    # Not public, or a write.
    r"|(^|\.)_|_$|backward|^torch\.|^native_|batch_norm|instance_norm|embedding|^to$|^view"
)


class _Unfit(Exception):
    """A sample that cannot be written as data."""


def main() -> None:
    # The tables import this for a base class of their tests, and a bare install lacks it.
    stand_in = sys.modules["expecttest"] = types.ModuleType("expecttest")
    vars(stand_in)["TestCase"] = unittest.TestCase
    target = sys.argv.pop()
    warnings.simplefilter("ignore")
    import torch
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.testing._internal.common_modules import module_db

    torch.set_num_threads(1)
    tables: dict[str, dict[str, list[Any]]] = {"operators": {}, "modules": {}}
    for table, read, entries in (("operators", _operator, op_db), ("modules", _module, module_db)):
        for entry in entries:
            name = entry.name.replace("nn.functional.", "F.")
            if not _LEFT_OUT.search(entry.name.removeprefix("nn.functional.").removeprefix("nn.")):
                torch.manual_seed(0)
                if calls := _some(read(entry)):
                    tables[table].setdefault(name, []).extend(calls)
    with open(target, "w") as file:
        json.dump(tables, file, sort_keys=True)
    os._exit(0)


def _some(calls: Iterator[dict[str, Any]]) -> list[dict[str, Any]]:
    found = {}
    with contextlib.suppress(Exception):  # a table may ask for a package that is missing
        for call in calls:
            found[json.dumps(call)] = call
    return random.Random(0).sample(list(found.values()), min(len(found), _KEPT))


def _operator(entry: Any) -> Iterator[dict[str, Any]]:
    import torch

    both = entry.supported_dtypes("cpu") & entry.supported_dtypes("cuda")
    dtype = next(dtype for dtype in (torch.float32, torch.int64) if dtype in both)
    others = [name for name in _OTHER_DTYPES if getattr(torch, name) in both]
    function = None
    with contextlib.suppress(AttributeError):
        function = functools.reduce(getattr, entry.name.split("."), torch)
    # Not `sample_inputs`, which searches the stack for a running test at each sample.
    samples = entry.sample_inputs_func(entry, "cpu", dtype, False)
    for sample in itertools.islice(samples, _SEEN):
        with contextlib.suppress(Exception):
            tensors: list[dict[str, Any]] = []
            if callable(function):
                result = function(sample.input, *sample.args, **sample.kwargs)
                called = f"torch.{entry.name}".replace("torch.nn.functional.", "F.")
                listed = _arguments([sample.input, *sample.args], sample.kwargs, tensors)
            else:
                result = getattr(sample.input, entry.name)(*sample.args, **sample.kwargs)
                called = f"{_source(sample.input, tensors)}.{entry.name}"
                listed = _arguments(sample.args, sample.kwargs, tensors)
            if tensors or "<device>" in listed:
                source = _as_real(f"{called}({listed})", result)
                yield {"source": source, "samples": tensors, "dtypes": others}


def _module(entry: Any) -> Iterator[dict[str, Any]]:
    import torch

    samples = entry.module_inputs_func(entry, "cpu", torch.float32, False, False)
    for sample in itertools.islice(samples, _SEEN):
        with contextlib.suppress(_Unfit):
            made, forward = sample.constructor_input, sample.forward_input
            held: list[dict[str, Any]] = []
            tensors: list[dict[str, Any]] = []
            named = {k: v for k, v in made.kwargs.items() if k not in ("device", "dtype")}
            constructor = f"nn.{entry.module_cls.__name__}({_arguments(made.args, named, held)})"
            source = f"({_arguments(forward.args, forward.kwargs, tensors)})"
            layer = entry.module_cls(*made.args, **made.kwargs)
            drops = any(getattr(part, "p", 0) for part in layer.modules() if "Drop" in repr(part))
            if not (held or drops or getattr(layer, "inplace", False)):
                yield {"source": source, "samples": tensors, "constructor": constructor}


def _as_real(source: str, result: Any) -> str:
    import torch

    if isinstance(result, torch.Tensor) and result.is_complex():
        return f"torch.view_as_real({source}.resolve_conj())"
    parts = result if isinstance(result, (tuple, list)) else [result]
    if not all(isinstance(part, torch.Tensor) and part.numel() <= 4096 for part in parts):
        raise _Unfit
    return source


def _arguments(args: Iterable[Any], kwargs: dict[str, Any], tensors: list[dict[str, Any]]) -> str:
    if kwargs.get("inplace") or kwargs.get("requires_grad") or "out" in kwargs:
        raise _Unfit
    listed = [_source(arg, tensors) for arg in args]
    for name, value in kwargs.items():
        listed.append(f"{name}={'<device>' if name == 'device' else _source(value, tensors)}")
    return ", ".join(listed)


def _source(value: Any, tensors: list[dict[str, Any]]) -> str:
    import torch

    if isinstance(value, torch.Tensor):
        tensors.append(_sample(value))
        return f"<{len(tensors) - 1}>"
    if isinstance(value, (tuple, list)):
        listed = ", ".join(_source(part, tensors) for part in value)
        return f"[{listed}]" if isinstance(value, list) else f"({listed}{',' * (len(value) == 1)})"
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", "math.inf").replace("nan", "math.nan")
    if isinstance(value, float):
        return repr(float(f"{value:.4g}"))
    if value is None or type(value) in (bool, int, str, torch.dtype, torch.memory_format):
        return repr(value)
    raise _Unfit


def _sample(tensor: Any) -> dict[str, Any]:
    dtype = str(tensor.dtype).removeprefix("torch.")
    sample: dict[str, Any] = {"shape": list(tensor.shape), "dtype": dtype}
    if dtype in ("int64", "int32", "bool") and tensor.numel() <= _MOST_INTEGERS:
        return sample | {"values": tensor.flatten().tolist()}
    if dtype != "float32" or tensor.numel() > _MOST_ELEMENTS or tensor.is_sparse:
        raise _Unfit
    low, high = (tensor.min().item(), tensor.max().item()) if tensor.numel() else (-2, 2)
    if low >= 0:
        domain = "probability" if high <= 1 else "above-one" if low >= 1 else "positive"
    else:
        domain = "unit" if low >= -1 and high <= 1 else "any"
    return sample | {"domain": domain}


if __name__ == "__main__":
    del sys.path[0]  # this folder, whose modules would hide others of the same names
    main()
