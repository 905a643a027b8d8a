"""An eager run in which every operator rounds another way, by as much as it really errs.

Each operator also runs in float64, which shows its true error on these very operands. Its result
is then moved to one side of the true value, and the run goes on from there. A whole run in float64
would be simpler, but cannot pass through a user's kernel, an `.item()` or a test of a dtype.

Uses `torch.utils._pytree` (torch 2.9 to 2.16).
"""

import math
import re
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map

from oracles.judge.compare import pieces
from oracles.judge.regions import RegionMode, draws_numbers, is_huge, is_plain, name_of

_WIDER = dict.fromkeys((torch.float16, torch.bfloat16, torch.float32, torch.float64), torch.float64)
_WIDER |= dict.fromkeys((torch.complex64, torch.complex128), torch.complex128)

# These add up terms, in an order that is not fixed, and perhaps fused with a product before them.
_SUMS = re.compile(
    r"^(_foreach_)?(add|sub|rsub|lerp)|sum|mean|mm$|^mv$|dot$|trace|conv|norm|^var|^std|softmax"
    r"|index_(add|put|reduce)|^put|scatter_(add|reduce)|avg|upsample|grid_sampler|attention|loss"
    r"|linalg|dist|fft|embedding_(bag|dense)|(pool.d|pad.d|unfold)_backward|col2im|rnn|lstm|gru"
)
# In half precision, these may round a partial result before they add the rest.
_ROUNDS_PARTS = re.compile(
    r"add(b?mm|mv|r)|conv|index_(add|put|reduce)|^put|scatter|attention|loss|backward"
)
# Compiled code only approximates these, even where eager's result happens to be exact.
_APPROXIMATED = re.compile(
    r"div|mean|var|std|norm|sqrt|reciprocal|pow|exp(?!and)|^_?x?log(?!ical)|softmax|sin|cos|tan"
    r"|sigmoid|erf|[cgs]elu|silu|^elu|glu|mish|softplus|hardswish|hypot|avg|upsample|grid_sampler"
    r"|attention|linalg|gamma|special|(lin|log)space"
)
# These are formulas with a step about as large as their operand or as 1, whatever their result is.
# An example is `1 + erf(x)` in `gelu`.
_FORMULAS = re.compile(
    r"^erf$|gelu|log(sum|add|cumsum)exp|^_log_softmax$|hard(swish|sigmoid)|(silu|mish|elu)_backward"
)
# These work out in floats where to read, so the indices that they return follow their rounding.
_PLACES_BY_FLOATS = re.compile(r"^fractional_max_pool.d$")

_TF32_UNIT = 2.0**-11
_MANY = 1 << 16
_MARGIN = 4
"""How many times its true error a float32 or float64 result is moved: eager may have been lucky."""


class Rounding(RegionMode):
    """One such run. Runs 0 and 1 go opposite ways at every step, and so do 2 and 3, and so on."""

    def __init__(self, run: int, rounds_parts: bool = True) -> None:
        """Without `rounds_parts`, a sum in half precision is taken to round only its result."""
        super().__init__()
        self._rounds_parts = rounds_parts
        self.moved = False
        """Whether any result was moved. If not, another run would move none either."""
        self._seed, self._way = run // 2, run % 2 * 2 - 1
        self._generator = torch.Generator().manual_seed(self._seed)

    def run(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        name = name_of(op)
        if getattr(op, "is_view", True) or _never_rounds(op, name):
            return op(*args, **kwargs)
        operands = [_real(leaf) for leaf in tree_leaves((args, kwargs)) if _is_float(leaf)]
        approximated = _is_approximated(name, args, kwargs)
        # These three come first, since the operator may write to an operand.
        truths = self._in_float64(op, args, kwargs, approximated)
        steps = _largest_step(name, operands)
        copied = [t.abs().flatten() for t in operands if t.dtype is torch.float64]
        result = op(*args, **kwargs)
        written = tree_leaves(args[0] if result is None and args else result)
        for index, part in enumerate(written):
            if _is_float(part) and not (name == "_to_copy" and _widens(args[0], part)):
                truth: Any = truths[index] if index < len(truths) else None
                if not (_is_float(truth) and truth.shape == part.shape):
                    truth = None
                fits = steps is not None and steps.shape in ((), _real(part).shape)
                step = steps if fits else None
                for at in pieces(part):
                    true, step_at = (t if t is None or not t.ndim else t[at] for t in (truth, step))
                    self._move(part[at], true, approximated, step_at, copied)
        if truths and _PLACES_BY_FLOATS.search(name):
            self.moved |= not torch.equal(result[1], truths[1])
            result[1].copy_(truths[1])
        return result

    def _in_float64(self, op: Any, args: Any, kwargs: Any, approximated: bool) -> list[Any]:
        """The operator's results in float64, or none if it has no such form.

        The terms of a sum are first moved by about a unit each, which stands for another order.
        """
        name = name_of(op)
        if op.namespace != "aten" or draws_numbers(op, args, kwargs):  # a second run would show
            return []

        if "attention" in name and args[0].is_cuda:  # cuDNN takes float64, and gives garbage
            return []

        def widened(value: Any) -> Any:
            if isinstance(value, torch.dtype):
                return _WIDER.get(value, value)
            if not isinstance(value, torch.Tensor):
                return value
            wide = value.to(_WIDER.get(value.dtype, value.dtype), copy=True)
            if _is_float(value) and _SUMS.search(name):
                half = _real(value).itemsize == 2 and self._rounds_parts
                half = half and _ROUNDS_PARTS.search(name)
                dtype = _real(value).dtype
                unit = torch.finfo(dtype).eps / 2 if half else _working_unit(dtype)
                unit = _TF32_UNIT if _may_use_tf32(name, value) else unit
                for at in pieces(value):
                    shaken = _looks_rounded(_real(value[at])) | approximated
                    _real(wide[at]).mul_(1 + self._shifts(shaken) * unit)
            return wide

        try:
            args, kwargs = tree_map(widened, (args, kwargs))
            result = op(*args, **kwargs)
        except Exception:
            return []
        return list(tree_leaves(args[0] if result is None and args else result))

    def _shifts(self, shaken: torch.Tensor) -> torch.Tensor:
        """From a half to one and a half, either way, for each element that is to be shaken."""
        generator = self._generator
        if shaken.is_cuda and shaken.numel() > _MANY:  # a model's would take the host minutes
            seed = int(torch.randint(1 << 62, (), generator=generator, device="cpu"))
            generator = torch.Generator(shaken.device).manual_seed(seed)
        device = generator.device
        draws = torch.rand(shaken.shape, generator=generator, dtype=torch.float64, device=device)
        return ((draws - 0.5).sign() / 2 + 2 * draws - 1).to(shaken.device) * shaken * self._way

    def _move(
        self,
        result: torch.Tensor,
        truth: torch.Tensor | None,
        approximated: bool,
        steps: torch.Tensor | None,
        copied: list[torch.Tensor],
    ) -> None:
        """Move each element that is not exact to one side of its true value, in place."""
        result = _real(result)
        actual, unit = result.double(), _working_unit(result.dtype)
        true = actual if truth is None else _real(truth).to(actual)
        error = (actual - true).abs()
        inexact = (error > 0) | (approximated & (actual != 0))
        if truth is None or result.dtype is torch.float64:  # nothing wider can tell
            known = torch.isin(actual.abs(), torch.cat(copied).to(actual)) if copied else False
            inexact |= _looks_rounded(result) & ~torch.as_tensor(known, device=result.device)
        size = true.abs() * inexact
        if steps is not None:
            size = size + steps.to(size.device)
        if result.itemsize == 2:  # its last rounding is the same for all, and is redone below
            error = (error - true.abs() * torch.finfo(result.dtype).eps / 2).clamp(min=0)
        else:
            error = error * _MARGIN
        subnormal = (true.abs() < torch.finfo(torch.float32).tiny) & (result.dtype != torch.float64)
        reach = error + size * unit + true.abs() * (inexact & subnormal)  # a GPU may flush those
        way = self._ways(actual)
        moved = _rounded_towards(true + way * reach, way, result.dtype)
        movable = (inexact | (reach > 0)) & actual.isfinite() & moved.isfinite()
        if movable.any():
            self.moved = True
            result.copy_(torch.where(movable, moved, result))

    def _ways(self, values: torch.Tensor) -> torch.Tensor:
        """1 or -1 for each. As in real rounding, equal values go the same way, and stay equal."""
        mixed = values.view(torch.int64) ^ (self._seed + 1) * 0x2545F4914F6CDD1
        for factor in (0x5851F42D4C957F2D, 0x14057B7EF767814F):
            mixed = (mixed ^ (mixed >> 31)) * factor
        return torch.where(mixed < 0, self._way, -self._way).double()


def _never_rounds(op: Any, name: str) -> bool:
    reshapes = torch.Tag.inplace_view in op.tags or name in ("_unsafe_view", "_local_scalar_dense")
    return reshapes or "empty" in name or name.startswith(("rand", "bernoulli"))


def _is_float(value: Any) -> bool:
    return is_plain(value) and value.dtype in _WIDER and not is_huge(value)


def _real(tensor: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def _working_unit(dtype: torch.dtype) -> float:
    """The precision within an operator: half types are widened to float32 there."""
    return 2.0**-52 if dtype is torch.float64 else 2.0**-23


def _may_use_tf32(name: str, operand: torch.Tensor) -> bool:
    """If the case allows that, a product may, even where eager's kernel happens not to."""
    found = re.search(r"conv|(mm$|^mv$|attention)", name)
    if not (found and operand.is_cuda and operand.dtype is torch.float32):
        return False
    flags = torch.backends.cuda.matmul if found[1] else torch.backends.cudnn.conv
    return bool(flags.fp32_precision == "tf32")


def _widens(source: Any, result: torch.Tensor) -> bool:
    return _is_float(source) and (source.itemsize < result.itemsize or source.dtype == result.dtype)


def _is_approximated(name: str, args: Any, kwargs: dict[str, Any]) -> bool:
    if name == "floor_divide" or kwargs.get("rounding_mode"):
        return False
    if name in ("div", "pow") and isinstance(args[1], int | float):
        return abs(math.frexp(args[1])[0]) != 0.5 or (name == "pow" and args[1] < 1)
    if name in ("mul", "add", "sub", "rsub", "lerp", "addcmul"):  # `3 * (1 / 3)` only looks exact
        numbers = [n for n in (*args, *kwargs.values()) if isinstance(n, float)]
        return any(math.isfinite(n) and math.frexp(n)[0] * 2**24 % 1 for n in numbers)
    return bool(_APPROXIMATED.search(name))


def _looks_rounded(tensor: torch.Tensor) -> torch.Tensor:
    """Which elements use so many bits that adding them up may round."""
    if tensor.itemsize == 2:  # too few bits to tell, but small whole numbers are safe
        return (tensor != tensor.round()) | (tensor.abs() > 64)
    huge = tensor.abs() * torch.finfo(tensor.dtype).eps > 1
    if tensor.itemsize == 8:  # the square of 1 + 2**-35 is rounded, though it ends in zeros
        return (tensor.float() != tensor) | huge
    return (tensor.view(torch.int32) & 0xFF != 0) | huge


def _largest_step(name: str, operands: list[torch.Tensor]) -> torch.Tensor | None:
    """For a formula, how large its intermediate steps are, element by element where that holds."""
    if not (operands and _FORMULAS.search(name)):
        return None
    size = operands[0].abs().double().nan_to_num(0.0, 0.0)
    if name.startswith("hard") and operands[0].dtype is torch.float64:
        return size.clamp(min=1) * 2.0**29  # eager's kernels take 1 / 6 as a float32
    if name in ("erf", "logaddexp", "logaddexp2"):
        return size.clamp(min=1)
    return size.new_ones(()) if "log" in name else size


def _rounded_towards(values: torch.Tensor, ways: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    nearest = values.to(dtype)
    short = (values - nearest.double()) * ways > 0
    return torch.where(short, torch.nextafter(nearest, (ways * math.inf).to(dtype)), nearest)
