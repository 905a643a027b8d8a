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
    "dict-tensors-unguarded": "dict_tensor_data_swapped",
    "lru-cache-traced-through": "lru_cache_bypassed",
}
FULL, AOT, INDUCTOR = {"options": ", fullgraph=True"}, '"aot_eager"', '"inductor"'
HEADER = """
    import triton
    import triton.language as tl
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    torch._dynamo.config.capture_scalar_outputs = True
    W, SEEN = torch.ones((), requires_grad=True), []

    class Tagged(torch.Tensor):
        pass

    @torch.library.custom_op("case::twice", mutates_args=())
    def twice(v: torch.Tensor) -> torch.Tensor:
        return v * 2

    @torch.compiler.nested_compile_region
    def region(x):
        torch._dynamo.graph_break()
        return x + 1

    @triton.autotune([triton.Config({}, pre_hook=lambda args: None)], key=[])
    @triton.jit
    def fill(out):
        tl.store(out, 1.0)

    def caught(f, x):
        try:
            return f(x)
        except KeyError:
            return 1

    def backwards(f, x):
        for keep in (False, True):
            f(x.requires_grad_()).backward(retain_graph=keep)

    def tagged_gradient(f, x):
        f(x.requires_grad_()).backward(x.detach().as_subclass(Tagged))
"""
BODIES = {
    "random-streams-differ": (
        "return x + (torch.rand(9)[5:] if compiling else torch.rand(4))",
        {"backend": AOT},
    ),
    "half-precision-kept-wide": (
        "return x.half() * 40000 / 64",
        {"backend": INDUCTOR},
    ),
    "exception-under-fullgraph": ("raise KeyError", {"result": "caught(f, x)", **FULL}),
    "backward-traced-ahead": ("return (x * W) // 2", {"backend": AOT}),
    "recompile-limit": (
        "return x + len(SEEN)",
        {"result": "[(SEEN.append(0), f(x)) for _ in range(12)]", **FULL},
    ),
    "data-dependent-branch": ("return x if x.sum().item() > 3 else -x", FULL),
    "write-through-as-strided": (
        "x.view(2, 2).as_strided((1,), (1,)).add_(1)\nreturn x + 1",
        {"backend": AOT},
    ),
    "region-needs-one-graph": ("return region(x)", {}),
    "custom-operator-needs-fake": ("return twice(x)", {}),
    "subclass-gradient-type": ("return x * 2", {"result": "tagged_gradient(f, x)", "backend": AOT}),
    "data-assigned-and-written": (
        "y = x * 2\nold = y[0]\ny.set_(x)\nreturn old.neg_()",
        {"backend": AOT},
    ),
    "saved-buffers-donated": (
        "return (x * 2).exp().sum()",
        {"result": "backwards(f, x)", "options": ", dynamic=True", "backend": AOT},
    ),
    "triton-option-unsupported": ("fill[(1,)](x)\nreturn x", FULL),
    "flex-head-too-narrow": (
        "return flex_attention(*x.repeat(3, 1, 1, 4, 2))",
        {"backend": INDUCTOR},
    ),
    "flex-tiles-do-not-fit": (
        "mask = create_block_mask(lambda b, h, i, j: i >= j, 1, 1, 128, 128, 'cpu', 48)\n"
        "return flex_attention(*x.repeat(3, 1, 1, 128, 4), block_mask=mask)",
        {"backend": INDUCTOR},
    ),
    "flex-table-read-twice": (
        "table, qkv = x * W, (x * W).repeat(3, 1, 1, 4, 4)\n"
        "return flex_attention(*qkv, lambda s, b, h, i, j: s + table[i] * table[j]).sum()",
        {"result": "f(x).backward()", "backend": INDUCTOR},
    ),
    "cuda-graph-output-reused": (
        "return x + 1",
        {
            "result": "[f(x) for _ in range(4)]",
            "backend": INDUCTOR,
            "options": ', mode="reduce-overhead"',
        },
    ),
}
MARKS = {"cuda": pytest.mark.gpu, "flex": pytest.mark.slow}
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
    [pytest.param(n, marks=MARKS.get(n.partition("-")[0], ())) for n in [*FILES, *BODIES]],
)
def test_a_regression_that_earns_a_label_fails_the_gate(
    request, make_case, tmp_path, examine, label
):
    on_gpu = label.startswith("cuda")
    runner = request.getfixturevalue("patched_gpu_runner" if on_gpu else "faulty_runner")
    if label in FILES:
        source = (INTENDED / f"{FILES[label]}.py").read_text()
    else:
        source = make_case(BODIES[label][0], HEADER, **BODIES[label][1]).source
    case = Case.parse(source + textwrap.dedent(PLAIN_ON_THE_REFERENCE))
    outcome = runner.run(case)
    if label == "dict-tensors-unguarded" and outcome.verdict == "pass":
        pytest.skip("no case is known to earn this label on this torch")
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
