"""How a kernel walks over its input, and how it stores its result."""

from generators.builder import Builder, require
from generators.families.kernels.draft import Kernel, Parameter
from generators.features import Group
from generators.model import Place
from generators.values import Dim, Range, Tensor

SHAPES: Group[[Tensor], Kernel] = Group("kernel")
STORES: Group[[Kernel], None] = Group("store")

_OFFSETS = ["offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)", "mask = offs < n"]
_LOAD = "v = tl.load(src + offs, mask=mask)"


def _kernel(t: Tensor, *sizes: tuple[str, str]) -> Kernel:
    parameters = [Parameter(name, name) for name in ("src", "out", "n")]
    parameters += [Parameter(name, argument) for name, argument in sizes]
    return Kernel(t, t.shape, t.range, parameters, preamble=list(_OFFSETS), load=[_LOAD])


@SHAPES.add(10)
def flat(b: Builder, t: Tensor) -> Kernel:
    k = _kernel(t)
    k.prepare, k.elementwise = ["src = src.contiguous()", "n = src.numel()"], True
    if b.maybe("kernel.loading-helper", 0.12):
        fetch = b.name("fetch")
        body = "return tl.load(pointer + offs, mask=mask)"
        b.emit(Place.MODULE, f"@triton.jit\ndef {fetch}(pointer, offs, mask):\n    {body}", fetch)
        k.load = [f"v = {fetch}(src, offs, mask)"]
    return k


@SHAPES.add(1.5)
def strided(b: Builder, t: Tensor) -> Kernel:
    k = _kernel(t, ("stride", "src.stride(0)"))
    k.prepare = ["src = src.flatten()[::2]", "n = src.numel()"]
    k.allocate, k.load = "out = src.new_empty(n)", ["v = tl.load(src + offs * stride, mask=mask)"]
    k.shape = (Dim(f"half of {t}", t.count),)
    return k


def _matrix(b: Builder, t: Tensor) -> Kernel:
    """Only the order of strides is promised to a kernel, so they are passed to it."""
    require(len(t.shape) == 2 and not b.frame.may_be_empty)
    k = _kernel(t, ("row_stride", "src.stride(0)"), ("col_stride", "src.stride(1)"))
    k.prepare = ["rows, n = src.shape"]
    return k


@SHAPES.add(2)
def row_reduction(b: Builder, t: Tensor) -> Kernel:
    k = _matrix(b, t)
    k.preamble = ["offs = tl.program_id(0) + tl.arange(0, 1)", "mask = offs >= 0"]
    k.load = [
        "acc = tl.zeros((BLOCK,), tl.float32)",
        "for start in range(0, n, BLOCK):",
        "    cols = start + tl.arange(0, BLOCK)",
        "    row = src + tl.program_id(0) * row_stride",
        "    acc += tl.load(row + cols * col_stride, mask=cols < n, other=0).to(tl.float32)",
        "v = tl.sum(acc, 0) + tl.zeros((1,), tl.float32)",
    ]
    k.grid, k.allocate = "(rows,)", "out = src.new_empty(rows)"
    k.shape, k.values = t.shape[:1], t.range * Range(t.shape[1].most)
    return k


def _tiles(k: Kernel, width: str) -> None:
    k.parameters.append(Parameter("rows", "rows"))
    k.preamble = [
        "r = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]",
        "c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]",
        f"offs = r * {width} + c",
        f"mask = (r < rows) & (c < {width})",
    ]
    k.grid = f"(triton.cdiv(rows, BLOCK), triton.cdiv({width}, BLOCK))"
    k.allocate, k.blocks = f"out = src.new_empty(rows, {width})", (16, 32, 16)


@SHAPES.add(2)
def tiled(b: Builder, t: Tensor) -> Kernel:
    k = _matrix(b, t)
    _tiles(k, "n")
    k.load = ["v = tl.load(src + r * row_stride + c * col_stride, mask=mask)"]
    return k


@SHAPES.add(0.7)
def dot(b: Builder, t: Tensor) -> Kernel:
    require(t.dtype in ("float32", "float16") and t.range.bound <= 32)
    k = _matrix(b, t)
    k.any_dtype = False
    _tiles(k, "rows")
    k.load = [
        "v = tl.zeros((BLOCK, BLOCK), tl.float32)",
        "for start in range(0, n, 16):",
        "    i = start + tl.arange(0, 16)",
        "    left = src + r * row_stride + i[None, :] * col_stride",
        "    right = src + c * row_stride + i[:, None] * col_stride",
        "    a = tl.load(left, mask=(r < rows) & (i[None, :] < n), other=0)",
        "    b = tl.load(right, mask=(c < rows) & (i[:, None] < n), other=0)",
        '    v += tl.dot(a, b, input_precision="ieee")',
    ]
    k.shape = t.shape[0], t.shape[0]
    k.values = Range(16 * t.shape[1].most, t.range.bits) * Range(t.range.bound / 4, t.range.bits)
    return k


@SHAPES.add(1.2)
def descriptor(b: Builder, t: Tensor) -> Kernel:
    """A tile of 16 by 16 that is moved by TMA. It is cut from the input, or padded."""
    require(t.dtype == "float32")
    k = _kernel(t)
    k.any_dtype = False
    k.prepare = ["n = 256", "src = F.pad(src.flatten(), (0, n))[:n].reshape(16, 16) + 1"]
    k.preamble, k.index, k.grid = [], "", "(1,)"
    k.load, k.shape = ["v = src.load([0, 0])"], (Dim("16", 16),) * 2
    k.values += Range(1)
    k.allocate = "out = torch.zeros_like(src)"
    for name in ("src", "out"):
        if name == "src" and b.maybe("descriptor.pointer-input", 0.3):
            k.load = ["i = tl.arange(0, 16)", "v = tl.load(src + i[:, None] * 16 + i[None, :])"]
        else:
            k.set(Parameter(name, f"TensorDescriptor.from_tensor({name}, [16, 16])"))
    atomic = b.variant("descriptor", {"store": "store", "atomic": "atomic_add"}, 0.4)
    k.store = [f"out.{atomic}([0, 0], v.to(tl.float32))"]
    k.tunable = atomic == "store"  # an autotuner cannot reset or restore a descriptor
    return k


@SHAPES.add(0.5)
def device_descriptor(b: Builder, t: Tensor) -> Kernel:
    """The same tile, with descriptors that the kernel makes itself."""
    k = descriptor(b, t)
    made = "{0} = tl.make_tensor_descriptor({0}_base, [16, 16], [16, 1], [16, 16])"
    k.parameters[:2] = [Parameter(f"{name}_base", name) for name in ("src", "out")]
    k.preamble, k.load = [made.format("src"), made.format("out")], ["v = src.load([0, 0])"]
    scratch = "lambda size, align, stream: torch.empty(size, dtype=torch.int8, device=device)"
    allocator = b.name("allocator")
    b.emit(Place.SETUP, f"{allocator} = {scratch}", allocator)
    b.emit(Place.SETUP, f"triton.set_allocator({allocator})")
    if b.maybe("descriptor.allocator-in-trace", 0.3):
        b.emit(Place.BODY, f"triton.set_allocator({allocator})")
    return k


def _put(value: str = "v", to: str = "out") -> str:
    return f"tl.store({to} + offs, {value}, mask=mask)"


@STORES.add(10)
def plain(b: Builder, k: Kernel) -> None:
    k.store = [_put()]


@STORES.add(1.5)
def in_helper(b: Builder, k: Kernel) -> None:
    put = b.name("put")
    jit = b.variant("helper", {"inlined": "triton.jit", "called": "triton.jit()"}, 0.2)
    b.emit(Place.MODULE, f"@{jit}\ndef {put}(out, offs, v, mask):\n    {_put()}", put)
    if b.maybe("helper.nested", 0.4):
        inner, put = put, b.name("forward")
        source = f"def {put}(mask, v, offs, out):\n    {inner}(out, offs, v, mask)"
        b.emit(Place.MODULE, f"@triton.jit\n{source}", put)
        k.store = [f"{put}(mask, v, offs, out)"]
    else:
        k.store = [f"{put}(out, offs, v, mask)"]


@STORES.add(1)
def in_loop(b: Builder, k: Kernel) -> None:
    loops = {
        "for": [
            "for part in range(2):",
            "    " + _put().replace("=mask", "=mask & (offs % 2 == part)"),
        ],
        "carried-pointer": [
            "target = out",
            "for _ in range(n * 0 + 1):",
            "    " + _put(to="target"),
            "    target += 1",
        ],
        "while": ["left = n * 0 + 1", "while left > 0:", "    " + _put(), "    left -= 1"],
    }
    k.store = b.variant("store-loop", loops, 0.66)


@STORES.add(1)
def in_branch(b: Builder, k: Kernel) -> None:
    k.store = ["if n % 2 == 0:", "    " + _put(), "else:", "    " + _put("v + 1")]
    k.values += Range(1)


@STORES.add(1.5)
def atomic(b: Builder, k: Kernel) -> None:
    require(k.source.dtype == "float32")
    k.any_dtype = False
    kind = b.variant("atomic", {"add": "add", "max": "max", "min": "min", "exchange": "xchg"}, 0.35)
    k.allocate = k.allocate.replace("empty", "zeros")
    k.store = [f"tl.atomic_{kind}(out + offs, v.to(tl.float32), mask=mask)"]
    k.tuning_options = [
        b.variant(
            "undo", {"reset": 'reset_to_zero=["out"]', "restore": 'restore_value=["out"]'}, 0.3
        )
    ]


@STORES.add(2)
def indirect(b: Builder, k: Kernel) -> None:
    """Ways of writing that the analysis of which arguments are written has to see through."""
    require(k.elementwise)
    helper = b.name("locate")
    ways = {
        "reversed": ["tl.store(out + (n - 1 - offs), v, mask=mask)"],
        "returned-pointer": [f"tl.store({helper}(src, out, offs)[1], v, mask=mask)"],
        "chosen-lanes": ["tl.store(tl.where(mask, out + offs, out), v, mask=mask)"],
        "reshaped": [
            "target = tl.reshape(out + offs, (2, BLOCK // 2))",
            "tl.store(target, tl.reshape(v, target.shape), mask=tl.reshape(mask, target.shape))",
        ],
        "after-return": ["if tl.min(offs, 0) >= n:", "    return", _put()],
        "cache-hint": ['tl.store(out + offs, v, mask=mask, cache_modifier=".cg")'],
    }
    k.store = b.variant("indirect", ways, 0.9)
    if helper in k.store[0]:
        source = f"def {helper}(src, out, offs):\n    return src + offs, out + offs"
        b.emit(Place.MODULE, f"@triton.jit\n{source}", helper)


@STORES.add(1.2)
def some_lanes(b: Builder, k: Kernel) -> None:
    """What the output held before shows where the kernel does not write."""
    require(k.elementwise)
    contents = {"constant": "torch.full_like(src, 3)", "cloned": "src.clone()"}
    k.allocate = "out = " + b.variant("accumulator", contents)
    k.store = [_put().replace("=mask", "=mask & (offs % 3 != 1)")]
    k.values |= k.source.range | Range(3)


@STORES.add(1)
def other_type(b: Builder, k: Kernel) -> None:
    """The kernel writes integers, flags, or the bits of floats through a view."""
    require(k.elementwise and k.source.dtype == "float32" and k.values.held_in("float32").exact)
    k.any_dtype = False
    like = "out = torch.empty_like(src, dtype=torch.{})".format
    kinds = {
        "integers": (like("int64"), "v.to(tl.int64)", "out.float()"),
        "flags": (like("bool"), "v > 1", "out.float()"),
        "bits": (
            "whole = torch.zeros_like(src)\nout = whole.view(torch.int32)",
            "v.to(tl.float32).to(tl.int32, bitcast=True)",
            "whole + 1",
        ),
    }
    k.allocate, value, k.result = b.variant("written-type", kinds, 0.66)
    k.store, k.values = [_put(value)], k.values + Range(1)


@STORES.add(1.2)
def counting(b: Builder, k: Kernel) -> None:
    """All lanes update one integer, whose final value does not depend on their order."""
    require(k.elementwise)
    kind = b.variant("counter", {name: name for name in ("add", "or", "xor", "max")})
    (accumulating if b.maybe("counter.beside-update", 0.4) else plain)(b, k)
    k.parameters.insert(2, Parameter("count", "count"))
    k.allocate += "\ncount = torch.zeros((), dtype=torch.int32, device=src.device)"
    k.store.append(f"tl.atomic_{kind}(count + offs * 0, offs % 7 + 1, mask=mask)")
    k.tuning_options.append('reset_to_zero=["count"]')
    k.result, k.values = "out + count % 8", k.values + Range(8)


@STORES.add(1.5)
def two_outputs(b: Builder, k: Kernel) -> None:
    k.parameters.insert(2, Parameter("spare", "spare"))
    k.allocate += "\nspare = torch.zeros_like(out)"
    stores = {
        "both": [_put(), _put("v * 2", "spare")],
        "selected": [
            "target = out if n % 2 == 0 else spare",
            _put(to="target"),
            _put("v * 0", "(spare if n % 2 == 0 else out)"),
        ],
        "branched": [
            "if n % 3 == 0:",
            "    target = out + offs",
            "else:",
            "    target = spare + offs",
            "    tl.debug_barrier()",
            "tl.store(target, v, mask=mask)",
        ],
    }
    k.store = b.variant("outputs", stores, 0.55)
    if k.store is stores["branched"]:
        k.allocate = k.allocate.replace("empty", "zeros")
    k.result, k.values = "out - spare * 3", k.values * Range(7)


@STORES.add(6)
def transposed(b: Builder, k: Kernel) -> None:
    """The output is a transposed view, of which some lanes keep what they held."""
    require(k.allocate == "out = src.new_empty(rows, n)")
    k.allocate = "out = (src.t().contiguous() + 1).t()"
    k.parameters += [Parameter("out_row", "out.stride(0)"), Parameter("out_col", "out.stride(1)")]
    k.store = ["tl.store(out + r * out_row + c * out_col, v, mask=mask & (c != 1))"]
    k.result, k.values = "out * 2", (k.values + k.source.range + Range(1)) * Range(2)


@STORES.add(1)
def into_view(b: Builder, k: Kernel) -> None:
    require(k.elementwise)
    k.allocate = "whole = src.new_ones(2, n)\nout = whole[1]"
    k.store, k.result = [_put()], "(whole[0] + whole[1]).reshape(src.shape)"
    k.values += Range(1)


@STORES.add(1.5)
def accumulating(b: Builder, k: Kernel) -> None:
    require(k.elementwise)
    k.allocate = "out = " + b.variant(
        "accumulator", {"computed": "src + 1", "cloned": "src.clone()"}
    )
    k.store = [_put("v + tl.load(out + offs, mask=mask)")]
    k.tuning_options, k.values = ['restore_value=["out"]'], k.values + k.source.range + Range(1)


@STORES.add(2.5)
def in_place(b: Builder, k: Kernel) -> None:
    """Write over the input, reading it through the same pointer or from a clone."""
    require(k.elementwise and not b.has("grad"))
    k.allocate, k.store, k.in_place = "out = src", [_put()], True
    k.tuning_options = ['restore_value=["out"]']
    if b.maybe("kernel.reads-clone", 0.5):
        k.set(Parameter("src", "src.clone()"))
        if b.maybe("kernel.writes-first", 0.6):
            k.preamble += [_put("-1"), "tl.debug_barrier()"]
    k.result = b.variant("in-place-result", {"computed": "out + 1", "copy": "out.clone()"})
    k.values += Range(1)
