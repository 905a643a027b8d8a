import pytest

from fuzz.triage.confirm import judge
from fuzz.values.judgement import Judgement
from fuzz.values.severity import rate
from oracles.case import Case
from oracles.cause import Cause
from oracles.difference import Difference
from oracles.verdict import Outcome, Stage, Verdict


def wrong(kind="values", path="result", stage=Stage.DYNAMO, **more):
    difference = Difference(path, kind, "1", "2", **more)
    return Outcome(Verdict.WRONG, kind, where=path, stage=stage, differences=(difference,))


def crash(kind="KeyError", stage=Stage.DYNAMO):
    return Outcome(Verdict.CRASH, kind, stage=stage)


@pytest.mark.parametrize(
    ("outcome", "severity", "reason"),
    [
        (wrong(), "high", "silently wrong values"),
        (wrong(path="result[0].grad"), "high", "silently wrong gradient"),
        (wrong("type", "result.grad"), "high", "silently wrong gradient"),
        (wrong(path="result[1].<gradient of net.weight>"), "high", "silently wrong gradient"),
        (crash("KernelFault"), "high", "leaves its memory"),
        (crash("dead worker"), "high", "dies"),
        (crash(), "normal", "a crash"),
        (Outcome(Verdict.TIMEOUT), "normal", "a hang"),
        (wrong("dtype"), "normal", "wrong dtype"),
        (wrong("aliasing"), "normal", "wrong aliasing"),
        (wrong("value"), "normal", "wrong Python value"),
        (wrong(beyond_default=False), "low", "default tolerances"),
        (wrong("zero sign"), "low", "sign of a zero"),
        (wrong("contents", "result.__annotations__"), "low", "__annotations__"),
        (Outcome(Verdict.GRAPH_BREAK), "low", "declines"),
    ],
)
def test_a_failure_is_rated_by_its_effect(make_case, outcome, severity, reason):
    rating = rate(make_case("return x + 1"), outcome)
    assert rating.severity == severity
    assert reason in rating.reason


def test_the_worst_difference_decides(make_case):
    differences = wrong("zero sign").differences + wrong().differences
    outcome = Outcome(Verdict.WRONG, "zero sign", differences=differences)
    assert rate(make_case("return x"), outcome).severity == "high"


@pytest.mark.parametrize(
    "outcome", [Outcome(Verdict.PASS), Outcome(Verdict.WRONG, intended="recompile-limit")]
)
def test_what_is_no_failure_has_no_severity(make_case, outcome):
    assert rate(make_case("return x"), outcome) is None


@pytest.mark.parametrize(
    ("code", "in_dynamo", "in_inductor"),
    [
        ("x.__class__ = A", "low", "high"),
        ("class A(metaclass=M): pass", "low", "high"),
        ("class A(functools.partial): pass", "low", "high"),
        ("del x.name", "low", "high"),
        ("del x.grad", "high", "high"),
        ("torch._neg_view(x)", "low", "low"),
        ("torch._foreach_add([x], 1)", "high", "high"),
        ("class A(torch.nn.Module):\n    def __init__(self): pass", "high", "high"),
        ("A.__len__ = len", "low", "high"),
        ("type(x).__call__ = len", "low", "high"),
        ("type(x).forward = len", "high", "high"),
        ("A.size = property(len)", "low", "high"),
        ("A.size = 3", "high", "high"),
        ("x.t_()", "normal", "normal"),
        ("torch._inductor.config.freezing = True", "normal", "normal"),
        ("torch.compile(options={'pre_grad_fusion_options': {}})", "normal", "normal"),
        ("torch._dynamo.config.capture_scalar_outputs = True", "high", "high"),
        ("type(x).__name__", "high", "high"),
        ("'__class__ and metaclass are only words here'", "high", "high"),
    ],
)
def test_a_rare_construct_counts_where_the_compiler_sees_it(
    make_case, code, in_dynamo, in_inductor
):
    rated = [rate(make_case(code), wrong(stage=s)).severity for s in (Stage.DYNAMO, Stage.INDUCTOR)]
    assert rated == [in_dynamo, in_inductor]


@pytest.mark.parametrize(("base", "severity"), [("torch.Tensor", "high"), ("object", "low")])
def test_the_special_methods_of_a_tensor_subclass_are_not_rare(make_case, base, severity):
    header = (
        f"class Mine({base}):\n    def __new__(cls): ...\n    def __tensor_flatten__(self): ..."
    )
    assert rate(make_case("return x", header), wrong(stage=Stage.DYNAMO)).severity == severity


@pytest.mark.parametrize(("factor", "severity"), [(0, "low"), (2, "high")])
def test_a_failure_is_high_only_if_the_default_back_end_has_it(runner, make_case, factor, severity):
    header = f"""
    def error():
        past_dynamo = torch._dynamo.utils.counters["aot_autograd"]["total"] > 0
        return {factor} if past_dynamo else 1
    error = torch.compiler.disable(error)
    """
    case = make_case("y = x + 1\nreturn y + compiling * error()", header)
    assert judge(runner, case).severity == severity


def test_a_users_script_is_never_too_rare():
    script = Case.parse("import torch\nclass A(metaclass=type): pass\ntorch.compile(A)")
    assert rate(script, wrong()).severity == "high"


def test_a_regression_is_high_unless_the_reference_only_has_a_built_in_fix(
    faulty_runner, make_case
):
    planted = judge(faulty_runner, make_case("vars(x)\nreturn x.erfc()"))
    assert (planted.severity, planted.to_json()["severity_reason"][:12]) == ("high", "a regression")
    founding = Judgement(
        make_case("return x"), crash(), Outcome(Verdict.PASS), "wrapper-attributes"
    )
    assert founding.severity == "normal"


def test_a_title_has_torchs_words_and_none_of_a_generators(make_case):
    case = make_case("return x.var()", 'FUZZ = {"blame": "layout.transposed op.var"}')
    outcome = wrong(path="result.grad", stage=Stage.INDUCTOR)
    cause = Cause(operator="aten.var", subsystem="lowerings (aten.var)")
    title = Judgement(case, outcome, cause=cause).title
    assert title == "wrong gradient from aten.var in lowerings"
    assert "transposed" not in Judgement(case, wrong()).title


def test_a_title_with_no_operator_gives_both_values_and_no_list_of_words(make_case):
    differences = (Difference("result[1]", "value", "3", "4"),)
    outcome = Outcome(Verdict.WRONG, "value", stage=Stage.DYNAMO, differences=differences)
    title = Judgement(make_case("del x\nreturn super()"), outcome).title
    assert title == "wrong Python value in Dynamo: result[1] is 4, and in eager mode 3"
