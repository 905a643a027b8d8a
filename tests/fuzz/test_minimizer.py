import math

import pytest

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.reduce import passes, portable
from fuzz.reduce.kept import Kept
from fuzz.reduce.problem import Problem
from fuzz.reduce.reduce import reduce, verify
from fuzz.reduce.text import Text, tidied
from fuzz.runner import Runner, Setup
from fuzz.search.plan import Plan
from fuzz.triage.confirm import judge
from fuzz.values.failure import Failure
from fuzz.values.judgement import Judgement
from generators import Recipe, generate
from oracles.case import Case
from oracles.cause import Cause
from oracles.target import Device, Target
from oracles.verdict import Stage, Verdict


def reduced(runner, judgement, recipe=None, jobs=1, deadline=math.inf):
    failure = Failure(judgement, judgement.case.source, recipe)
    return verify(runner, judgement, reduce(runner.limited(deadline, jobs), failure))


def long_script(culprits):
    layers = "".join(
        f"class Layer{n}(torch.nn.Module):\n"
        f'    """Layer {n} of the model."""\n\n'
        f"    def forward(self, x):\n"
        f"        # scale, then shift\n"
        f"        y = x * {n + 1}\n"
        f"        return (y / {n + 1} + 0.25){culprits.get(n, '')}\n\n\n"
        for n in range(16)
    )
    calls = "".join(f"    x = Layer{n}()(x)\n" for n in range(16))
    return (
        f"import os\nimport torch\n\n\n{layers}def model(x):\n{calls}    return x\n\n\n"
        'if __name__ == "__main__":\n    print(os.name)\n'
        '    print(torch.compile(model, backend="eager")(torch.randn(4)))\n'
    )


@pytest.mark.slow
def test_a_large_generated_program_shrinks_to_the_one_operation(faulty_runner):
    recipes = (Recipe(2, index, ("tensors",), backend="eager") for index in range(500))
    recipe = next(
        r for r in recipes if ".sigmoid()" in (p := generate(r)).source
        if Case.parse(p.source).lines > 45
        if "relu" not in p.source  # the patch has a fault there too
        if "option.fullgraph" not in p.feature_names
        if (found := judge(faulty_runner, Case.parse(p.source)))
        if found.is_regression
        if found.verdict is Verdict.WRONG
    )  # fmt: skip
    original = judge(faulty_runner, Case.parse(generate(recipe).source))
    reduction = reduced(faulty_runner, original, recipe, jobs=2)
    result = reduction.judgement
    assert reduction.finished
    assert original.case.lines > 45
    assert result.case.lines <= 7
    assert ".sigmoid()" in result.case.source
    assert 'backend="eager"' in result.case.source
    assert (result.verdict, result.outcome.stage) == (Verdict.WRONG, Stage.DYNAMO)
    assert result.is_regression


@pytest.mark.slow
def test_a_long_script_shrinks_and_keeps_its_failure(faulty_runner):
    source = long_script({9: ".sigmoid()"})
    assert len(source.splitlines()) >= 150
    result = reduced(faulty_runner, judge(faulty_runner, Case.parse(source)), jobs=3).judgement
    assert len(result.case.source.splitlines()) <= 20
    assert ".sigmoid()" in result.case.source


TWO_BUGS = "skip = True\nskip = not skip\ny = x.erfc() if skip else x\nreturn y.sigmoid()"


def test_a_reduction_does_not_drift_and_reports_the_other_bug(faulty_runner, make_case):
    reduction = reduced(faulty_runner, judge(faulty_runner, make_case(TWO_BUGS)))
    result = reduction.judgement
    assert result.verdict is Verdict.WRONG
    assert "erfc" not in result.case.source
    assert [crash.outcome.message for crash in reduction.other_crashes] == [
        "erfc is planted to fail"
    ]


def test_a_reduction_does_not_make_the_right_answer_nan(faulty_runner, make_case):
    problem = Problem(faulty_runner, judge(faulty_runner, make_case("return x.neg().relu() + 1")))
    nan, plain = (
        make_case(f"return x.neg().relu(){end}").source for end in (" / x.neg().relu()", "")
    )
    assert faulty_runner.run(Case.parse(nan)).verdict is Verdict.WRONG
    assert problem.first([("nan", nan), ("plain", plain)]) == "plain"


PASSING = "def passing(graph, inputs):\n    return graph"
DISPATCH = "class Hooks:\n    def __torch_function__(self):\n        pass"
FAKE = """
@torch.library.custom_op("case::copied", mutates_args=())
def copied(x: torch.Tensor) -> torch.Tensor:
    return x.clone()

copied.register_fake(torch.empty_like)
"""
REGISTERS = "def install(backend):\n    torch._dynamo.register_backend(backend)"


@pytest.mark.parametrize(
    ("header", "backend", "reported"),
    [
        (PASSING, '"eager"', True),
        (PASSING, "passing", False),
        (DISPATCH, '"eager"', False),
        (FAKE, '"eager"', False),
        (REGISTERS, '"eager"', False),
    ],
)
def test_another_crash_is_reported_unless_an_edit_may_have_broken_a_hook(
    faulty_runner, make_case, header, backend, reported
):
    case = make_case(TWO_BUGS, header, backend)
    problem = Problem(faulty_runner, judge(faulty_runner, case))
    edited = case.source.replace("skip = not skip", "pass")
    assert faulty_runner.run(Case.parse(edited)).verdict is Verdict.CRASH
    assert problem.first([(True, edited)]) is None
    assert bool(problem.other_crashes) == reported


def test_a_prune_hook_that_an_edit_broke_is_not_another_bug(faulty_runner, make_case):
    header = """
        import triton
        import triton.language as tl

        def prune(configs, named_args, **kwargs):
            return list(configs)

        @triton.autotune(
            [triton.Config({"N": 4})], key=[], prune_configs_by={"early_config_prune": prune}
        )
        @triton.jit
        def kernel(p, N: tl.constexpr):
            tl.store(p, N)
    """
    case = make_case("kernel[(1,)](x)\nreturn x.sigmoid()", header)
    broken = case.source.replace("list(configs)", "[c.kwargs for c in configs]")
    assert faulty_runner.run(Case.parse(broken)).verdict is Verdict.CRASH
    problem = Problem(faulty_runner, judge(faulty_runner, case))
    assert problem.best.verdict is Verdict.WRONG
    assert problem.first([(True, broken)]) is None
    assert problem.other_crashes == {}


def test_a_reduction_keeps_the_references_verdict(faulty_runner, make_case):
    original = judge(
        faulty_runner, make_case("y = x + compiling\nreturn (y - int(compiling)).sigmoid()")
    )
    result = reduced(faulty_runner, original).judgement
    assert original.is_regression
    assert result.is_regression
    assert ".sigmoid()" in result.case.source  # without it, both builds are wrong or neither


def test_a_reduction_drops_a_winner_that_the_failure_does_not_need(faulty_runner, make_case):
    case = make_case("return x.sigmoid()", 'FUZZ = {"winner": 3}')
    assert reduced(faulty_runner, judge(faulty_runner, case)).judgement.case.hints.winner is None


def test_a_spent_budget_gives_back_an_unfinished_case(faulty_runner, make_case):
    original = judge(faulty_runner, make_case("return x.sigmoid()"))
    reduction = reduced(faulty_runner, original, deadline=0)
    assert not reduction.finished
    assert reduction.judgement.case.source == original.case.source


@pytest.mark.parametrize(
    ("edit_pass", "before", "after"),
    [
        (passes.drop_statements, "if a:\n    b()\n", "if a:\n    pass\n"),
        (passes.unwrap_blocks, "with a:\n    b()  # ü\n    c()\n", "b()  # ü\nc()\n"),
        (
            passes.hollow_functions,
            "def f(self, a):\n    b = g(a)\n    return b\n",
            "def f(self, a):\n    return a\n",
        ),
        (passes.drop_decorators, "@a(\n    1,\n)\ndef f(): ...\n", "def f(): ...\n"),
        (passes.drop_items, 'f("ü", k=1, j=2)\n', 'f("ü", j=2)\n'),
        (passes.drop_items, "x = {1: 2, 3: 4}\n", "x = {1: 2}\n"),
        (
            passes.drop_parameters,
            "def f(a, b=1): return a\nf(1, 2)\n",
            "def f(a): return a\nf(1)\n",
        ),
        (
            passes.drop_parameters,
            "def f(a, b): return b\ng = compile(f)\ng(1, 2)\ncompile(f)(3, 4)\n",
            "def f(b): return b\ng = compile(f)\ng(2)\ncompile(f)(4)\n",
        ),
        (passes.lift_operands, "y = g(a + b).c\n", "y = (a + b).c\n"),
        (passes.inline_variables, "a = b + c\nd = a * 2\n", "d = (b + c) * 2\n"),
        (
            passes.inline_functions,
            "def f(a):\n    b = a\n    return b\ny = f(1)\n",
            "a = 1\nb = a\ny = b\n",
        ),
        (
            passes.inline_variables,
            "def f(b):\n    a = b\n    g(a)\nh(a)\n",
            "def f(b):\n    g(b)\nh(a)\n",
        ),
        (passes.inline_functions, "def f(a):\n    g(a)\nf(1)\nh()\n", "a = 1\ng(a)\nh()\n"),
        (
            passes.drop_handlers,
            "try:\n    a()\nexcept B:\n    b()\nexcept C:\n    c()\n",
            "try:\n    a()\nexcept C:\n    c()\n",
        ),
        (
            passes.drop_handlers,
            "try:\n    a()\nexcept (B, C) as error:\n    b()\n",
            "try:\n    a()\nexcept (B, C):\n    b()\n",
        ),
        (passes.unroll_loops, "for v in (1, 2):\n    g(v)\n", "v = 2\ng(v)\n"),
        (passes.lift_iterables, "y = [c for c in d if c]\n", "y = d\n"),
        (passes.simplify_grids, "k[lambda m: (n,)](x)\n", "k[(1,)](x)\n"),
        (passes.make_lambdas, "def f(a, *b):\n    return a\ng(k=f)\n", "g(k=lambda a, *b: a)\n"),
        (passes.join_lines, "f(\n    a,\n    b,\n)\n", "f(a, b)\n"),
        (passes.drop_brackets, "y = (f(x)).g((a))\n", "y = f(x).g((a))\n"),
        (passes.shrink_numbers, "f(64, 64, 3)\n", "f(2, 2, 3)\n"),
    ],
)
def test_a_pass_offers_its_edit(edit_pass, before, after):
    text = Text(before)
    assert after in [tidied(text.edited(edit)) for edit in edit_pass(text)]


def test_no_pass_takes_away_an_item_call_or_a_jit():
    text = Text("@triton.jit\ndef helper(): ...\ny = level.item()\n")
    assert [*passes.drop_decorators(text), *passes.lift_operands(text)] == []


def test_no_pass_touches_how_a_kernel_addresses_memory():
    text = Text(
        "@triton.jit\ndef k(p, n):\n    tl.store(p + tl.arange(0, 16) * 2, 1, mask=n > 10)\n"
        "def launch(x):\n    k[(triton.cdiv(x.numel(), 16),)](x.contiguous(), 32)\n"
        "def inlined(x):\n    k[(1,)](x.contiguous(), BLOCK=32)\n"
    )
    assert [
        *passes.lift_operands(text),
        *passes.drop_items(text),
        *passes.shrink_numbers(text),
    ] == []


def test_a_reduction_does_not_slide_to_a_bug_with_another_cure(model_runner, make_case):
    case = make_case("y = x.cos() * 1.0\nreturn x.var() + (y - y)", backend='"inductor"')
    failure = Judgement(case, model_runner.run(case), cause=Cause(cure=("lowering:aten.var",)))
    problem, other = Problem(model_runner, failure), case.source.replace("x.var() + (y - y)", "y")
    assert model_runner.run(Case.parse(other)).verdict is Verdict.WRONG
    assert problem.first([("cos", other), ("var", case.source.replace(" + (y - y)", ""))]) == "var"


@pytest.mark.parametrize(
    ("use", "moves"),
    [
        ("x + level.item()", True),
        ("x.add(x, alpha=level)", True),
        ("torch.stack([level, level]) + level.item()", False),
        ("kernel[(1,)](level, level.item())", False),
        ("launch(level) + level.item()", False),
        ("x", False),
    ],
)
def test_only_a_tensor_that_just_carries_a_number_stays_on_the_cpu(use, moves):
    text = Text(
        f"def launch(src): pass\ndef fn(x, level): return {use}\n"
        "level = torch.tensor(-1.5, dtype=torch.float64, device=device)\nf(x, level)\n"
        "level = torch.tensor(2.0, device=device)\ncompile(fn)(x, level)\n"
    )
    edited = [text.edited(edit) for edit in portable.keep_scalars_on_cpu(text)]
    on_cpu = text.source.replace(", device=device", "")
    assert edited == [on_cpu] * moves


def test_a_returned_number_can_fill_a_tensor_instead(runner):
    source = """import torch
def scenario(compile, device):
    def fn(k):
        return k / 4
    return compile(fn, backend="inductor", dynamic=True)(5)
"""
    text = Text(source)
    (edit,) = portable.fill_with_numbers(text)
    filled = text.edited(edit)
    assert "return torch.full((2,), k / 4, dtype=torch.float64, device=device)" in filled
    outcome = runner.run(Case.parse(filled))
    assert (outcome.verdict, outcome.compiled, outcome.operators) == (
        Verdict.PASS,
        True,
        ("aten.div", "aten.full"),
    )
    namespace = {}
    exec(filled, namespace)
    assert namespace["scenario"](lambda fn, **options: fn, "cpu").tolist() == [1.25, 1.25]
    assert not list(portable.fill_with_numbers(Text(filled)))


@pytest.mark.parametrize(
    ("value", "is_number"),
    [
        ("math.sqrt(abs(s + 1))", True),
        ("x.shape[-1] // k", True),
        ("level.tolist()[0]", True),
        ("torch.sym_max(s, k) if k > 1 else -s", True),
        ("x + s", False),
        ("abs(x)", False),
        ("x[k]", False),
        ("helper(s)", False),
        ("unknown", False),
        ("'text'", False),
    ],
)
def test_only_the_numbers_among_several_results_fill_tensors(value, is_number):
    text = Text(
        "def scenario(compile, device):\n    x = torch.ones(2)\n    k = 3\n"
        "    def fn(x, level, k):\n        s = level.item()\n        s = s * 2\n"
        f"        seen = {value}\n        return x, seen, 5\n"
    )
    full = "x, torch.full((2,), seen, dtype=torch.float64, device=device), 5"
    edited = [text.edited(edit) for edit in portable.fill_with_sure_numbers(text)]
    assert edited == [text.source.replace("x, seen, 5", full)] * is_number


@pytest.mark.parametrize("minimized", [True, False])
@pytest.mark.slow
def test_a_crash_of_inductor_over_a_bare_number_gets_a_tensor_on_the_device(
    tmp_path, examine, minimize, minimized
):
    patch = tmp_path / "negation.py"
    patch.write_text(
        "import operator\nfrom torch._inductor import config\n"
        "def planted(graph):\n"
        "    assert operator.neg not in [node.target for node in graph.nodes], 'planted'\n"
        "config.post_grad_custom_post_pass = planted\n"
    )
    source = """import torch
def scenario(compile, device):
    level = torch.tensor(2, device=device)
    def fn(level):
        s = -level.item()
        return s, torch.ones(2, device=device)
    compile(fn, fullgraph=True)(level)
"""
    with Runner(Setup(Target(device=Device.EMULATED, patches=(patch,)), jobs=1)) as runner:
        campaign = Campaign(runner, Corpus(tmp_path / "c"), Plan(1, 1))
        examine(campaign, Case.parse(source))
        if minimized:
            minimize(campaign)
    (finding,) = campaign.findings
    saved, outcome = finding.path.read_text(), finding.judgement.outcome
    assert (finding.judgement.verdict, outcome.stage) == (Verdict.CRASH, Stage.INDUCTOR)
    assert (finding.is_minimized, finding.failure.original) == (minimized, source)
    assert "return torch.full((2,), " in saved
    assert "torch.tensor(2)" in saved


def test_a_subclass_that_dispatches_stays_whole_or_goes():
    head = "class Boxed(torch.Tensor):\n    kept = 1\n"
    source = f"{head}    def __torch_dispatch__(cls): ...\nx = Boxed(1 + 2)"
    kept = Kept(source)
    assert kept.survive_in(source.replace("1 + 2", "1"))
    assert kept.survive_in("x = 1 + 2")
    assert not kept.survive_in(source.replace("    kept = 1\n", ""))
    assert Kept(f"{head}x = Boxed()").survive_in("class Boxed: ...\nx = Boxed()")
