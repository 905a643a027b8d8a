"""Eager runs that choose otherwise where torch leaves the result open, or leaves it to chance."""

from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

import torch
from torch.utils._pytree import tree_map_only

from oracles.judge.regions import (
    RegionMode,
    draws_numbers,
    is_plain,
    name_of,
    named_arguments,
    overlap_in_part,
    overlaps_itself,
    written_arguments,
)

# `max`, `min`, `argmax` and `argmin` are not here: they promise the first of equal elements.
_ANY_OF_EQUALS = {"sort", "topk", "kthvalue", "median", "nanmedian", "mode"}
_SEARCHED = {"searchsorted": "sorted_sequence", "bucketize": "boundaries"}
_SCATTERS = {"scatter", "index_copy", "index_put", "_index_put_impl", "_unsafe_index_put", "put"}
_WRITES_TO_A_COPY = {"slice_scatter", "select_scatter", "diagonal_scatter"}
"""In eager mode the copy keeps its source's strides, even where those overlap."""


class OtherChoices(RegionMode):
    """Gives other indices among equal elements, and other integers for floats out of range.

    An operator that writes over a part of its own source here reads all of that source first. Of
    several values for one place another stays, and a search in unsorted data ends elsewhere.
    """

    RUNS = 4

    def __init__(self, run: int) -> None:
        super().__init__()
        self.chose = False
        """Whether the case had any such choice."""
        self.is_random = False
        """Whether it drew random numbers in what it compiles."""
        self.drops_attention = False
        """Whether a fused attention kernel drew some of them."""
        self._run = run

    def run(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        args, kwargs = self._with_sources_copied(op, args, kwargs)
        if name_of(op) in _WRITES_TO_A_COPY and is_plain(args[0]) and overlaps_itself(args[0]):
            self.chose, args = True, (args[0].contiguous(), *args[1:])
        result, name = op(*args, **kwargs), name_of(op)
        if draws_numbers(op, args, kwargs):
            self.is_random = True
            self.drops_attention |= "attention" in name
        given = named_arguments(op, args, kwargs) if op.namespace == "aten" else {}
        if written := written_places(name, given):
            self._keep_another(result, *written)
        elif is_unsorted(name, given):
            self.chose = True
            length = given[_SEARCHED[name]].shape[-1]
            result.fill_((0, length, 1, length - 1)[self._run])
        elif name in ("_to_copy", "copy"):
            self._recast(args[name == "copy"], result)
        elif name in _ANY_OF_EQUALS and isinstance(result, tuple) and is_plain(result[1]):
            if args[0].ndim and not given.get("stable"):
                self._break_ties(args[0], given["dim"], result[1])
            if args[0].ndim and not given.get("sorted", True):
                self.chose = True
                for part in result:
                    part.copy_(part.roll(self._run + 1, given["dim"]))
        return result

    def _with_sources_copied(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        elementwise = op.namespace == "aten" and torch.Tag.inplace_view not in op.tags
        written = written_arguments(op) if elementwise else []
        target = named_arguments(op, args, kwargs)[written[0]] if len(written) == 1 else None

        def read_first(source: torch.Tensor) -> torch.Tensor:
            if not (is_plain(source) and overlap_in_part(source, target)):
                return source
            self.chose = True
            return source.clone()

        if not is_plain(target):
            return args, kwargs
        return tree_map_only(torch.Tensor, read_first, (args, kwargs))

    def _keep_another(self, result: Any, places: torch.Tensor, values: torch.Tensor) -> None:
        """Of the values for one place, keep the least, the greatest, the first or the last."""
        order = torch.arange(len(places), device=places.device)
        if self._run < 2:
            order = values.real.double().argsort(stable=True)
        order = order[places[order].argsort(stable=True)]
        places, counts = places[order].unique_consecutive(return_counts=True)
        if (repeated := counts > 1).any():
            self.chose = True
            kept = counts.cumsum(0) - (1 if self._run % 2 else counts)
            result.put_(places[repeated], values[order[kept[repeated]]].to(result.dtype))

    def _recast(self, source: Any, result: torch.Tensor) -> None:
        to_integer = not (result.is_floating_point() or result.is_complex())
        if not (is_plain(source) and is_plain(result) and source.is_floating_point()):
            return
        if to_integer and result.dtype is not torch.bool:
            limits, whole = torch.iinfo(result.dtype), source.double().trunc()
            outside = ~((whole >= float(limits.min)) & (whole < limits.max + 1.0))
            if outside.any():
                self.chose = True
                other = (0, limits.max, limits.min, 1)[self._run]
                result.masked_fill_(outside.to(result.device), other)

    def _break_ties(self, values: torch.Tensor, dim: int, indices: torch.Tensor) -> None:
        """Replace each index by that of another element with the same value, if there is one."""
        ordered, order = values.movedim(dim, -1).sort(stable=True)
        before, after = ordered[..., :-1], ordered[..., 1:]
        changes = (before != after) & ~(before.isnan() & after.isnan())
        groups = torch.nn.functional.pad(changes.long(), (1, 0)).cumsum(-1).contiguous()
        starts = torch.searchsorted(groups, groups)
        sizes = torch.searchsorted(groups, groups, right=True) - starts
        ranks = torch.arange(groups.shape[-1], device=groups.device) - starts
        turned = starts + (ranks + (1, -1, 2, 3)[self._run]) % sizes
        others = order.scatter(-1, order, order.gather(-1, turned))
        kept = indices if indices.ndim == values.ndim else indices.unsqueeze(dim)
        chosen = others.movedim(-1, dim).gather(dim, kept)
        self.chose |= bool((chosen != kept).any())
        kept.copy_(chosen)


def written_places(name: str, given: dict[str, Any]) -> tuple[torch.Tensor, torch.Tensor] | None:
    """For a write by indices that does not accumulate: each flat place, and the value it gets."""
    target = given.get("self")
    if name not in _SCATTERS or given.get("accumulate") or given.get("reduce") or "value" in given:
        return None
    if not (is_plain(target) and target is not None and target.ndim):
        return None
    places = torch.arange(target.numel(), device=target.device).view(target.shape)
    if "index_put" in name:
        places, values = torch.ops.aten.index(places, given["indices"]), given["values"]
        values = values.reshape(values.shape[max(values.ndim - places.ndim, 0) :])
        values = values.to(target.device).expand(places.shape)
    elif name == "scatter":
        places = places.gather(given["dim"], given["index"])
        values = given["src"][tuple(map(slice, given["index"].shape))]
    elif name == "index_copy":
        places, values = places.index_select(given["dim"], given["index"]), given["source"]
    else:
        places, values = places.take(given["index"]), given["source"]
    return places.flatten(), values.flatten()


def is_unsorted(name: str, given: dict[str, Any]) -> bool:
    """Whether it is a search in a sequence that is not in order."""
    sequence = given.get(_SEARCHED.get(name, ""))
    if sequence is None or not is_plain(sequence):
        return False
    if given.get("sorter") is not None:
        sequence = sequence.gather(-1, given["sorter"])
    return bool((sequence[..., 1:] < sequence[..., :-1]).any())


def no_dropout_in_attention() -> AbstractContextManager[Any]:
    """Each fused attention kernel draws another mask from one seed, and torch may pick any."""
    stock = torch.nn.functional.scaled_dot_product_attention

    def attention(*args: Any, **options: Any) -> Any:
        if len(args) > 4:
            return stock(*args[:4], 0.0, *args[5:], **options)
        return stock(*args, **{**options, "dropout_p": 0.0})

    return mock.patch.object(torch.nn.functional, "scaled_dot_product_attention", attention)
