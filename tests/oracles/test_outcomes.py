"""What an outcome says beside a difference: the kind of failure, its stage and the cache."""

from fuzz.triage.confirm import judge
from oracles.case import Case
from oracles.verdict import Stage, Verdict


def test_a_refusal_is_a_graph_break_and_any_other_exception_a_crash(runner, make_case):
    refused = make_case("torch._dynamo.graph_break()", options=", fullgraph=True")
    assert runner.run(refused).verdict is Verdict.GRAPH_BREAK
    crash = runner.run(make_case("return x + 1", backend="lambda graph, inputs: 1 / 0"))
    assert (crash.verdict, crash.kind) == (Verdict.CRASH, "ZeroDivisionError")


def test_a_case_that_was_never_compiled_says_so(runner, make_case):
    assert runner.run(make_case("return x + 1")).compiled
    assert not runner.run(make_case("return x + 1", result="fn(x)")).compiled
    many = "[f(x.to(d)[:n]) for d in (torch.int8, torch.int16, torch.half) for n in range(4)]"
    assert not runner.run(
        make_case("return x + 1", result=many, options=", dynamic=False")
    ).compiled


def test_the_stage_is_the_first_that_shows_the_failure(runner, make_case):
    early = make_case("return x + compiling", backend='"inductor"')
    assert judge(runner, early).outcome.stage is Stage.DYNAMO
    header = """
        from torch._inductor import lowering
        lowering.lowerings[torch.ops.aten.erfc.default] = lambda x: 1 / 0
    """
    late = make_case("return x.erfc()", header, backend='"inductor"')
    outcome = runner.run(late, fresh=True)
    assert (outcome.verdict, outcome.stage) == (Verdict.CRASH, Stage.INDUCTOR)
    assert runner.run(late, Stage.AOT, fresh=True).verdict is Verdict.PASS


def test_a_worker_passes_on_nothing_that_a_case_changed(runner):
    source = """
import os, torch

def scenario(compile, device):
    assert "LEFT_BEHIND" not in os.environ and torch.is_grad_enabled()
    assert torch.get_default_dtype() is torch.float32 and not torch.is_autocast_enabled("cpu")
    assert not torch._dynamo.config.capture_scalar_outputs
    os.environ["LEFT_BEHIND"] = "1"
    torch.set_grad_enabled(False), torch.set_default_dtype(torch.float64)
    torch.set_autocast_enabled("cpu", True)
    torch.autograd.forward_ad.enter_dual_level()
    torch._dynamo.config.capture_scalar_outputs = True
"""
    assert [runner.run(Case.parse(source)).verdict for _ in range(3)] == [Verdict.PASS] * 3


def test_a_wrong_result_needs_the_cache_only_if_it_is_right_without(any_runner, make_case):
    def run(bias):
        header = """
            def hits():
                return torch._dynamo.utils.counters["aot_autograd"]["autograd_cache_hit"]

            def twice(f, x):
                before = hits()
                f(x), torch._dynamo.reset_code_caches()
                return f(x) + (hits() > before)
        """
        body = f"return x + {bias}"
        return any_runner.run(make_case(body, header, '"inductor"', result="twice(f, x)"))

    only_on_a_hit, always = run("1"), run("compiling")
    assert (only_on_a_hit.verdict, only_on_a_hit.needs_cache) == (Verdict.WRONG, True)
    assert (always.verdict, always.needs_cache) == (Verdict.WRONG, False)


def test_a_wrong_result_needs_the_cache_though_a_hit_spares_it_many_recompiles(runner, make_case):
    header = """
        def ranks(f, x):
            if torch._inductor.config.fx_graph_cache:
                counts = torch._dynamo.utils.counters["inductor"]
                counts["fxgraph_cache_hit"] += 1
                return f(x) + hasattr(f, "__wrapped__")
            return [f(x.view(*[1] * rank, 4)) for rank in range(10)][0]
    """
    case = make_case("return x + 1", header, result="ranks(f, x)", options=", fullgraph=True")
    outcome = runner.run(case)
    assert (outcome.verdict, outcome.needs_cache) == (Verdict.WRONG, True)


def test_a_stage_is_named_only_if_it_shows_the_same_difference(model_runner, make_case):
    case = make_case("return x.var(), x + compiling", backend='"inductor"')
    outcome = judge(model_runner, case).outcome
    assert (outcome.stage, outcome.where) == (Stage.INDUCTOR, "result[0]")
