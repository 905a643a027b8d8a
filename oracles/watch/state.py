"""What a graph's result depends on: its inputs, torch's modes and the random generators.

Uses `Tensor.set_` on storages, and torch's flags for autocast and attention (torch 2.9 to 2.16).
"""

import collections
import contextlib
import functools
import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from oracles.judge.regions import is_plain
from oracles.worker.resources import free_host_memory
from oracles.worker.settings import ATTENTION_KERNELS

_LARGE = 64 << 20
_ALIGNMENT = 256
NARROW = torch.float16, torch.bfloat16, torch.float32
"""The types that a run of higher precision replaces."""


class Unjudged(Exception):
    """A call cannot be checked. The message says why."""


@dataclass
class _Region:
    """The bytes of one storage that some inputs lie in."""

    data: torch.Tensor
    start: int
    device: torch.device
    dtypes: set[torch.dtype]
    checksum: torch.Tensor | None = None
    """Set if the bytes are the job's own, and no copy."""

    def fresh(self, wide: torch.dtype | None) -> torch.Tensor:
        dtype = next(iter(self.dtypes))
        if wide and self.dtypes.intersection(NARROW) - {wide}:
            if len(self.dtypes) > 1:
                raise Unjudged("inputs of several types share memory")
            return self.data.view(dtype).to(self.device, wide)
        return self.data.to(self.device, copy=self.checksum is None)


class Inputs:
    """A call's inputs as they were when it began. Weights that it cannot write are not copied."""

    def __init__(self, given: Sequence[Any], written: Collection[int], trains: bool) -> None:
        self._given: list[Any] = []
        self._regions: list[_Region] = []
        self._places: dict[int, tuple[_Region, int]] = {}
        self._histories = {n for n, t in enumerate(given) if torch.is_tensor(t) and t.grad_fn}
        self.trained = [n for n, t in enumerate(given) if torch.is_tensor(t) and t.requires_grad]
        self.writes_aliases = False
        """Whether it writes memory that several inputs share, of which one has a gradient."""
        groups = collections.defaultdict(list)
        for number, value in enumerate(given):
            if _is_ordinary(value):
                groups[value.untyped_storage()._cdata].append(number)
                value = torch.empty_strided(
                    value.shape, value.stride(), dtype=value.dtype, device="meta"
                )
            elif torch.is_tensor(value):
                value = value.detach().clone()
            elif not (isinstance(value, int | float | str | torch.SymInt) or value is None):
                raise Unjudged(f"it takes a {type(value).__name__}, which cannot be copied")
            self._given.append(value)
        for numbers in groups.values():
            tensors, writes = [given[n] for n in numbers], any(n in written for n in numbers)
            self.writes_aliases |= (
                writes and len(numbers) > 1 and any(t.requires_grad for t in tensors)
            )
            self._regions.append(region := _region(tensors, writes, trains))
            for number, tensor in zip(numbers, tensors, strict=True):
                offset = tensor.storage_offset() - region.start // tensor.itemsize
                self._places[number] = region, offset

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(len(region.data) for region in self._regions)

    def is_shared(self, number: int) -> bool:
        """Whether runs read the job's own tensor."""
        return number in self._places and self._places[number][0].checksum is not None

    def changed(self) -> list[int]:
        """The inputs that were not copied, and have since been written or freed."""
        shared = [region for region in self._regions if region.checksum is not None]
        freed = [r for r in shared if r.data.untyped_storage().nbytes() < r.start + len(r.data)]
        unequal = [] if freed else [r.checksum != checksum(r.data) for r in shared]
        stale = set(map(id, freed or itertools.compress(shared, unequal)))
        return [number for number, (region, _) in self._places.items() if id(region) in stale]

    def fresh(self, wide: torch.dtype | None = None) -> tuple[list[Any], list[torch.Tensor]]:
        """Inputs for one more run, perhaps in a wider type, and the leaves for those `trained`."""
        memory = {id(region): region.fresh(wide) for region in self._regions}
        values = []
        for number, value in enumerate(self._given):
            if number in self._places:
                region, offset = self._places[number]
                data = memory[id(region)]
                dtype = value.dtype if data.dtype is torch.uint8 else data.dtype
                offset += data.storage_offset() * data.itemsize // dtype.itemsize
                view = data.new_empty(0, dtype=dtype)
                value = view.set_(data.untyped_storage(), offset, value.shape, value.stride())
            elif torch.is_tensor(value):
                value = value.to(wide if wide and value.dtype in NARROW else value.dtype, copy=True)
            values.append(value)
        leaves = [values[number].requires_grad_() for number in self.trained]
        with torch.enable_grad():
            values = [
                _Writable.apply(v) if n in self._histories else v for n, v in enumerate(values)
            ]
        return values, leaves


class _Writable(torch.autograd.Function):  # type: ignore[misc]
    """The same memory as a leaf, in a tensor that autograd lets a graph write to."""

    @staticmethod
    def forward(context: Any, leaf: torch.Tensor) -> torch.Tensor:
        return leaf.data

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> torch.Tensor:
        return gradient


def _is_ordinary(value: Any) -> bool:
    is_tensor = type(value) in (torch.Tensor, torch.nn.Parameter)
    return is_tensor and is_plain(value) and not (value.is_conj() or value.is_neg())


def _region(tensors: list[torch.Tensor], writes: bool, trains: bool) -> _Region:
    data, start = bytes_of(tensors)
    region = _Region(data, start, data.device, {tensor.dtype for tensor in tensors})
    is_weight = all(isinstance(tensor, torch.nn.Parameter) for tensor in tensors)
    if not writes and (is_weight or (len(data) > _LARGE and not trains)):
        region.checksum = checksum(data)
    elif len(data) <= _LARGE or (data.is_cuda and len(data) < free_gpu_memory(data.device) // 8):
        region.data = data.clone()
    elif len(data) < free_host_memory() // 4:  # the job may need all of the GPU
        region.data = data.to("cpu", copy=True)
    else:
        raise Unjudged("there is no memory for a copy of its inputs")
    return region


def bytes_of(tensors: Sequence[torch.Tensor]) -> tuple[torch.Tensor, int]:
    """The bytes that tensors of one storage lie in, and where those start."""
    storage = tensors[0].untyped_storage()
    start = min(t.storage_offset() * t.itemsize for t in tensors) // _ALIGNMENT * _ALIGNMENT
    stop = max(
        (
            t.storage_offset()
            + 1
            + sum((n - 1) * s for n, s in zip(t.shape, t.stride(), strict=True))
        )
        * t.itemsize
        for t in tensors
    )
    if storage.nbytes() < stop:
        raise Unjudged("the memory of an input has been freed")
    if storage.nbytes() <= _LARGE:  # `as_strided` and kernels may reach beyond a view
        start, stop = 0, storage.nbytes() // tensors[0].itemsize * tensors[0].itemsize
    whole = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
    return whole[start:stop], start


def checksum(data: torch.Tensor) -> torch.Tensor:
    """A number that changes when these bytes do."""
    end = len(data) // 4 * 4
    return data[:end].view(torch.int32).sum(dtype=torch.int32) + data[end:].sum()


def free_gpu_memory(device: torch.device) -> int:
    """Bytes, with those that torch has reserved and does not use."""
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return int(torch.cuda.mem_get_info(device)[0] + cached)


class Ambient:
    """Torch's modes and the generators of some devices, as they are now."""

    def __init__(self, devices: Collection[torch.device]) -> None:
        self.devices = devices
        self.generators = [_generator(device).get_state() for device in devices]
        self._subclasses_apply = torch._C._is_torch_function_enabled()
        calls: list[Any] = [
            (torch._C._set_grad_enabled, torch.is_grad_enabled()),
            (torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled()),
        ]
        for kind in ("cpu", "cuda"):
            calls.append((torch.set_autocast_enabled, kind, torch.is_autocast_enabled(kind)))
            calls.append((torch.set_autocast_dtype, kind, torch.get_autocast_dtype(kind)))
        for name in ATTENTION_KERNELS:
            enabled = getattr(torch._C, f"_get_{name}_sdp_enabled")()
            calls.append((getattr(torch._C, f"_set_sdp_use_{name}"), enabled))
        self._settings = [functools.partial(*call) for call in calls]

    def has_drawn(self) -> bool:
        """Whether any random numbers have been drawn since."""
        now = Ambient(self.devices).generators
        return not all(map(torch.equal, self.generators, now))

    @contextlib.contextmanager
    def again(self) -> Iterator[None]:
        """Run a block in this state, and then go back to the state before it."""
        before = Ambient(self.devices)
        plain = (
            contextlib.nullcontext
            if self._subclasses_apply
            else torch._C.DisableTorchFunctionSubclass
        )
        try:
            self._set()
            torch.set_autocast_cache_enabled(False)  # which would keep the run's weights
            with plain():
                yield
        finally:
            before._set()

    def _set(self) -> None:
        for setting in self._settings:
            setting()
        for device, state in zip(self.devices, self.generators, strict=True):
            _generator(device).set_state(state)


def _generator(device: torch.device) -> torch.Generator:
    if device.type == "cuda":
        return torch.cuda.default_generators[device.index or 0]
    return torch.default_generator


def reseed(devices: Collection[torch.device], seed: int) -> None:
    for device in devices:
        _generator(device).manual_seed(seed)
