"""Rewrites, as a worker applies them. Few of these tests compile."""

import ast
import re

import pytest

from corpus import BUNDLED
from fuzz.search.programs import CannotRewrite, rewritten
from generators.rewrites import Leads, growth
from oracles.case import Case
from oracles.verdict import Stage, Verdict
from oracles.worker.process import Call

PLAIN = Case.parse("""
import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    def fn(x, y):
        a = x * 2.0 + y.permute(0, 1)
        x.clone().add_(1)
        c = y + 3
        b = a.cumsum(1) - c
        return b.sum(0, keepdim=True), a

    f = compile(fn, fullgraph=True)
    x = torch.arange(16.0, device=device).reshape(4, 4)
    y = torch.ones(4, 4, device=device)
    return [f(x, y), x]
""")
DIFFERENTIATED = Case.parse(
    PLAIN.source.replace("(4, 4, device=device)", "(4, 4).requires_grad_()")
)
KERNEL = Case.parse("""
import torch
import triton
import triton.language as tl


@triton.jit
def double(source, target, N: tl.constexpr):
    lanes = tl.arange(0, N)
    tl.store(target + lanes, tl.load(source + lanes) * 2)


def scenario(compile, device):
    def fn(x):
        out = torch.empty_like(x)
        double[(1,)](x, out, N=8)
        return out + 1

    return compile(fn)(torch.arange(8.0, device=device))
""")


def variants(runner, case, *only, count=8, leads=None):
    made = (
        rewritten(runner, case, str(key), leads or Leads(), PLAIN, only) for key in range(count)
    )
    return (new for new, names in made if names)


def run(case):
    exec(case.source, scope := {})
    return scope["scenario"](lambda fn, **options: fn, "cpu")


@pytest.mark.parametrize("name", sorted(growth.REWRITES))
def test_every_rewrite_gives_another_case(runner, name):
    case = DIFFERENTIATED if name == "memory-budget" else PLAIN
    new = next(variants(runner, case, name))
    assert ast.dump(ast.parse(new.source)) != ast.dump(ast.parse(case.source))
    assert new.hints.exact == (growth.REWRITES[name].kind is growth.Kind.STRUCTURE)


@pytest.mark.parametrize("name", ["helper", "closure", "property", "generator", "try", "loop"])
def test_moving_statements_keeps_the_results(runner, name):
    for new in variants(runner, PLAIN, name, count=4):
        assert repr(run(new)) == repr(run(PLAIN)), new.source


def test_an_argument_is_written_before_the_backward_pass_only_if_eager_mode_allows_it(runner):
    def case(read):
        return Case.parse(
            "import torch\n\ndef scenario(compile, device):\n"
            "    x, w = torch.ones(2), torch.ones(2, requires_grad=True)\n"
            f"    compile(lambda v: {read} * w)(x).sum().backward()\n"
            "    return w.grad.tolist(), x.tolist()\n"
        )

    assert run(next(variants(runner, case("v.exp2()"), "write-to-argument"))) == ([2, 2], [-1, -1])
    assert not any(variants(runner, case("v"), "write-to-argument", count=2))


def test_rewrites_nest(runner):
    def nested(new):
        helpers = [n for n in ast.parse(new.source).body if "helper" in getattr(n, "name", "")]
        return any(re.search(r"helper\d\(", ast.unparse(helper.body)) for helper in helpers)

    assert any(map(nested, variants(runner, PLAIN, "helper", count=20)))


def test_a_key_decides_the_result(runner):
    first, again = ([new.source for new in variants(runner, PLAIN, count=4)] for _ in range(2))
    assert first == again
    assert len(set(first)) == 4


def test_a_constant_changes_between_two_calls(runner):
    new = next(variants(runner, PLAIN, "constant-to-global"))
    values = re.findall(r"^ +LEVEL1 = (.*)", new.source, re.MULTILINE)
    assert len(set(values)) == 2


def test_no_number_of_a_setting_is_changed(runner):
    setting = "torch._functorch.config.activation_memory_budget = 0.5"
    case = Case.parse(PLAIN.source.replace("    f = compile", f"    {setting}\n    f = compile"))
    made = list(variants(runner, case, "change-number", count=60))
    assert made
    assert all(setting in new.source for new in made)


def test_an_argument_that_the_aim_names_leaves_its_default(runner):
    case = Case.parse(PLAIN.source.replace("a.cumsum(1)", "a.var(1)"))
    leads = Leads(operators=["aten.var"], words=["correction"])
    made = variants(runner, case, "change-argument", count=20, leads=leads)
    assert any("correction=" in new.source for new in made)


def test_a_case_is_cut_down_to_the_line_that_leads_to_the_aim(runner, make_case):
    lines = "a = x + 1", "b = x.sin()", "c = a.cumsum(0)", "d = b * 2", "e = x - d"
    case, leads = make_case("\n".join([*lines, "return c, e"])), Leads(lines=[lines[2]])
    made = list(variants(runner, case, "keep-one-result", leads=leads))
    assert made
    assert all("cumsum" in new.source and "sin" not in new.source for new in made)


def test_a_kernel_and_its_launch_stay_as_they_are(runner):
    def kernel(case):
        return [
            ast.dump(n) for n in ast.parse(case.source).body if getattr(n, "name", 0) == "double"
        ]

    assert not list(variants(runner, KERNEL, "change-size", "change-dtype", count=4))
    made = list(variants(runner, KERNEL))
    assert len(made) > 4
    assert all(kernel(new) == kernel(KERNEL) and "N=8" in new.source for new in made)


def test_the_statement_that_fills_an_empty_tensor_is_not_dropped(runner, make_case):
    filled = make_case("out = torch.empty_like(x)\nout.copy_(x)\nreturn out + 1")
    for case in KERNEL, filled:
        assert not any(variants(runner, case, "drop-statement", count=2))
    zeroed = Case.parse(filled.source.replace("empty_like", "zeros_like"))
    assert "copy_" not in next(variants(runner, zeroed, "drop-statement")).source


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_an_empty_tensor_is_not_returned_unfilled(runner, make_case, dtype):
    case = make_case(f"out = torch.empty_like(x, dtype=torch.{dtype})\nout.copy_(x)\nreturn out")
    assert not any(variants(runner, case, "drop-statement", count=2))
    assert any(variants(runner, case, "helper", count=2))


def test_a_function_that_guards_a_contract_is_kept_with_its_mark(runner, make_case):
    guard = "def checked(v):  # keep as it is while launch is used\n    return v[:2] * 3\n"
    made = list(variants(runner, make_case("return checked(x) + 1", guard), count=12))
    assert made and all(guard in new.source for new in made)


def test_the_methods_of_a_wrapper_subclass_stay_as_they_are(runner):
    def classes(source):
        return [ast.dump(node) for node in ast.parse(source).body if type(node) is ast.ClassDef]

    case = Case.read(BUNDLED / "subclass_view_offset_twice" / "case.py")
    made = list(variants(runner, case, count=20))
    assert made and all(classes(case.source)[0] in classes(new.source) for new in made)


def test_no_write_is_added_to_memory_that_overlaps_itself(runner, make_case):
    source = make_case("return x").source.replace("f(x)", "f(x.expand(3, 4))")
    for new in variants(runner, Case.parse(source), "add-write", count=4):
        writes = [line for line in new.source.splitlines() if re.match(r" +x[.\[]", line)]
        assert all("reshape(-1)" in write for write in writes)  # which copies it
    assert list(variants(runner, make_case("return x"), "add-write", count=4))


def test_a_script_is_rewritten_as_a_script(runner):
    script = "import torch\n@torch.compile\ndef f(x):\n    return x + 1\nprint(f(torch.ones(3, 2)))"
    made = list(variants(runner, Case.parse(script), count=4))
    assert made and all(new.is_script for new in made)


def test_a_case_whose_code_runs_after_its_end_is_rewritten(runner, make_case):
    case = make_case("return x + 1", result="f(x), (x + n for n in range(2))")
    assert list(variants(runner, case, count=2))


SPOILING = """
import torch

def answer(request, rehearse):
    if torch.cuda.is_available():
        torch.ones(2, device="cuda")[torch.tensor([5], device="cuda")].tolist()
    torch.kept = torch.inference_mode()
    torch.kept.__enter__()
    raise RuntimeError("the device is spoiled")
"""


def test_a_candidate_that_spoils_the_device_costs_only_its_worker(
    any_runner, monkeypatch, tmp_path
):
    (package := tmp_path / "spoiling").mkdir()
    (package / "__init__.py").write_text(SPOILING)
    monkeypatch.setattr("fuzz.search.programs._REWRITE", Call(package, "spoiling", "answer"))
    assert rewritten(any_runner, PLAIN, "key", Leads(), None) == (PLAIN, ())
    assert any_runner.run(PLAIN, Stage.DYNAMO).verdict is Verdict.PASS


def test_a_case_that_eager_mode_refuses_is_named(runner, make_case):
    with pytest.raises(CannotRewrite, match="ZeroDivisionError"):
        rewritten(runner, make_case("return 1 / 0"), "", Leads(), None)


def test_rewritten_cases_pass_on_a_sound_compiler(runner):
    for new in variants(runner, PLAIN, count=10, leads=Leads(backend="aot_eager")):
        outcome = runner.run(new)
        assert outcome.verdict in (Verdict.PASS, Verdict.GRAPH_BREAK), new.source
