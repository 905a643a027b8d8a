"""Functions that generated programs call. The renderer writes each into the programs that do."""

import ast
import math
import re

from generators.values import FLOATS

HELPERS = {
    "small_values": '''\
def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)''',
    "distinct_values": '''\
def distinct_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/8 around zero, no two alike."""
    count = math.prod(shape)
    order = torch.randperm(count, generator=torch.Generator().manual_seed(seed), device="cpu")
    return ((order.reshape(shape) - count // 2) / 8).to(device, dtype)''',
    "ternary": '''\
def ternary(shape, seed, device, dtype):
    """-1, 0 and 1, drawn on the device."""
    generator = torch.Generator(device).manual_seed(seed)
    return torch.randint(-1, 2, shape, generator=generator, device=device, dtype=dtype)''',
    "summary": '''\
def summary(result):
    """A copy, or for a large matrix, the sums of its rows and of its columns."""
    if result.numel() < 2**22 or result.ndim != 2:
        return result.clone()
    return [result.sum(dim, dtype=torch.float32) for dim in (0, 1)]''',
    # Not `torch.cuda._sleep`, which can spin for minutes when processes share the GPU.
    "keep_busy": '''\
def keep_busy(device):
    """Give the current stream some milliseconds of work."""
    torch.ones(2**16, 2, device=device).cumsum(0)''',
    "with_weights": """\
def with_weights(layer, seed, device, dtype=torch.float32):
    for number, (name, tensor) in enumerate(layer.state_dict().items()):
        if tensor.is_floating_point():
            values = small_values(tensor.shape, seed + number, "cpu") / 4 + ("bias" in name) / 64
            tensor.copy_(values.abs() + 0.5 if "running_var" in name else values)
    return layer.to(device, dtype)""",
    "backpropagate": """\
def backpropagate(*results, run=torch.autograd.backward, kind=torch.clone, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [kind(small_values(r.shape, 0, r.device, r.dtype) + 0.25) for r in results]
    if results:
        run(results, grads, **options)
    return grads""",
    "scanned": '''\
def scanned(step, state, rows, reverse):
    """Eager's `scan` shares code with the compiled one, so a plain loop takes its place."""
    if torch.compiler.is_compiling():
        return torch._higher_order_ops.scan(step, state, rows, reverse=reverse)
    shown = []
    for row in rows.flip(0) if reverse else rows:
        state, result = step(state, row)
        shown.append(result)
    return state, torch.stack(shown[::-1] if reverse else shown)''',
    "mapped": """\
def mapped(function, rows):
    if torch.compiler.is_compiling():
        return torch._higher_order_ops.map(function, rows)
    return torch.stack([function(row) for row in rows])""",
    "in_thread": """\
def in_thread(function):
    def call(*args):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function, *args).result()

    return call""",
    "redistributed": """\
def redistributed(tensor, dim):
    if type(tensor) is torch.Tensor:
        return tensor
    return tensor.redistribute(placements=[Replicate() if dim is None else Shard(dim)])""",
    "on_shards": """\
def on_shards(tensor, function):
    if type(tensor) is torch.Tensor:
        return function(tensor)
    tensor = tensor.contiguous()
    like = dict(shape=tensor.shape, stride=tensor.stride())
    local = function(tensor.to_local())
    return DTensor.from_local(local, tensor.device_mesh, tensor.placements, **like)""",
}


def helpers_of(code: str) -> list[str]:
    """The source of each helper that the code calls, directly or through another."""
    direct = "".join(source for name, source in HELPERS.items() if f"{name}(" in code)
    return [source for name, source in HELPERS.items() if f"{name}(" in code + direct]


def data(shape: tuple[int, ...], dtype: str, step: int) -> str:
    """Source for a tensor of small dyadic values, zero among them, the same on every device."""
    code = f"(torch.arange({math.prod(shape)}, device=device) * {step} % 17 - 8)"
    if len(shape) != 1:
        code += f".reshape({', '.join(map(str, shape)) or '()'})"
    if dtype == "bool":
        return f"({code} > 0)"
    if dtype not in FLOATS:
        return code if dtype == "int64" else f"{code}.to(torch.{dtype})"
    return f"{code}.div(2)" if dtype == "float32" else f"{code}.div(2).to(torch.{dtype})"


def without_helpers(code: str) -> str:
    """The code with plainer values and a plainer backward pass, which need no helper."""

    def ramp(call: re.Match[str]) -> str:
        return data(ast.literal_eval(call[1]), call[3] or "float32", 3 + int(call[2]) % 5)

    code = re.sub(r"small_values\((\([\d, ]*\)), (\d+), device(?:, torch\.(\w+))?\)", ramp, code)
    return re.sub(r"^backpropagate\((\w+)\)$", r"\1.sum().backward()", code)
