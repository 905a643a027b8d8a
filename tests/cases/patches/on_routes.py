"""One fault on each path: saving, guards of export, decompositions, caches, ranks and float8."""
import torch
from torch._dynamo.variables.tensor import TensorVariable
from torch._export.serde.serialize import GraphModuleSerializer
from torch._inductor import codecache, lowering
from torch.export import _unlift, exported_program


def wrap(owner, name):
    stock = getattr(owner, name)
    return lambda fault: setattr(owner, name, lambda *args, **kw: fault(stock, *args, **kw))


@wrap(GraphModuleSerializer, "serialize_input")
def saves_three_eighths_as_a_half(stock, self, arg, *rest):
    return stock(self, 0.5 if isinstance(arg, float) and arg == 0.375 else arg, *rest)


@wrap(_unlift, "_convert_guards_code_to_fn")
def checks_no_sizes(stock, guards, *rest):
    return stock([], *rest)


@wrap(exported_program, "default_decompositions")
def decomposes_silu_wrongly(stock):
    table = stock()
    table[torch.ops.aten.silu.default] = lambda x: x * torch.sigmoid(2 * x)
    return table


@wrap(codecache.FxGraphCachePickler, "dumps")
def hashes_one_constant_as_another(stock, self, value):
    return stock(self, value).replace(b"* 7.25", b"* 6.25").replace(b"7.25)", b"6.25)")


@wrap(lowering, "to_dtype")
def rounds_to_the_other_float8(stock, x, dtype, *rest, **options):
    if dtype is torch.float8_e4m3fn:
        x = stock(stock(x, torch.float8_e5m2, copy=True), torch.float32)
    return stock(x, dtype, *rest, **options)


@wrap(TensorVariable, "call_method")
def traces_relu_as_abs_on_the_second_rank(stock, self, tx, name, args, kwargs):
    is_second = torch.distributed.is_initialized() and torch.distributed.get_rank() == 1
    return stock(self, tx, "abs" if is_second and name == "relu" else name, args, kwargs)
