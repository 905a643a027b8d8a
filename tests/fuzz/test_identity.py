"""Each file in `cases/messages` holds real failures of one bug, from several cases and versions."""

import json
from pathlib import Path

import pytest

from fuzz.values import identity, symptoms
from fuzz.values.judgement import Judgement
from fuzz.values.titles import title
from oracles.case import Case, Hints
from oracles.cause import Cause
from oracles.verdict import Outcome, Stage, Verdict

BUGS = sorted((Path(__file__).parents[1] / "cases" / "messages").glob("*.json"))


def symptoms_in(path):
    return {
        symptoms.symptom(
            Case.parse(seen["source"]),
            Outcome(Verdict(seen["verdict"]), seen["kind"], seen["message"], seen["where"]),
        )
        for seen in json.loads(path.read_text())
    }


@pytest.mark.parametrize("path", BUGS, ids=lambda path: path.stem)
def test_the_messages_of_one_bug_have_one_signature(path):
    assert len({seen["message"] for seen in json.loads(path.read_text())}) > 1
    assert len(symptoms_in(path)) == 1


def test_different_bugs_have_different_signatures():
    assert len(set().union(*map(symptoms_in, BUGS))) == len(BUGS) >= 6


@pytest.mark.parametrize("noun", ["type", "tensor"])
def test_a_plural_is_not_taken_for_a_name_of_the_case(noun):
    message = f"unsupported operand {noun}(s) for +"
    assert symptoms.normalized(message, "s = 1") == message
    assert symptoms.normalized(message, f"s = 1; {noun}(s)") != message


def test_a_name_of_torchs_own_reads_alike_whatever_the_case_calls_its_inputs():
    message = "Not all inputs to pattern found. argnames=['x', 'slice_shape']"
    assert symptoms.normalized(message, "x = 1") == symptoms.normalized(message, "x2 = 1")


def test_the_name_of_a_custom_operator_is_the_cases_own():
    message = "call_function case.launch.default: got KeyError"
    assert "launch" not in symptoms.normalized(message, 'triton_op("case::launch")')


def wrong(source, kind="values", stage=Stage.DYNAMO, cached=False, **known):
    case = Case.parse(f"def scenario(compile, device):\n    {source}")
    return Judgement(case, Outcome(Verdict.WRONG, kind, stage=stage, needs_cache=cached), **known)


def names(*args, **known):
    failure = wrong(*args, **known)
    return {failure.signature, identity.group(failure)}


def test_a_wrong_result_is_known_by_its_form_not_its_names_or_numbers():
    assert names("x = 1; y = x.clamp(max=2)") == names("a = 1; b = a.clamp(max=7.5)")
    assert names("y = x.clamp(max=2)").isdisjoint(names("y = x.clamp(min=2)"))


def test_a_regression_is_never_taken_for_an_old_wrong_result():
    regressed = {"reference": Outcome(Verdict.PASS), "against_other_build": True}
    assert names("x.relu()").isdisjoint(names("x.relu()", **regressed))


def test_the_fix_outranks_the_symptom_and_the_cure_outranks_the_features():
    crash = Judgement(wrong("x").case, Outcome(Verdict.CRASH, "KeyError", "k"), fixed_by="a")
    assert crash.signature == wrong("x.relu()", fixed_by="a").signature == "fixed by a"
    cause = Cause(cure=("lowering:aten.var",))
    one, other = (wrong(n, cause=cause, needs=(f"op.{n}",)).signature for n in ("var", "std"))
    assert one == other == "wrong in dynamo: values, with lowering:aten.var"
    assert one != wrong("var", "dtype", cause=cause).signature


@pytest.mark.parametrize("looks", [{}, {"kind": "aliasing"}, {"cached": True}])
def test_two_wrong_results_that_need_other_features_are_two_bugs(looks):
    one, other = (wrong("x", needs=(n,), stage=Stage.INDUCTOR, **looks) for n in ("op.a", "op.b"))
    assert one.signature != other.signature


def test_an_exception_in_the_cases_own_code_is_told_apart_by_what_it_needs(runner, make_case):
    header = "def backend(graph, inputs):\n    return lambda x: [None]"
    case = make_case("return x + 1", header, backend="backend", result="f(x).sum()")
    outcome = runner.run(case)
    assert (outcome.verdict, outcome.in_case, outcome.where) == (Verdict.CRASH, True, "")
    one, other = (Judgement(case, outcome, needs=(n,)) for n in ("holder.dict", "holder.list"))
    assert one.signature != other.signature
    assert identity.symptom_in(one.signature) == identity.symptom_in(other.signature)


def test_the_wrapper_that_was_compiled_is_no_part_of_a_signature(runner, make_case):
    header = """
        class Net(torch.nn.Module):
            def forward(self, x):
                return (x + 1).add(1) if torch.compiler.is_compiling() else [x]

        def first(net, x):
            return net(x).pop()

        class Outer(torch.nn.Module):
            forward = staticmethod(first)
    """
    seen = set()
    for caller in ("first", "Outer()", "torch.no_grad()(first)"):
        case = make_case("pass", header, result=f'{caller}(compile(Net(), backend="eager"), x)')
        seen.add(symptoms.symptom(case, runner.run(case)))
    assert seen == {"crash: AttributeError: 'Tensor' object has no attribute"}


def test_a_compiled_module_is_not_where_its_own_code_fails(runner, make_case):
    header = """
        class Net(torch.nn.Module):
            def forward(self, x):
                y = x + 1 if torch.compiler.is_compiling() else [x]
                return take(y)

        take = torch.compiler.disable(lambda y: y.pop())
    """
    outcome = runner.run(make_case("pass", header, result='compile(Net(), backend="eager")(x)'))
    assert (outcome.verdict, outcome.in_case, outcome.where) == (Verdict.CRASH, True, "")


@pytest.mark.parametrize(
    ("cause", "kind", "names_it"),
    [
        (Cause(cure=("pass:remove_noop_ops",)), "values", False),
        (Cause(cure=("pass:remove_noop_ops",)), "aliasing", True),
        (Cause(cure=("pass:mm_plus_mm",)), "values", True),
        (Cause(cure=("lowering:aten.add",), ambiguous=True), "values", False),
        (Cause(cure=("dynamo:no-reuse",)), "values", False),
    ],
)
def test_only_a_cure_that_names_one_place_names_a_bug(cause, kind, names_it):
    assert wrong("x", kind, cause=cause).cure == cause.cure[0] * names_it


def test_the_title_of_a_failed_fake_call_has_room_for_its_error():
    message = (
        "RuntimeError when making fake tensor call: Dynamo failed to run FX node with fake tensors:"
        " call_function <built-in function abs>(*(zuf0 > 0,), **{}): got TypeError('bad operand')"
    )
    said = title(Case("", Hints(), False), Outcome(Verdict.CRASH, "TorchRuntimeError", message))
    assert said.endswith(": <built-in function abs> on fake tensors: got TypeError('bad operand')")


@pytest.mark.parametrize(
    "message",
    [
        "setStorage: sizes [2], strides [1], storage offset 7 are out of bounds",
        "Dimension out of range (expected to be in range of [-1, 0], but got 1)",
        "Cannot view a tensor with shape [2, 3] and strides (1, 2)",
        "Function MulBackward0 returned an invalid gradient at index 0",
        "Trying to backward through the graph a second time",
    ],
)
def test_a_general_check_of_torch_does_not_say_which_bug_it_is(make_case, message):
    outcome = Outcome(Verdict.CRASH, "RuntimeError", message, "torch._ops.__call__")
    assert symptoms.is_vague(make_case("return x"), outcome)
