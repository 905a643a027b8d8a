"""Parts of torch and of Python that Dynamo models specially, each with guards of its own."""

from generators.builder import Builder, require
from generators.families.state.changes import change_and_undo, read
from generators.features import statement
from generators.model import Place


@statement("wrappers", 1)
def pytree(b: Builder) -> None:
    """Map over a nest of containers, or flatten it."""
    t = b.plain_tensor(most=200)
    nests = {
        "list": f"[{t}, 2]",
        "dict": f'{{"b": {t}, "a": (3, None)}}',
        "ordered-dict": f"collections.OrderedDict(b={t}, a=[3])",
        "deque": f"collections.deque([{t}, 2])",
    }
    nest = b.variant("nest", nests, 0.75)
    uses = {
        "map-only": f"tree_map_only(torch.Tensor, lambda v: v * 2, {nest})",
        "map": f"torch.utils._pytree.tree_map(lambda v: (v, 1), {nest})",
        "leaves": f"torch.utils._pytree.tree_leaves({nest})",
        "registry": "len(torch.utils._pytree.SUPPORTED_NODES) > 0",
    }
    b.observe(b.variant("pytree", uses, 0.7))


@statement("wrappers", 1)
def builtin_callable(b: Builder) -> None:
    """Call something that is implemented in C, or made on the spot by the standard library."""
    t, cls = b.plain_tensor(most=200), b.name("Table")
    kinds = {
        "class-method": (f"class {cls}(dict):\n    pass", f'list({cls}.fromkeys("ab", 2).items())'),
        "tuple-getter": (
            f'{cls} = collections.namedtuple("{cls}", "first second")',
            f"{cls}.second.__get__({cls}(1, {t} + 1))",
        ),
        "new-namedtuple": ("", f'tuple(collections.namedtuple("Pair", "a b")({t} + 1, 2))'),
        "method-descriptor": ("", f'str.upper("ab"), list.__len__([{t}])'),
        "getter": ("", f'operator.itemgetter(1)((0, {t} + 1)), operator.attrgetter("ndim")({t})'),
        "sort-key": ("", "sorted([3, -4, 1], key=functools.cmp_to_key(lambda a, b: b - a))"),
        "skipped-under-no-grad": ("", "callable(torch.no_grad()(os.getpid))"),
        "sparse": ("", "torch.sparse_csr_tensor([0, 1], [0], [2.0], (1, 1)).to_dense()"),
    }
    support, use = b.variant("builtin-callable", kinds, 0.87)
    if support:
        b.emit(Place.MODULE, support, cls)
    if "sparse" in use:
        b.note("breaks")
    b.observe(use)


@statement("guards", 0.3)
def optimizer_step(b: Builder) -> None:
    """The trace takes an optimizer's step, and the learning rate changes between calls."""
    require(not b.has("mode"))
    weight, optimizer = b.name("weight"), b.name("optimizer")
    momentum = ", momentum=0.5" * b.maybe("optimizer.momentum", 0.5)
    code = (
        f"{weight} = torch.ones(2, device=device, requires_grad=True)\n"
        f"{weight}.grad = torch.ones(2, device=device)\n"
        f"{optimizer} = torch.optim.SGD([{weight}], lr=0.5{momentum})"
    )
    b.note("breaks")  # torch.optim breaks the graph on purpose
    b.emit(Place.SETUP, code, optimizer, weight)
    b.emit(Place.BODY, f"{optimizer}.step()", writes=(weight,))
    b.show(weight)
    rate = f'{optimizer}.param_groups[0]["lr"] = '
    change_and_undo(b, rate + "2.0", rate + "0.5", optimizer)


_WRAPPER = """\
class {name}(torch.Tensor):
    @staticmethod
    def __new__(cls, inner, gain):
        like = {{"dtype": inner.dtype, "device": inner.device}}
        return torch.Tensor._make_wrapper_subclass(cls, inner.shape, **like)

    def __init__(self, inner, gain):
        self.inner, self.gain = inner, gain

    def __tensor_flatten__(self):
        return ["inner"], self.gain

    @staticmethod
    def __tensor_unflatten__(parts, gain, size, stride):
        return {name}(parts["inner"], gain)

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        plain = tree_map_only(cls, lambda t: t.inner, args)
        return cls(func(*plain, **(kwargs or {{}})), args[0].gain)"""


@statement("guards", 0.4)
def wrapper_subclass(b: Builder) -> None:
    """The metadata of a tensor subclass that wraps another tensor changes between calls."""
    name, given = b.name("Scaled"), b.name("given")
    b.emit(Place.MODULE, _WRAPPER.format(name=name), name)
    made = f"{given} = {name}(torch.ones(3, device=device), {{}})"
    b.emit(Place.ARGUMENT, made.format(2), given)
    read(b, f"({given} + 1).inner * {given}.gain")
    change_and_undo(b, made.format(5), made.format(2), given)


@statement("guards", 0.2)
def copy_on_write(b: Builder) -> None:
    """A tensor argument becomes a lazy clone."""
    given = b.name("given")
    made = f"{given} = torch.ones(3, device=device)"
    b.emit(Place.ARGUMENT, made, given)
    read(b, f"torch._C._is_cow_tensor({given})")
    change_and_undo(b, f"{made}._lazy_clone()", made, given)
