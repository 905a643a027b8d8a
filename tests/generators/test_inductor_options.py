import ast
import functools
import importlib
import re
from pathlib import Path

import pytest
import torch
import triton.language as tl
from torch._inductor import config

from fuzz.search.programs import rewritten
from generators import Recipe, generate
from generators.inductor_options import OPTIONS, Device, Has, contents, usable_options
from generators.rewrites import Leads
from generators.tensors.operators import rewrites
from oracles.case import Case
from oracles.verdict import Verdict

EVERYTHING = ~Has.NOTHING


@functools.cache
def inductor_source():
    files = Path(torch._inductor.__file__).parent.rglob("*.py")
    return "\n".join(path.read_text() for path in files if path.name != "config.py")


def options_of(source):
    calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.keyword))
    return next((ast.literal_eval(node.value) for node in calls if node.arg == "options"), {})


def drawn_with(*features, count=12, **fields):
    favoured = frozenset(features)
    return [generate(Recipe(3, n, ("tensors",), favoured=favoured, **fields)) for n in range(count)]


def assert_is_a_change(settings):
    for name, value in settings.items():
        assert name in torch._inductor.list_options()
        assert value != functools.reduce(getattr, name.split("."), config), name
        assert re.search(rf"config\.{name}\b", inductor_source()), name


@pytest.mark.parametrize("name", OPTIONS)
def test_an_option_exists_is_read_and_is_not_the_default(name):
    assert_is_a_change(OPTIONS[name].settings)


def test_so_is_each_option_that_a_line_asks_for():
    rules = "permuted-product", "pointwise-convolution", "folded-into-weights", "split-and-join"
    asked = {}
    for program in drawn_with("tensors.rewrites", *(f"op.{rule}" for rule in rules), count=20):
        assert_is_a_change(settings := options_of(program.source))
        asked |= settings
    wanted = {"permute_fusion", "conv_1x1_as_mm", "efficient_conv_bn_eval_fx_passes"}
    assert wanted | {"pre_grad_fusion_options"} <= set(asked)


def test_each_pass_that_a_line_switches_on_has_patterns():
    passes = importlib.import_module("torch._inductor.fx_passes.split_cat")
    fusions = importlib.import_module("torch._inductor.fx_passes.group_batch_fusion")
    assert all(passes.PRE_GRAD_PATTERNS[name].patterns for name in rewrites._SPLIT_CAT)
    assert all(passes.POST_GRAD_PATTERNS[name].patterns for name in rewrites._SPLIT_CAT_LATER)
    assert all(set(names) <= set(fusions.PRE_GRAD_FUSIONS) for names in rewrites._BATCHED.values())


COMPARING = """
import re

import torch
import torch.nn.functional as F
from torch._inductor.utils import run_and_get_code


def scenario(compile, device):
    def fn(x):
        return {expression}

    x = (torch.arange(torch.Size({shape}).numel(), device=device) % 3.0).view({shape})
    codes = []
    for options in ({{}}, {settings}):
        result, code = run_and_get_code(compile(fn, options=options), x)
        codes.append(re.sub("#.*", "", "".join(code)))
    assert not codes[0] or codes[0] != codes[1], "the same code"
    return result
"""
_SUM = "x.sum(1)", (4, 32)
_CHAIN = "((x @ x + 1).relu() @ x).cumsum(0) @ x @ x", (4, 4)
WITNESSES = {
    "tensor-descriptors": ("x + 1", (4, 32)),
    "nd-tiling": ("x[:, :5] + 1", (8, 8)),
    "tiled-reductions": ("x[:, :5].sum()", (8, 8)),
    "combo-kernels": ("x[1:] + 1, x[2:] * 2", (8, 8)),
    "no-unrolling": ("x.sum(1)", (4, 3)),
    "early-buffers": ("(y := (x.sin() + x.flip(0)).cos()) + y.mT", (8, 8)),
    "no-split-reductions": ("x.sum()", (9001,)),
    "cooperative-reductions": ("x.sum()", (33000,)),
    "no-online-softmax": ("x.softmax(1)", (2, 2050)),
    "aggressive-fusion": ("x + 1, torch.arange(8, device=device)", (8,)),
    "small-fusions": ("[x + n for n in range(1, 6)]", (8,)),
    "memory-planning": _CHAIN,
    "no-buffer-reuse": _CHAIN,
    "padded-strides": ("(x + 1).cumsum(0).cumsum(1).sum(0)", (9, 37)),
    "channels-last-convolutions": ("F.conv2d(x + 1, x[:, :2] * 2, groups=2)", (4, 4, 4, 4)),
    "padded-products": ("(x @ x).sum(1)", (5, 5)),
    "pointwise-cat": ("torch.cat([x @ x, x.mT @ x])", (4, 4)),
    "max-autotune": ("x @ x", (8, 8)),
    "no-epilogues": ("(x @ x).relu()", (8, 8)),
    "tuned-convolutions": ("F.conv2d(x, x[:, :, :3, :3])", (4, 4, 4, 4)),
    "emulated-casts": ("(x.half() + 1) * 2", (8,)),
}
"""Code and a shape on which an option acts, where a plain sum will not do."""


def compare_code(runner, settings, expression, shape):
    source = COMPARING.format(expression=expression, shape=shape, settings=settings)
    return runner.run(Case.parse(source))


@pytest.mark.parametrize("name", usable_options(Device.EMULATED, EVERYTHING))
def test_an_option_for_the_emulated_device_changes_the_code_there(runner, name):
    expression, shape = WITNESSES.get(name, _SUM)
    assert OPTIONS[name].needs in contents(expression, [(shape, "float32", False)])
    outcome = compare_code(runner, OPTIONS[name].settings, expression, shape)
    assert outcome.verdict is Verdict.PASS, outcome.message
    assert outcome.compiled


def test_an_idle_option_would_be_noticed(runner):
    assert "the same code" in compare_code(runner, {"epilogue_fusion": False}, *_SUM).message


def test_block_pointers_are_drawn_only_if_triton_has_them():
    usable = usable_options(Device.EMULATED, EVERYTHING)
    assert ("block-pointers" in usable) == hasattr(tl, "advance")


def test_memory_is_planned_only_without_gradients():
    programs = drawn_with("tensors.memory", "option.memory-planning", backend="inductor", count=20)
    seen = {("memory_planning" in p.source, "backpropagate(" in p.source) for p in programs}
    assert {(True, False), (False, True)} <= seen
    assert (True, True) not in seen


def test_some_padded_products_have_unaligned_sizes():
    wanted = "tensors.rewrites", "op.mm", "option.padded-products"
    unaligned = 0
    for program in drawn_with(*wanted, gpu=True):
        if "force_shape_pad" in program.source:
            exec(program.source, case := {"__name__": "case"})
            with torch.profiler.profile(record_shapes=True) as run:
                case["scenario"](lambda function, **options: function, "cpu")
            torch.use_deterministic_algorithms(False)
            shapes = [event.input_shapes[1] for event in run.events() if event.name == "aten::mm"]
            unaligned += any(size % 4 for shape in shapes for size in shape)
    assert unaligned >= 3


def test_the_cpu_device_gets_no_option_of_triton():
    wanted = "tensors.graph", "option.looped-reductions", "option.nd-tiling"
    for cpp in (False, True):
        programs = drawn_with(*wanted, count=6, cpp=cpp)
        assert any('"triton.' in program.source for program in programs) != cpp


def test_a_rewrite_adds_only_options_that_can_act_even_if_the_aim_names_others(runner, make_case):
    case = make_case("return x + 1", backend='"inductor"')
    leads = Leads(options=["force_layout_optimization", "triton.use_tensor_descriptor"])
    usable = usable_options(Device.EMULATED, Has.NO_GRADIENTS)
    for key in range(12):
        new, _ = rewritten(runner, case, str(key), leads, None, ["inductor-options"])
        added = set(re.findall(r"'([\w.]+)': ", new.source))
        whole = [o.settings for o in usable.values() if set(o.settings) <= added]
        assert added == {name for settings in whole for name in settings} != set()
