"""A label never excuses a regression.

Each case is in two forms: one that earns its label, and a plain one. On the patched target it takes
the first, so that the reference passes where the target gets a labelled failure.
"""

import textwrap
from pathlib import Path

import pytest

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.runner import Runner, Setup
from fuzz.search.plan import Plan
from fuzz.triage.confirm import judge
from oracles.case import Case
from oracles.judge import intended, refusals
from oracles.target import Device, Target

INTENDED = Path(__file__).parents[1] / "cases" / "intended"
FILES = {
    "module-hooks-unguarded": "hook_added_later",
    "parameter-aliasing-unguarded": "parameters_become_aliased",
    "function-defaults-unguarded": "constant_default_rebound",
    "function-attributes-unguarded": "closure_function_rebound",
    "dict-tensors-unguarded": "parameter_dtype_changed",
    "lru-cache-traced-through": "lru_cache_bypassed",
}
FULL = {"options": ", fullgraph=True"}
AOT = {"backend": '"aot_eager"'}
KERNEL = """
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({}, pre_hook=lambda args: None)], key=[])
    @triton.jit
    def fill(out):
        tl.store(out, 1.0)
"""
CATCHING = "def caught(f, x):\n    try:\n        f(x)\n    except KeyError:\n        return 1"
BODIES = {
    "random-streams-differ": (
        "if compiling:\n    x = x + torch.rand(9).sum() * 0\nreturn x + torch.rand(4)",
        AOT,
    ),
    "half-precision-kept-wide": (
        "return ((x.half() + 4096) > 4096).float()",
        {"backend": '"inductor"'},
    ),
    "exception-under-fullgraph": (
        "raise KeyError",
        {"header": CATCHING, "result": "caught(f, x)", **FULL},
    ),
    "backward-traced-ahead": (
        "return (x * W) // 2",
        {"header": "W = torch.ones((), requires_grad=True)", **AOT},
    ),
    "recompile-limit": (
        "return x + len(S)",
        {"header": "S = []", "result": "[(S.append(0), f(x)) for _ in range(12)]", **FULL},
    ),
    "data-dependent-branch": (
        "return x if x.sum().item() > 3 else -x",
        {"header": "torch._dynamo.config.capture_scalar_outputs = True", **FULL},
    ),
    "write-through-as-strided": ("x.view(2, 2).as_strided((1,), (1,)).add_(1)\nreturn x + 1", AOT),
    "region-needs-one-graph": (
        "return region(x)",
        {
            "header": "@torch.compiler.nested_compile_region\ndef region(x):\n    torch._dynamo.graph_break()\n    return x + 1"
        },
    ),
    "custom-operator-needs-fake": (
        "return twice(x)",
        {
            "header": "@torch.library.custom_op('case::twice', mutates_args=())\ndef twice(v: torch.Tensor) -> torch.Tensor:\n    return v * 2"
        },
    ),
    "subclass-gradient-type": (
        "return x * 2",
        {
            "header": "class Tagged(torch.Tensor): pass",
            "result": "f(x.requires_grad_()).backward(x.detach().as_subclass(Tagged)), x.grad.tolist()",
            **AOT,
        },
    ),
    "data-assigned-and-written": ("y = x * 2\nold = y[0]\ny.set_(x)\nreturn old.neg_()", AOT),
    "saved-buffers-donated": (
        "return x.relu().sum()",
        {
            "result": "[f(x.requires_grad_()).backward(retain_graph=keep) for keep in (False, True)]",
            "options": ", dynamic=True",
            **AOT,
        },
    ),
    "triton-option-unsupported": ("fill[(1,)](x)\nreturn x", {"header": KERNEL, **FULL}),
    "cuda-graph-output-reused": (
        "return x + 1",
        {
            "result": "[f(x) for _ in range(4)]",
            "backend": '"inductor"',
            "options": ', mode="reduce-overhead"',
        },
    ),
}
PLAIN_ON_THE_REFERENCE = """
    import sys

    if "fuzz_patch_0" not in sys.modules:
        def scenario(compile, device):
            return compile(lambda x: x + 1, backend="eager")(torch.ones(2))
"""


@pytest.fixture(scope="module")
def patched_gpu_runner(gpu_runner, cases):
    target = Target(device=Device.CUDA, patches=(cases / "patches" / "harmless.py",))
    with Runner(Setup(target, against="stock", jobs=1)) as started:
        yield started


def test_every_label_has_a_case_here_and_a_row_in_the_docs(cases):
    shortcuts = intended.CACHE_TRACED_THROUGH, intended.RANDOM_STREAMS, intended.HALVES_KEPT_WIDE
    labels = {*intended.SKIPPED_GUARDS, *refusals.REFUSALS, *shortcuts}
    page = (cases.parents[1] / "docs" / "cases.md").read_text()
    assert labels == {*FILES, *BODIES}
    assert [label for label in labels if f"`{label}`" not in page] == []


@pytest.mark.parametrize(
    "label",
    [pytest.param(n, marks=[pytest.mark.gpu] * n.startswith("cuda")) for n in [*FILES, *BODIES]],
)
def test_a_regression_that_earns_a_label_fails_the_gate(
    request, make_case, tmp_path, examine, label
):
    on_gpu = label.startswith("cuda")
    runner = request.getfixturevalue("patched_gpu_runner" if on_gpu else "faulty_runner")
    if label in FILES:
        source = (INTENDED / f"{FILES[label]}.py").read_text()
    else:
        source = make_case(BODIES[label][0], **BODIES[label][1]).source
    case = Case.parse(source + textwrap.dedent(PLAIN_ON_THE_REFERENCE))
    outcome = runner.run(case)
    assert outcome.intended == label, outcome.message
    gate = {"gate": "regression", "exitfirst": True}
    finding = examine(Campaign(runner, Corpus(tmp_path), Plan(1), **gate), case, outcome)
    runner.cancel.clear()
    assert finding.meets("regression")
    assert (finding.to_json()["intended"], finding.entry.severity) == (None, "high")


def test_a_label_holds_where_the_reference_earns_it_too(
    faulty_runner, make_case, tmp_path, examine
):
    case = Case.read(INTENDED / "hook_added_later.py")
    assert examine(Campaign(faulty_runner, Corpus(tmp_path), Plan(1), gate="any"), case) is None
    assert judge(faulty_runner, case).intended == "module-hooks-unguarded"
