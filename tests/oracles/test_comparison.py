"""Which parts of a result, and which effects beside it, are compared."""

import pytest

from oracles.case import Case
from oracles.verdict import Verdict

DIFFERENCES = [
    ("values", "x + 1 if compiling else x"),
    ("values", "(x / 3).double() if compiling else x.double() / 3"),
    ("values", "x * (float('nan') if compiling else float('inf'))"),
    ("values", "x.long() * 2**55 + compiling"),
    ("values", "(x + 1, [{'k': 2.0 + compiling}])"),
    ("zero sign", "x * (-0.0 if compiling else 0.0)"),
    ("dtype", "x.double() if compiling else x + 0"),
    ("shape", "x[None] + 1 if compiling else x + 1"),
    ("device", "x.to('meta') if compiling else x + 1"),
    ("requires_grad", "x * torch.ones((), requires_grad=False) if compiling else x * W"),
    ("type", "(x + 1, 1.0 if compiling else 1)"),
    ("type", "[x + 1] if compiling else (x + 1,)"),
    ("zeros for None", "(x + 1, x * 0 if compiling else None)"),
    ("type", "(x + 1, x * 0 + (x > 2) if compiling else None)"),
    ("values", "(x * 0 if compiling else None, x + compiling)"),
    ("value", "(x + 1, 'b' if compiling else 'a')"),
    ("contents", "{'a': x + 1, 'b': 2} if compiling else {'b': 2, 'a': x + 1}"),
    ("aliasing", "(y := x + 1, y[:] if compiling else y.clone())"),
    ("aliasing", "((y := x + 1)[1::2], y[2:] if compiling else y[2:].clone())"),
    ("aliasing", "((y := x + 1)[2], (y.clone() if compiling else y).view(torch.int16)[5:])"),
]


@pytest.mark.parametrize(("kind", "expression"), DIFFERENCES)
def test_a_difference_is_named(runner, make_case, kind, expression):
    outcome = runner.run(
        make_case(f"return {expression}", "W = torch.ones((), requires_grad=True)")
    )
    assert (outcome.verdict, outcome.kind) == (Verdict.WRONG, kind)


@pytest.mark.parametrize("parts", ["y[:2], y[2:]", "y[::2], y[1::2]", "y.view(2, 2).unbind(1)"])
def test_separate_parts_of_one_buffer_are_no_aliases(runner, make_case, parts):
    body = f"y = x + 1\nparts = {parts}\nreturn [p.clone() if compiling else p for p in parts]"
    assert runner.run(make_case(body)).verdict is Verdict.PASS


@pytest.mark.parametrize(
    ("where", "body", "result"),
    [
        ("result[1]", "x.add_(compiling)", "[f(x), x]"),
        ("result[1]", "return x[:] if compiling else x.clone()", "[x, f(x)]"),
        ("global LOG", "LOG.extend([1] * compiling)\nreturn x + 1", "f(x)"),
        ("ambient['grad mode']", "torch.set_grad_enabled(not compiling)\nreturn x + 1", "f(x)"),
        (
            "result[1].grad",
            "return x + (x - x.detach()) * compiling",
            "[f(x.requires_grad_()).sum().backward(), x]",
        ),
    ],
)
def test_effects_beside_the_result_are_compared(runner, make_case, where, body, result):
    outcome = runner.run(make_case(body, "LOG = []", result=result))
    assert (outcome.verdict, outcome.where) == (Verdict.WRONG, where)


@pytest.mark.parametrize(
    "make",
    [
        "def make():\n    try:\n        yield\n    finally:\n        LOG.append(1)",
        "class make:\n    def __next__(self): ...\n    def __del__(self):\n        LOG.append(1)",
    ],
)
@pytest.mark.parametrize("beside", [False, True])
def test_the_garbage_of_tracing_does_not_delay_the_callers_finalizers(
    runner, make_case, tmp_path, make, beside
):
    (tmp_path / "neighbour.py").write_text(definitions := f"LOG = []\n{make}")
    header = f"""
{"from neighbour import LOG, make" if beside else definitions}

class Failure(Exception):
    pass

def fail():
    raise Failure(3, 4)

def caller(f, x):
    held = make()
    next(held)
    return f(x)
"""
    body = "try:\n    fail()\nexcept Failure:\n    pass\nreturn x + 1, (n for n in (1, 2))"
    source = make_case(body, header, result="[caller(f, x)[0], len(LOG)]").source
    outcome = runner.run(Case.parse(source, tmp_path / "case.py" if beside else None))
    assert outcome.verdict is Verdict.PASS, outcome.detail


def test_an_objects_state_is_read_past_its_properties(runner, make_case):
    header = """
        class Box:
            level = property(lambda self: 1 / 0)

        def boxed(level):
            vars(box := Box()).update(level=level)
            return box
    """
    outcome = runner.run(make_case("return x + compiling", header, result="boxed(f(x))"))
    assert (outcome.verdict, outcome.where) == (Verdict.WRONG, "result.level")


def test_exception_types_are_compared(runner, make_case):
    header = """
        def caught(f, x):
            try:
                f(x)
            except Exception as error:
                return error
    """
    backend = "lambda graph, inputs: lambda x: {}[0]"
    outcome = runner.run(
        make_case("return (x + 1)[torch.tensor([9])]", header, backend, "caught(f, x)")
    )
    assert outcome.message == "result (type): eager IndexError, compiled KeyError"


@pytest.mark.parametrize(
    ("result", "where"),
    [
        ("f(x).diag().to_sparse()", "result.<values>"),
        ("f(x).diag().to_sparse_csr()", "result.<values>"),
        ("(t for t in [f(x)])", "result.<items>[0]"),
        ("zip([f(x)], 'a')", "result.<items>[0][0]"),
        ("Row.of(f(x))", "result.extra"),
    ],
)
def test_the_parts_of_unusual_results_are_compared(runner, make_case, result, where):
    header = """
        class Row(list):
            @classmethod
            def of(cls, extra):
                vars(row := cls([1])).update(extra=extra)
                return row
    """
    assert runner.run(make_case("return x + 1", header, result=result)).verdict is Verdict.PASS
    assert runner.run(make_case("return x + compiling", header, result=result)).where == where


def test_a_subclass_with_no_memory_is_compared_by_what_it_wraps(runner, make_case):
    result = "torch.masked.masked_tensor(f(x), x > 1)"
    assert runner.run(make_case("return x + 1", result=result)).verdict is Verdict.PASS
    assert (
        runner.run(make_case("return x + compiling", result=result)).where == "result._masked_data"
    )


WRAPPER = """
    class Boxed(torch.Tensor):
        def __new__(cls, x):
            return torch.Tensor._make_wrapper_subclass(cls, x.shape)

        @classmethod
        def __torch_dispatch__(cls, func, types, args, kwargs):
            raise NotImplementedError
"""


@pytest.mark.parametrize(
    ("kept", "verdict", "unjudged"),
    [("{'x': [x]}", Verdict.WRONG, ()), ("lambda: x", Verdict.PASS, ("result",))],
)
def test_a_subclass_that_hides_its_elements_is_unjudged(runner, make_case, kept, verdict, unjudged):
    header = f"""{WRAPPER}
        def __init__(self, x):
            self.kept = {kept}
    """
    outcome = runner.run(make_case("return x + compiling", header, result="Boxed(f(x))"))
    assert (outcome.verdict, outcome.unjudged) == (verdict, unjudged)


@pytest.mark.parametrize(("scale", "where"), [("2", ""), ("2 + compiling", "result.<context>[0]")])
def test_a_traceable_subclass_is_compared_by_its_context_too(runner, make_case, scale, where):
    header = f"""{WRAPPER}
        def __init__(self, x):
            self.x, self.scale = x, 1

        def __tensor_flatten__(self):
            return ["x"], [self.scale]

        __tensor_unflatten__ = None

    def scaled(x, scale):
        boxed = Boxed(x)
        boxed.scale = scale
        return boxed
    """
    outcome = runner.run(make_case(f"return x + 1, {scale}", header, result="scaled(*f(x))"))
    assert (outcome.verdict, outcome.where) == (Verdict.WRONG if where else Verdict.PASS, where)


@pytest.mark.parametrize(
    ("compiled", "kind"),
    [
        ("(zeros := y * 0), zeros", ""),
        ("(ones := y * 0 + 1), ones", "values"),
        ("y * 0, y * 0", "aliasing"),
    ],
)
def test_a_gradient_of_zeros_with_no_memory_is_like_any_other(runner, make_case, compiled, kind):
    header = f"""
        def gradients(y, compiling):
            if compiling:
                return {compiled}
            (zeros,) = torch.autograd.grad(y.requires_grad_().sgn().sum(), y)
            assert zeros._is_zerotensor()
            return zeros, zeros
    """
    outcome = runner.run(make_case("return x.abs(), compiling", header, result="gradients(*f(x))"))
    assert (outcome.verdict, outcome.kind) == (Verdict.WRONG if kind else Verdict.PASS, kind)


@pytest.mark.parametrize(("size", "verdict"), [("0", "pass"), ("64 * compiling", "wrong")])
def test_a_tensor_whose_memory_was_freed_is_not_read(runner, make_case, size, verdict):
    header = """
        def resized(y, size):
            y.untyped_storage().resize_(size)
            return y
    """
    case = make_case(f"return x + 1, {size}", header, result="resized(*f(x))")
    assert runner.run(case).verdict == verdict


def test_a_timing_in_a_global_is_no_result(runner, make_case):
    case = make_case("return x + 1", "import time\nSTARTED = time.time_ns()")
    assert runner.run(case).verdict is Verdict.PASS
