import ast
from dataclasses import replace

import pytest

from corpus import BUNDLED, Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.explain import explain, find_cause, is_cured
from fuzz.explain.cure import Experiments
from fuzz.explain.site import first_site
from fuzz.explain.variants import variants
from fuzz.search.plan import Plan
from fuzz.values.judgement import Judgement
from oracles import switches
from oracles.case import Case
from oracles.cause import Site
from oracles.run import Probes
from oracles.verdict import Stage, Verdict

MODEL = """\
import torch
from torch import nn

class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.act = nn.Tanh(), nn.SiLU()

    def forward(self, x):
        y = self.first(x)
        y = self.act(y)
        return y * 2

torch.compile(nn.Sequential(nn.ReLU(), Block()))(torch.arange(4.0))
"""


def failure(runner, case):
    judgement = Judgement(case, runner.run(case))
    assert judgement.verdict.fails, judgement.outcome.message
    return judgement


@pytest.mark.slow
def test_a_model_is_explained_by_line_module_operator_and_a_workaround(model_runner):
    cause = explain(model_runner, failure(model_runner, Case.parse(MODEL)), deadline=0)
    assert (cause.line, cause.module, cause.module_type) == (11, "1.act", "SiLU")
    assert (cause.operator, cause.subsystem) == ("aten.silu", "decomposition (aten.silu)")
    worked_round = Case.parse(f"{cause.workaround}\n{MODEL}")
    assert model_runner.run(worked_round, fresh=True).verdict is Verdict.PASS


def test_one_compile_tells_a_repeat_from_another_bug(model_runner, make_case):
    first, again, other = (
        failure(model_runner, make_case(f"return {code}", backend='"inductor"'))
        for code in ("(x + 1).var()", "x.std() * 2", "x.var(correction=0) + x.cos()")
    )
    cause = find_cause(model_runner, first)
    assert (cause.cure, cause.operator) == (("lowering:aten.var",), "aten.var")
    assert [is_cured(model_runner, judgement, cause) for judgement in (again, other)] == [
        True,
        False,
    ]


def test_a_wrong_gradient_is_put_down_to_its_forward_operator(model_runner, make_case):
    body, result = "y = x * 2\ny = y.sin()\nreturn y.sum()", "f(x.requires_grad_()).backward(), x"
    case = make_case(body, backend='"inductor"', result=result)
    site, passes_before = first_site(Experiments(model_runner, failure(model_runner, case)))
    assert "y.sin()" in case.source.splitlines()[site.line - 1]
    assert (replace(site, line=None), passes_before) == (Site(operator="aten.sin"), True)


@pytest.mark.parametrize("method", ["sigmoid", "erfc"])
def test_a_fault_in_dynamo_is_put_down_to_its_line(faulty_runner, make_case, method):
    case = make_case(f"y = x + 1\ny = y.{method}()\ny = y * 2\nreturn y")
    cause = explain(faulty_runner, failure(faulty_runner, case), deadline=0)
    assert method in case.source.splitlines()[cause.line - 1]
    assert cause.workaround == f"end the compiled region before line {cause.line}"
    assert (cause.subsystem, cause.cure) == ("Dynamo", ())


def test_a_backward_pass_in_the_wrong_precision_is_worked_round_by_torchs_setting(runner):
    case = Case.read(BUNDLED / "backward_keeps_forward_autocast" / "case.py")
    cause = find_cause(runner, failure(runner, case))
    assert cause.workaround == "torch._functorch.config.backward_pass_autocast = 'off'"


def test_a_stale_graph_is_put_down_to_the_guards(runner, cases):
    stale = failure(runner, Case.read(cases / "intended" / "hook_added_later.py"))
    assert find_cause(runner, stale).subsystem == "guards"


@pytest.mark.parametrize(("backend", "works"), [("aot_eager", True), ("inductor", False)])
def test_a_workaround_must_hold_with_the_back_end_that_the_case_names(
    model_runner, make_case, backend, works
):
    """The hook is missed from Dynamo on, and only Inductor gets the variance wrong."""
    hook = "act.register_forward_hook(lambda *_: x * 9) and None"
    case = make_case(
        "return act(x).var()", "act = torch.nn.ReLU()", repr(backend), f"f(x), {hook}, f(x)"
    )
    stale = Judgement(case, model_runner.run(case, Stage.DYNAMO))
    cause = find_cause(model_runner, stale)
    assert cause.cure == (switches.NO_REUSE,)
    assert cause.workaround == (switches.advice(switches.NO_REUSE) if works else None)


def test_an_early_end_of_the_compiled_region_must_hold_with_that_back_end_too(
    model_runner, make_case
):
    body = "y = x.var()\ny = y + 1\nreturn y + torch.compiler.is_compiling()"
    for backend, works in [("eager", True), ("inductor", False)]:
        case = make_case(body, backend=repr(backend))
        failing = Judgement(case, model_runner.run(case, Stage.DYNAMO))
        experiments = Experiments(model_runner, failing)
        assert first_site(experiments)[1] is works


def test_an_option_and_a_setting_are_switched_off_whatever_the_case_says(runner, make_case):
    header = "torch._inductor.config.split_reductions = True"
    seen = "torch._inductor.config.split_reductions"
    case = make_case(f"return x + compiling * {seen}", header, '"inductor"', options=OPTION)
    assert "option:epilogue_fusion" in runner.run(case).steps
    off = ["option:epilogue_fusion", "setting:_inductor.config.split_reductions=False"]
    outcome = runner.run(case, None, off)
    assert (outcome.verdict, off[0] in outcome.steps) == (Verdict.PASS, False)


OPTION = ', options={"epilogue_fusion": False}'


def test_the_lines_of_the_compiler_are_listed_only_when_asked(runner, make_case):
    case = make_case("return x.flip(0)", backend='"aot_eager"')
    executed = runner.run(case, Stage.DYNAMO, probes=Probes(lines=True)).executed
    assert any(p.startswith("torch/_dynamo/variables/tensor.py:TensorVariable.") for p in executed)
    assert runner.run(case).executed == ()


def test_a_variant_has_one_edit_and_leaves_kernels_alone(cases):
    case = Case.read(cases / "verdicts" / "kernel_never_compiled.py")
    lines = set(ast.unparse(ast.parse(case.source)).splitlines())
    changed = [set(variant.source.splitlines()) - lines for variant in variants(case, ())]
    assert len(changed) > 3
    assert all(
        len(new) == 1 and "tl." not in min(new) and "BLOCK" not in min(new) for new in changed
    )


@pytest.mark.slow
def test_the_command_explains_a_file_and_refuses_when_nothing_fails(
    cli, cases, tmp_path, make_case
):
    (tmp_path / "mine.py").write_text(make_case("return x.erfc()").source)
    words = "explain", "mine.py", "--device", "emulated", "--against", "none"
    done = cli(*words, "--patch", cases / "patches" / "faulty.py", "--save", json=True)
    (result,) = done.json["results"]
    assert (done.status, result["severity"]) == (0, "normal")
    assert {"line", "module", "operator", "subsystem", "functions", "workaround"} <= {
        *result["cause"]
    }
    assert "return x.erfc()" in done.out
    issue = cli(*done.out.rpartition("python -m fuzz ")[2].split())
    assert result["cause"]["workaround"] in issue.out
    passing = cli(*words, json=True)
    assert (passing.status, passing.json["results"][0]["cause"]) == (2, None)


@pytest.mark.slow
def test_saving_a_larger_script_keeps_the_entrys_case_and_its_origin(
    cli, cases, tmp_path, make_case, faulty_runner, examine, minimize
):
    campaign = Campaign(faulty_runner, corpus := Corpus(tmp_path / "fuzz-corpus"), Plan(7))
    examine(campaign, make_case("return x.erfc()"))
    minimize(campaign)
    (before,) = corpus.entries()
    files = corpus.files(before)
    (tmp_path / "mine.py").write_text(make_case("y = x.cos() + 1\nreturn y.erfc() * 2").source)
    patch = "--patch", cases / "patches" / "faulty.py"
    assert before.id in cli("explain", "mine.py", "--device", "emulated", *patch, "--save").out
    (after,) = corpus.entries()
    assert (after.seed, after.origin, after.minimized) == (7, "fuzzer", True)
    assert corpus.files(after) == files
