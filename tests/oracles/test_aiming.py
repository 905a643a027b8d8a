"""Which lines an aim stands for, in a small stand-in for torch's source."""

import linecache

import pytest

from oracles import diffs
from oracles.probes import aiming
from oracles.target import SetupError

FILE = "torch/_inductor/lowering.py"
SOURCE = '''\
LIMIT = 64


def spread(x, correction=1):
    """A docstring."""
    if x.size > LIMIT:
        x = x.split(128)
    count = x.size - correction
    return x.sum() / count


@register_lowering([aten.var, aten.std])
def variance(x):
    return spread(x)


class Loader:
    def load(self):
        return 1

    def store(self):
        return 2
'''


@pytest.fixture
def aim_at(tmp_path, monkeypatch):
    monkeypatch.setattr(diffs, "location", lambda name: str(tmp_path / name))
    (path := tmp_path / FILE).parent.mkdir(parents=True)

    def aim_at(*asked, old="", new=""):
        changed = SOURCE.replace(old, new)
        path.write_text(SOURCE)
        cached = len(changed), None, changed.splitlines(True), str(path)
        monkeypatch.setitem(linecache.cache, str(path), cached)
        return aiming.Aiming({FILE: changed} if old else {}, list(asked), "").finished()

    return aim_at


def numbers(points):
    return sorted(int(point.partition(":")[2]) for point in points)


@pytest.mark.parametrize(
    ("asked", "lines"),
    [
        ("", [6, 7, 8, 9, 14, 19, 22]),
        (":spread", [6, 7, 8, 9]),
        (":Loader.store", [22]),
        (":Loader", [19, 22]),
        (":7-11", [7, 8, 9]),
        (":14", [14]),
    ],
)
def test_a_place_stands_for_its_executable_lines(aim_at, asked, lines):
    assert numbers(aim_at(FILE + asked).points) == lines


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("- correction", "- 1", [8]),
        ("    if x.size > LIMIT:\n        x = x.split(128)\n", "", [6]),
        ("LIMIT = 64", "LIMIT = 65", [1, 6]),
        ("correction=1", "correction=0", [4, 6, 7, 8, 9]),
        ("A docstring.", "Another.", []),
        ("    count =", "    # A comment.\n    count =", []),
    ],
)
def test_a_change_stands_for_the_lines_that_it_affects(aim_at, old, new, lines):
    assert numbers(aim_at(old=old, new=new).points) == lines


def test_an_aim_knows_what_is_around_it(aim_at):
    aim = aim_at(old="- correction", new="- 1")
    assert (numbers(aim.enclosing), numbers(aim.calling)) == ([6, 7, 9], [14])
    assert aim.operators == ("aten.var", "aten.std")
    assert {"correction", "spread"} <= set(aim.words)
    assert aim.names == ("spread",)
    assert 128 in aim.numbers


def test_an_aim_has_the_strings_of_the_branch_that_it_is_in(aim_at):
    branches = """
    if x.mode == "wrap":
        x = x.roll()
    elif x.mode in ("reflect", "no identifier"):
        x = x.flip()
    count ="""
    aim_at(old="\n    count =", new=branches)
    assert aiming.Aiming({}, [f"{FILE}:11"], "").finished().strings == ("reflect",)


def test_an_aim_has_the_string_that_a_changed_line_tests_for(aim_at):
    assert aim_at(old="x.size > LIMIT", new='x.mode == "wrap"').strings == ("wrap",)


def test_a_handler_inside_a_function_leads_to_the_operator_that_it_is_registered_for(aim_at):
    handler = "    @register(torch.full)\n    def handle(size):\n        return size\n\n    count ="
    aim_at(old="    count =", new=handler)
    assert aiming.Aiming({}, [f"{FILE}:10"], "").finished().operators == ("aten.full",)


def test_a_removed_method_leads_to_the_others_of_its_class(aim_at):
    aim = aim_at(old="\n    def store(self):\n        return 2\n", new="")
    assert (aim.points, numbers(aim.enclosing)) == ((), [19])


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("torch/nothing.py", "no such file"),
        (f"{FILE}:spred", "no such function; there is spread"),
        (f"{FILE}:2-3", "no line that could run"),
        (f"{FILE}:900", "no line that could run"),
        ("aten.nothing", "no such operator"),
        ("changes", "no line of Python that can run differs"),
    ],
)
def test_what_the_install_lacks_is_refused(aim_at, asked, said):
    with pytest.raises(SetupError, match=said):
        aim_at(asked)


def test_changes_are_those_since_another_install(aim_at, tmp_path):
    (old := tmp_path / "old" / FILE).parent.mkdir(parents=True)
    old.write_text(SOURCE.replace("return 2", "return 3"))
    (python := tmp_path / "python").write_text(f"#!/bin/sh\necho torch {old.parents[1]}/init.py\n")
    python.chmod(0o755)
    aim_at(FILE)
    assert aiming.Aiming({}, ["changes"], str(python)).finished().points == (f"{FILE}:22",)


@pytest.mark.gpu
def test_the_tracer_of_old_pythons_sees_autograds_cuda_thread(gpu_runner, make_case):
    header = """
        import sys
        from oracles.probes.tracer import Tracer

        def lines_of_a_hook(x):
            def hook(gradient):
                return gradient * 2

            tracer, x = Tracer(lambda code: code is hook.__code__), x.clone().requires_grad_()
            x.register_hook(hook)
            with tracer._traced():
                x.exp().sum().backward()
            assert tracer.lines
    """
    outcome = gpu_runner.run(make_case("return x + 1", header, result="lines_of_a_hook(x), f(x)"))
    assert outcome.verdict == "pass", outcome.message
