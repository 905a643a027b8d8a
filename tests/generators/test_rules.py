import contextlib
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from generators.builder import OperatorRotation, Unsuitable
from generators.tensors import catalogue, growth
from generators.tensors.changing import with_changing_number
from generators.tensors.graph import Graph, plain_torch
from generators.tensors.model import Given, Line, Request, Role, Style, Traits
from generators.tensors.operators import transforms
from generators.tensors.proposal import Proposal
from generators.tensors.rules import RULES
from generators.tensors.scene import Scene


def test_every_rule_gives_a_line(monkeypatch):
    idle = []
    for name, rule in RULES.items():
        monkeypatch.setattr(growth, "_rules_of_turn", lambda style, turn, name=name: [name])
        for attempt in range(12):
            gradients = rule.grad if rule.grad is not None else attempt % 2
            style = Style((1,), ((rule.group, 1.0), ("views", 0.01)), gradients)
            lines = growth.grow.__wrapped__(
                Request(str(attempt), style, 1, False, OperatorRotation("", 0))
            ).lines
            if any(line.feature == rule.feature or rule.group == "catalogue" for _, line in lines):
                break
        else:
            idle.append(name)
    assert len(RULES) > 400
    assert idle == []


def sketches(monkeypatch, name, groups, count, **fields):
    """Graphs without gradients, for which only the named rule is planned."""
    monkeypatch.setattr(growth, "_rules_of_turn", lambda style, turn: [name])
    style = Style((1,), groups, 0, **fields)
    for key in range(count):
        yield growth.grow.__wrapped__(Request(str(key), style, 1, False, OperatorRotation("", 0)))


@pytest.mark.parametrize(("name", "meets"), [("add", True), ("addmm", True), ("conv2d", False)])
def test_a_later_operand_may_hold_nans_where_the_result_is_defined(monkeypatch, name, meets):
    later = [
        sketch.values[given.name].finite
        for sketch in sketches(monkeypatch, name, ((RULES[name].group, 1.0),), 60)
        if [line.feature for _, line in sketch.lines] == [f"op.{name}"]
        for given in sketch.givens[1:]
    ]
    assert len(later) > 15
    assert all(later) != meets


@pytest.mark.parametrize(("name", "follows"), [("split-and-join", True), ("neg", False)])
def test_a_write_may_follow_any_line_that_only_copies(monkeypatch, name, follows):
    groups = (RULES[name].group, 1.0), ("writes", 1.0)
    features = [
        [line.feature for _, line in s.lines] for s in sketches(monkeypatch, name, groups, 150)
    ]
    assert any(len(f) > 1 and f[0] == f"op.{name}" for f in features) == follows


@pytest.mark.parametrize("subclassed", [False, True])
def test_no_tensor_subclass_is_resized(monkeypatch, subclassed):
    made = sketches(
        monkeypatch, "metadata-write", (("bookkeeping", 1.0),), 40, subclassed=subclassed
    )
    assert any("resize_" in line.code for sketch in made for _, line in sketch.lines) != subclassed


def test_a_function_of_the_module_names_no_layer_of_the_scenario(monkeypatch):
    monkeypatch.setattr(transforms, "_chain", lambda p, t, *groups: replace(t, name="layer1(x1)"))
    with plain_torch():
        scene = Scene(
            Request("0", Style((1,), ()), 1, False, OperatorRotation("", 0)), Graph(1, 100, 4096)
        )
        scene.graph.declare(Given("x1", Role.ARGUMENT, ("torch.arange(3.0)",)))
        scene.graph.declare(Given("layer1", Role.LAYER, ("nn.Tanh()",)))
        proposal = Proposal(scene, scene.graph.values["x1"], Traits())
    assert transforms.body_of(proposal) == "layer1(v)"
    with pytest.raises(Unsuitable):
        transforms.body_of(proposal, closed=True)


@pytest.mark.parametrize("rule", [transforms.cond, transforms.map_rows])
def test_control_flow_closes_over_no_view_of_its_operand(monkeypatch, rule):
    with plain_torch():
        scene = Scene(
            Request("0", Style((1,), ()), 1, False, OperatorRotation("", 0)), Graph(1, 100, 4096)
        )
        for name, source in ("x1", "torch.ones(3, 2)"), ("x2", "torch.ones(2)"), ("x3", "x1[0]"):
            scene.graph.declare(Given(name, Role.ARGUMENT, (source,)))
        proposal = Proposal(scene, scene.graph.values["x1"], Traits())
        monkeypatch.setattr(transforms, "body_of", lambda *_, **__: "(v * x2)")
        assert "v * x2" in rule(proposal)
        monkeypatch.setattr(transforms, "body_of", lambda *_, **__: "(v * x3)")
        with pytest.raises(Unsuitable):
            rule(proposal)


def test_the_tables_are_read_once_and_leave_torch_alone(monkeypatch):
    tables = catalogue.catalogue()
    assert len(tables.operators) > 400
    assert len(tables.modules) > 70
    monkeypatch.setattr(subprocess, "run", None)
    assert catalogue.catalogue.__wrapped__() == tables
    assert "torch.testing._internal.common_methods_invocations" not in sys.modules


def graphs_favouring(rule, count):
    style = Style((8,), ((RULES[rule].group, 1), ("pointwise", 0.01)))
    favoured = frozenset([f"op.{rule}"])
    requests = (
        Request(f"{rule}/{n}", style, 1, False, OperatorRotation("", n)) for n in range(count)
    )
    return [growth.grow(replace(request, favoured=favoured)) for request in requests]


def test_a_window_is_spelled_in_each_way_that_torch_takes():
    code = " ".join(line.code for s in graphs_favouring("avg-pool", 30) for _, line in s.lines)
    for spelling in (r"\d[,)]", r"\(\d,\)", r"\((\d), \1\)"):
        assert re.search(rf"pool2d\([^=]*(?:stride|padding)={spelling}", code)


def test_listed_operators_get_other_dtypes():
    call = next(c for c in catalogue.catalogue().operators["cumsum"] if c.samples[0].shape)
    assert call.samples[0].dtype == "float32"
    assert set(call.dtypes) == {"float64", "int64", "int32", "int8", "uint8"}
    dtypes = {v.dtype for s in graphs_favouring("listed-operator", 20) for v in s.values.values()}
    assert {"float64", "int64", "int8", "uint8"} <= dtypes


@pytest.mark.parametrize(
    ("code", "literals"),
    [
        ("x1.float32[-2:].sum(3) - 4", {"-2", "3", "4"}),
        ("F.layer_norm(t12, eps=1e-05, mode='l2') * -0.5", {"1e-05", "-0.5"}),
        ("x1.as_strided((2,), (1,))", set()),
        ("F.dropout(x1, 0.0)", set()),
    ],
)
def test_only_literals_that_vetting_can_answer_for_may_change(code, literals):
    found = set()
    for key in range(40):
        graph = Graph(calls=2, most_elements=100, largest=4096)
        scene = Scene(Request(str(key), Style((1,), ()), 2, False, OperatorRotation("", 0)), graph)
        with contextlib.suppress(Unsuitable):
            line = with_changing_number(scene, Line("op.any", code, Traits()))
            found.add(literal := graph.givens["number1"].sources[0])
            assert line.code.replace("number1", literal) == code
    assert found == literals
