import pytest
import torch

from oracles.sides.hazards import Hazards


def hazards(function):
    mode = Hazards(checks_custom_operators=True)
    with mode:
        mode.compile(function)(torch.arange(6.0).reshape(2, 3))
    return {hazard.rpartition(" in ")[0] for hazard in mode.found}


def index(*numbers):
    return torch.tensor(numbers)


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (lambda x: x[:1].expand(4, 3).fill_(1), "a write to overlapping memory"),
        (lambda x: x[:1].expand(4, 3)[0].add_(1), "a write to overlapping memory"),
        (lambda x: x[:, 1:].add_(x[:, :-1]), "a write to overlapping memory"),
        (lambda x: x.index_put([index(0, 0)], x), "repeated indices"),
        (lambda x: x.scatter(1, index([1, 1]), x), "repeated indices"),
        (lambda x: x.index_copy(0, index(1, 1), x), "repeated indices"),
        (lambda x: (x / 3 * 3).floor(), "a jump at a rounded number"),
        (lambda x: x.sin().mT.argmax(), "a jump at a rounded number"),
        (lambda x: (x.bfloat16() + 255) > 256, "a jump at a rounded number"),
        (lambda x: x.log(), "a number that is not finite"),
        (lambda x: x.long() ** 20, "a huge number"),
        (lambda x: x.char() * 100, "narrow integers"),
    ],
)
def test_what_a_compiler_may_do_otherwise_is_a_hazard(function, kind):
    assert hazards(function) == {kind}


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.expand(2, 3)[0].add_(x[1]).mul_(x[0]),
        lambda x: x.index_put([index(0, 0)], x, accumulate=True),
        lambda x: x.scatter(1, index([1, 0]), x),
        lambda x: (x / 2).floor().argmax(),
        lambda x: x.sin().sum().isnan(),
    ],
)
def test_its_well_defined_neighbour_is_none(function):
    assert hazards(function) == set()


@pytest.mark.parametrize(
    ("fake", "found"), [(torch.empty_like, set()), (torch.sum, {"a wrong fake"})]
)
def test_a_custom_operator_is_held_to_its_fake(fake, found):
    schema = "(Tensor x) -> Tensor"
    op = torch.library.custom_op("hazards::twice", lambda x: x * 2, mutates_args=(), schema=schema)
    op.register_fake(lambda x: fake(x))
    assert hazards(lambda x: op(x)) == found
