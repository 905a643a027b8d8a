"""Cases that are at fault themselves, and the poisoning that shows unwritten memory."""

import pytest

from oracles.case import Case
from oracles.verdict import Verdict


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("import os", "return x + 1, os.urandom(8)"),
        ("", "return torch.empty_like(x) if not compiling else x + 1234.5"),
        ("", "return x + undefined"),
    ],
)
def test_a_case_that_is_unsound_eagerly_is_invalid(any_runner, make_case, header, body):
    assert any_runner.run(make_case(body, header)).verdict is Verdict.INVALID


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ('compile(None, backend="eager")(x)', "Tensor, which is not callable"),
        ("compile(3)", "int, which is not callable"),
        ('compile(torch.neg, backend="indctor")(x)', "indctor"),
        ('compile(torch.neg, mode="fastest")(x)', "fastest"),
        ('compile(torch.neg, options={"no_such": 1})(x)', "no_such"),
        ('compile(torch.neg, mode="default", options={})(x)', "mode or options"),
        ("compile(full_graph=True)(torch.neg)(x)", "full_graph"),
        ("compile(torch.neg, True)(x)", "positional"),
    ],
)
def test_a_case_that_misuses_compile_is_invalid(any_runner, call, cause):
    head = "import torch\n\ndef scenario(compile, device):\n    x = torch.ones(2, device=device)\n"
    outcome = any_runner.run(Case.parse(f"{head}    return {call}\n"))
    assert outcome.verdict is Verdict.INVALID
    assert cause in outcome.message


def test_a_script_that_misuses_compile_is_invalid(runner):
    source = 'import torch\ntorch.compile(torch.neg, backend="indctor")(torch.ones(2))\n'
    assert runner.run(Case.parse(source)).verdict is Verdict.INVALID


OPERATOR = """
@torch.library.custom_op("case::unwritten", mutates_args=())
def unwritten(x: torch.Tensor) -> torch.Tensor:
    return {}
"""


@pytest.mark.parametrize(
    ("header", "unsound"),
    [
        ("import os", "x + os.urandom(1)[0] + os.urandom(1)[0] / 256"),
        ("", "(torch.empty_like(x) == 1.3057709929374801e36).float()"),
        ("", "(x.clone().resize_(8)[4:] == 1.3057709929374801e36).float()"),
        (OPERATOR.format("(torch.empty_like(x) == 1.3057709929374801e36).float()"), "unwritten(x)"),
        (OPERATOR.format("(x.new_empty(4) == 1.3057709929374801e36).float()"), "unwritten(x)"),
    ],
)
def test_neither_slack_nor_steady_garbage_hides_an_unsound_case(
    any_runner, make_case, header, unsound
):
    case = make_case(f"return x + 1e6 if compiling else {unsound}", header, '"aot_eager"')
    outcome = any_runner.run(case)
    assert (outcome.verdict, outcome.kind) == (Verdict.INVALID, "unstable")


@pytest.mark.parametrize(
    ("declared", "second", "verdict"),
    [("vw", "x + 1", "wrong"), ("w", "x + 1", "invalid"), ("v", "y", "invalid")],
)
def test_a_custom_operator_has_to_declare_what_it_changes(
    any_runner, make_case, declared, second, verdict
):
    header = f"""
        @torch.library.custom_op("case::both", mutates_args={list(declared)})
        def both(v: torch.Tensor, w: torch.Tensor) -> None:
            v.add_(w)
    """
    body = f"y = x * 2\nboth(y, {second})\nreturn y + 100 * compiling"
    outcome = any_runner.run(make_case(body, header, '"aot_eager"'))
    assert outcome.verdict == verdict
    assert ("case::both changes its argument" in outcome.message) == (verdict == "invalid")


def test_the_name_of_a_class_does_not_turn_poisoning_off(runner, make_case):
    body = "return x + 1e6 if compiling else (torch.empty_like(x) == 1.3057709929374801e36).float()"
    assert runner.run(make_case(body, "class Model: ...")).verdict is Verdict.INVALID


def test_a_case_that_sees_the_poisoning_mode_is_still_sound(runner, make_case):
    result = "f(x), torch._C._len_torch_dispatch_stack()"
    assert runner.run(make_case("return x + compiling", result=result)).verdict is Verdict.WRONG


def test_a_buffer_that_inductor_never_writes_is_poisoned(runner, make_case):
    body = "y = torch.empty_like(x)\nreturn y if compiling else y.zero_()"
    outcome = runner.run(make_case(body, backend='"inductor"'))
    assert "compiled 1.3057709929374801e+36" in outcome.message


@pytest.mark.parametrize(("in_a_cycle", "verdict"), [(True, "invalid"), (False, "wrong")])
def test_when_a_cycle_is_collected_is_no_finding(runner, in_a_cycle, verdict):
    source = f"""import torch
def scenario(compile, device):
    log = []
    class Lease:
        def __del__(self):
            log.append("released")
    def fn(x):
        if not torch.compiler.is_compiling():
            lease = Lease()
            lease.other = lease if {in_a_cycle} else None
        elif {in_a_cycle}:
            log.append("released")
        return x + 1
    return compile(fn, backend="eager")(torch.ones(2)), list(log)
"""
    assert runner.run(Case.parse(source)).verdict.value == verdict
