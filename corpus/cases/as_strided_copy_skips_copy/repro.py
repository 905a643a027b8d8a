import torch


def scenario(compile, device):
    def fn(x):
        return torch.as_strided_copy(x.t().flatten(), (2,), (2,), 1)

    return compile(fn, backend="inductor")(torch.arange(12.0, device=device).view(4, 3))


if __name__ == "__main__":  # exits with 1 while the bug is there
    import builtins, os, random, shlex, sys, tempfile, traceback, types
    from unittest import mock

    cache = tempfile.TemporaryDirectory()  # a cached graph could hide the bug, or a fix
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache.name
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    import numpy, torch

    device = "cuda" if torch.cuda.is_available() else "cpu"

    # From compile-fuzz, oracles/difference.py
    from dataclasses import dataclass
    from typing import Any

    ZEROS_FOR_NONE = "zeros for None"
    """The kind that a gradient has which nothing reached. It is common, and so must hide no other."""

    @dataclass(frozen=True)
    class Difference:
        """What the two sides hold at one path into their results."""

        path: str
        """Such as `result[0].grad`."""
        kind: str
        """`values`, `dtype`, `aliasing` and so on."""
        eager: str
        compiled: str
        at: tuple[int, ...] = ()
        """The index of the first element that differs, whose two values are given."""
        count: int = 1
        """How many elements differ, of `total`."""
        total: int = 1
        gap: float = 0.0
        """The largest finite distance between elements that differ."""
        beyond_default: bool = True
        """False if `torch.testing.assert_close` would accept the values with its default tolerances."""
        shared_with: str = ""
        """For `aliasing`, a path whose memory this one shares on one side only."""

        def sentence(self, second: str = "compiled") -> str:
            """One line for a person. `second` names the side that is not the eager one."""
            where = f" at {list(self.at)} ({self.count} of {self.total} differ)" if self.at else ""
            return f"{self.path} ({self.kind}): eager {self.eager}, {second} {self.compiled}{where}"

        @classmethod
        def from_json(cls, data: dict[str, Any]) -> "Difference":
            parsed: dict[str, Any] = {"at": tuple(data.get("at", ()))}
            return cls(**data | parsed)

    # From compile-fuzz, oracles/worker/facts.py
    import collections
    import copy
    import enum
    import io
    import itertools
    import re
    import types
    from typing import Any

    import numpy as np
    import torch

    Facts = dict[tuple[str, str], Any]
    """Maps (path, aspect) to a description, or for the aspect "values" to a CPU tensor.

    The facts about a value's parts follow those about the value itself.
    """

    UNREAD = "unread"
    """The aspect of an iterator whose items could not be read without taking them from its owner."""

    _MOST_ITEMS = 1000
    _SEQUENCES = tuple, list, collections.deque
    _COPYABLE_ITERATORS = {type(iter(())), type(iter([])), type(iter(range(0))), type(reversed([]))}

    Parts = list[tuple[str, Any]]

    class Flattener:
        """Collects the facts about some values, among them which of their parts share memory."""

        def __init__(self, facts: Facts) -> None:
            self.facts = facts
            self.tensors: dict[int, tuple[str, torch.Tensor]] = {}
            """Each tensor that was met, with its first path."""
            self.iterators: dict[int, tuple[str, Any]] = {}
            """Each iterator that was met and is yet to be read, with its first path."""
            self._owners: dict[int, tuple[str, Any]] = {}
            """The first path of each container, which is kept so that no other takes its id."""
            self._views: dict[Any, list[tuple[str, torch.Tensor, Any]]] = collections.defaultdict(list)
            """For each storage, the tensors in it, each with its path and its addresses."""

        def add(self, value: Any, path: str) -> None:
            if isinstance(value, torch.nn.Module):
                value = getattr(value, "_orig_mod", value)
            self.facts[path, "type"] = type(value).__qualname__
            for name, part in self._describe(value, path):
                self.add(part, path + name)

        def read_iterators(self) -> None:
            """Use up the iterators that were met. That runs the case's code, so it comes last."""
            for path, iterator in list(self.iterators.values()):
                items: list[Any] = []
                try:
                    items.extend(itertools.islice(iterator, _MOST_ITEMS))
                except Exception as error:
                    items.append(error)
                self.add(items, f"{path}.<items>")

        def _describe(self, value: Any, path: str) -> Parts:
            """Note the facts about the value itself, and give its parts."""
            facts = self.facts
            if isinstance(value, torch.Tensor):
                return self._describe_tensor(value, path)
            if isinstance(value, (np.ndarray, np.generic)):
                facts[path, "dtype"], facts[path, "shape"] = str(value.dtype), value.shape
                if value.dtype.kind not in "biufc":
                    return [(".tolist()", value.tolist())]
                facts[path, "values"] = torch.from_numpy(np.array(value))
            elif isinstance(value, (float, complex)):
                facts[path, "values"] = torch.from_numpy(np.array(value))
            elif isinstance(value, (type, types.FunctionType, types.MethodType, types.ModuleType)):
                facts[path, "value"] = getattr(value, "__name__", None)
            elif isinstance(value, (*_SEQUENCES, dict)) or _has_own_state(value):
                if isinstance(value, (set, frozenset)):
                    facts[path, "value"] = sorted(map(_text, value))
                if not isinstance(value, tuple):
                    facts[path, "aliasing"] = self._owners.setdefault(id(value), (path, value))[0]
                if facts.get((path, "aliasing"), path) == path:
                    parts = _items(value) + _attributes(value)
                    facts[path, "contents"] = [name for name, _ in parts]
                    return parts
            elif isinstance(value, (set, frozenset)):
                facts[path, "value"] = sorted(map(_text, value))
            elif type(value) in _COPYABLE_ITERATORS:
                return [(".<items>", list(itertools.islice(copy.copy(value), _MOST_ITEMS)))]
            elif hasattr(value, "__next__"):
                self.iterators.setdefault(id(value), (path, value))
            elif not isinstance(value, (BaseException, io.IOBase)):
                facts[path, "value"] = _text(value)
            return []

        def _describe_tensor(self, tensor: torch.Tensor, path: str) -> Parts:
            self.tensors.setdefault(id(tensor), (path, tensor))
            for aspect in ("dtype", "shape", "device", "layout", "requires_grad"):
                if not (tensor.is_nested and aspect == "shape"):
                    self.facts[path, aspect] = str(getattr(tensor, aspect))
            keeps_grad = tensor.requires_grad and (tensor.is_leaf or tensor.retains_grad)
            return self._describe_elements(tensor, path) + [(".grad", tensor.grad)] * keeps_grad

        def _describe_elements(self, tensor: torch.Tensor, path: str) -> Parts:
            if tensor.is_nested:
                return [(".unbind()", [part.clone() for part in tensor.detach().unbind()])]
            with torch._C.DisableTorchFunction():
                if tensor.is_meta:
                    return []
                if torch.utils._python_dispatch.is_traceable_wrapper_subclass(tensor):
                    inner = tensor.__tensor_flatten__()[0]
                    return [(f".{name}", getattr(tensor, name)) for name in inner]
                if tensor.layout == torch.strided and tensor.numel():
                    self.facts[path, "aliasing"] = self._first_overlapping(tensor, path)
                plain = tensor.detach()
                if plain.layout != torch.strided and not plain.is_mkldnn:
                    return _nonzeros(plain)
                dense = plain.dequantize() if plain.is_quantized else plain.to_dense()
                self.facts[path, "values"] = dense.to("cpu", copy=True).resolve_conj().resolve_neg()
            return []

        def _first_overlapping(self, tensor: torch.Tensor, path: str) -> str:
            """The first tensor that a write to this one would change.

            Separate parts of one buffer do not count, since a compiler may join or part results so.
            """
            views = self._views[tensor.device, tensor.untyped_storage().data_ptr()]
            addresses = addresses_of(tensor)
            first = next((name for name, _, other in views if overlap(addresses, other)), path)
            views.append((path, tensor, addresses))
            return first

    def addresses_of(tensor: torch.Tensor) -> Any:
        """An array that is laid out as the tensor is in its storage. It must never be read."""
        size = tensor.element_size()
        interface = {
            "data": (64 + tensor.storage_offset() * size, True),  # NumPy refuses a null pointer
            "shape": tuple(tensor.shape),
            "strides": tuple(stride * size for stride in tensor.stride()),
            "typestr": f"|V{size}",
        }
        return np.asarray(types.SimpleNamespace(__array_interface__=interface))

    def overlap(one: Any, other: Any) -> bool:
        """Whether the `addresses_of` two tensors in one storage have any in common."""
        try:
            return bool(np.shares_memory(one, other, 100_000))  # type: ignore[arg-type,unused-ignore]
        except RuntimeError:  # too hard to tell in so many steps
            return True

    def _nonzeros(sparse: torch.Tensor) -> Parts:
        """The positions and values of a sparse tensor, whatever their order and stored zeros."""
        summed = sparse.to_sparse_coo().coalesce()
        kept = (summed.values() != 0).unsqueeze(-1).flatten(1).any(1)
        return [(".<indices>", summed.indices()[:, kept]), (".<values>", summed.values()[kept])]

    def _has_own_state(value: Any) -> bool:
        stateful = hasattr(value, "__dict__") or bool(getattr(type(value), "__slots__", ()))
        return stateful and not isinstance(value, (enum.Enum, BaseException, int, str, io.IOBase))

    def _items(value: Any) -> Parts:
        if isinstance(value, dict):
            return [(f"[{_text(key)}]", part) for key, part in value.items()]
        if isinstance(value, _SEQUENCES):
            return [(f"[{index}]", part) for index, part in enumerate(value)]
        return []

    def _attributes(value: Any) -> Parts:
        if isinstance(value, torch.nn.Module):
            return [(f".{name}", part) for name, part in _module_state(value).items()]
        if isinstance(value, torch.optim.Optimizer):  # its own state has tensors as keys
            return [(".param_groups", value.param_groups), (".state", value.state_dict()["state"])]
        slots = [name for name in getattr(type(value), "__slots__", ()) if hasattr(value, name)]
        # From the dictionary itself: a property of the same name would run, and may raise.
        state = {**getattr(value, "__dict__", {}), **{name: getattr(value, name) for name in slots}}
        own = [name for name in state if not name.startswith(("__", "_torchdynamo", "_dynamo"))]
        return [(f".{name}", state[name]) for name in sorted(own)]

    def _module_state(module: torch.nn.Module) -> dict[str, Any]:
        """What it would save, its other buffers, and the tensors that it keeps as plain attributes."""
        state = dict(module.state_dict(keep_vars=True))
        for prefix, inner in module.named_modules():
            prefix = prefix.replace("_orig_mod.", "").removesuffix("._orig_mod")
            for name, part in sorted((inner._buffers | vars(inner)).items()):
                if isinstance(part, torch.Tensor):
                    state.setdefault(f"{prefix}.{name}".lstrip("."), part)
        return {name.replace("_orig_mod.", ""): state[name] for name in state}

    def _text(value: Any) -> str:
        return re.sub(r" at 0x[0-9a-f]+", "", repr(value))

    def ambient_state() -> dict[str, Any]:
        """The modes that a call must leave as eager mode leaves them."""
        return {
            "grad mode": torch.is_grad_enabled(),
            "inference mode": torch.is_inference_mode_enabled(),
            "default dtype": torch.get_default_dtype(),
            "cpu autocast": torch.is_autocast_enabled("cpu"),
            "cuda autocast": torch.is_autocast_enabled("cuda"),
            "deterministic": torch.are_deterministic_algorithms_enabled(),
            "function modes": torch._C._len_torch_function_stack(),
        }

    def observe(result: Any, namespace: dict[str, Any]) -> Facts:
        """The facts about one side: its result, the ambient modes, and the case's plain globals."""
        ambient, returned = ambient_state(), Flattener({})
        returned.add(result, "result")
        Flattener(returned.facts).add(ambient, "ambient")
        for name, value in namespace.items():
            if not name.startswith("__") and _is_data(value):
                Flattener(returned.facts).add(value, f"global {name}")
        returned.read_iterators()
        return returned.facts

    def _is_data(value: Any, depth: int = 4) -> bool:
        if isinstance(value, (list, tuple, set, dict)):
            items = value.values() if isinstance(value, dict) else value
            return depth > 0 and all(_is_data(item, depth - 1) for item in items)
        return value is None or isinstance(value, (int, float, str, torch.Tensor))

    # From compile-fuzz, oracles/worker/compare.py
    from collections.abc import Callable
    from typing import Any

    import torch

    _TOLERANCE = {
        torch.bfloat16: 1.6e-2,
        torch.float16: 2e-3,
        torch.float32: 2e-5,
        torch.float64: 1e-12,
    }
    """Relative to an element's size plus the typical size in its tensor."""
    _TORCH_DEFAULTS = {
        torch.bfloat16: (1.6e-2, 1e-5),
        torch.float16: (1e-3, 1e-5),
        torch.float32: (1.3e-6, 1e-5),
        torch.float64: (1e-7, 1e-7),
    }
    """The relative and absolute tolerance of `torch.testing.assert_close`."""
    _PIECE = 1 << 16

    def pieces(values: torch.Tensor) -> list[Any]:
        """Indices that cut a tensor into parts which fit a CPU's cache. Large weights need that."""
        if values.numel() <= _PIECE or not values.is_cpu:
            return [...]
        rows = max(1, _PIECE * len(values) // values.numel())
        return [slice(start, start + rows) for start in range(0, len(values), rows)]

    def piecewise(compute: Callable[[Any], torch.Tensor], values: torch.Tensor) -> torch.Tensor:
        """What `compute` gives for each of the tensor's `pieces`, joined."""
        parts = list(map(compute, pieces(values)))
        return torch.cat(parts) if len(parts) > 1 else parts[0]

    def sample(values: torch.Tensor) -> torch.Tensor:
        """All the elements, or evenly spread ones if there are very many."""
        return values.flatten()[:: values.numel() // _PIECE | 1]

    def widen(values: torch.Tensor) -> torch.Tensor:
        """As float64, with a complex number's two parts along a last axis."""
        return _as_real(values).double()

    def _as_real(values: torch.Tensor) -> torch.Tensor:
        return torch.view_as_real(values) if values.is_complex() else values

    def mismatches(a: torch.Tensor, b: torch.Tensor, exact: bool, slack: Any) -> torch.Tensor:
        """Which elements differ. `slack` is how far each may move beyond the tolerance."""
        is_whole = not (a.is_floating_point() or a.is_complex())
        typical = 0.0 if is_whole else _typical_size(a)

        def apart(at: Any) -> torch.Tensor:
            x, y, allowed = widen(a[at]), widen(b[at]), slack[at] if torch.is_tensor(slack) else slack
            if is_whole:
                return (a[at] != b[at]) & ((x - y).abs().clamp(min=1) > allowed)
            tolerance = 0.0 if exact else _TOLERANCE.get(a.real.dtype, 0.25)
            gap, size = (x - y).abs(), x.abs().nan_to_num(0.0, 0.0)
            close = (gap <= tolerance * (size + typical) + allowed) & gap.isfinite()
            return ~(close | (x == y) | (x.isnan() & y.isnan()) | (allowed == torch.inf))

        return piecewise(apart, a)

    def _typical_size(values: torch.Tensor) -> float:
        """The cap keeps the huge entries of a mask from excusing those beside them."""
        sizes = widen(sample(values)).abs().nan_to_num(0.0, 0.0)
        return min(sizes.median().item(), 1.0) if values.numel() else 0.0

    def differences(
        eager: Facts, compiled: Facts, exact: bool, zero_signs: bool, slack: Facts
    ) -> list[Difference]:
        """The first difference at each path, leaving out the parts of what already differs."""
        found: list[Difference] = []
        for (path, aspect), a in eager.items():
            if found and is_within(path, found[-1].path):
                continue
            b = compiled.get((path, aspect), "missing")
            if aspect == "values" and isinstance(b, torch.Tensor):
                allowed = slack.get((path, aspect), 0.0)
                if not torch.equal(a, b) and (wrong := mismatches(a, b, exact, allowed)).any():
                    found.append(_of_elements(path, "values", a, b, wrong))
                elif zero_signs and a.is_floating_point() and (flipped := _flipped_zeros(a, b)).any():
                    found.append(_of_elements(path, "zero sign", a, b, flipped))
            elif aspect == "aliasing" and a != b:
                shares = ["its own" if side == path else f"shared with {side}" for side in (a, b)]
                found.append(
                    Difference(path, aspect, shares[0], shares[1], shared_with=b if a == path else a)
                )
            elif aspect == "type" and (a, b) == ("NoneType", "Tensor") and _is_zeros(compiled, path):
                found.append(Difference(path, ZEROS_FOR_NONE, a, b))
            elif aspect == "values" or a != b:
                found.append(Difference(path, aspect, str(a)[:200], str(b)[:200]))
        return found

    def _is_zeros(facts: Facts, path: str) -> bool:
        return (path, "values") in facts and not facts[path, "values"].any()

    def is_within(path: str, outer: str) -> bool:
        """Whether the path leads to the value at `outer`, or to a part of it."""
        return path == outer or path.startswith((outer + "[", outer + "."))

    def _flipped_zeros(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        a, b = widen(a), widen(b)
        return (a == 0) & (b == 0) & (a.signbit() != b.signbit())

    def _of_elements(
        path: str, kind: str, a: torch.Tensor, b: torch.Tensor, wrong: torch.Tensor
    ) -> Difference:
        at = tuple(wrong.nonzero()[0].tolist()[: a.ndim])
        expected, actual = (_as_real(t)[wrong].double() for t in (a, b))
        beyond_default = True
        if a.real.dtype in _TORCH_DEFAULTS:
            relative, absolute = _TORCH_DEFAULTS[a.real.dtype]
            beyond_default = not torch.allclose(actual, expected, relative, absolute)
        return Difference(
            *(path, kind, repr(a[at].item()), repr(b[at].item()), at),
            count=len(expected),
            total=wrong.numel(),
            gap=(expected - actual).abs().nan_to_num(0.0, 0.0).max().item(),
            beyond_default=beyond_default,
        )

    def uncompiled(fn=None, **options):
        return uncompiled if fn is None else fn

    def side(name, compile):
        random.seed(0), numpy.random.seed(0), torch.manual_seed(0)
        torch.set_default_dtype(torch.float32), torch.use_deterministic_algorithms(False)
        module = sys.modules["case"] = types.ModuleType("case")  # fresh globals for each side
        with mock.patch.dict(os.environ), open(__file__, "rb") as file:
            with torch.enable_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
                exec(builtins.compile(file.read(), __file__, "exec"), vars(module))
                result = module.scenario(compile, device)
                try:
                    print(f"{name}: {result}")
                except Exception as error:  # the bug may have damaged an object
                    print(f"{name}: cannot be printed: {error!r}")
                return observe(result, vars(module))

    expected = side("eager", uncompiled)

    try:
        actual = side("compiled", torch.compile)
        path = 'result'  # where the sides differed
        if not any(path == known for known, _ in expected):
            path = "result"
        slack = {(path, "values"): 3}  # half of the largest error that was seen
        found = differences(expected, actual, False, False, {})
        large = {d.path for d in differences(expected, actual, True, False, slack)}
        found = [d for d in found if is_within(path, d.path) or is_within(d.path, path)]
        found = [d for d in found if d.path in large]
        assert not found, "the sides are not close: " + "; ".join(d.sentence() for d in found)
    except Exception:
        traceback.print_exc()
        if device == "cuda" or 'AssertionError' in traceback.format_exc():  # the CPU may have another bug
            sys.exit(1)

    if device == "cpu":
        case = shlex.quote(os.path.join(os.path.dirname(__file__), "case.py"))
        print(f"This needs a GPU. Without one, run: python -m fuzz check --device emulated {case}")
        sys.exit(2)

    print("The two sides agree.")
