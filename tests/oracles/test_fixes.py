"""The built-in fixes. `tests/corpus/test_bundled.py` shows that each cures its own case."""

import linecache
import sys

import pytest

from corpus import BUNDLED, Corpus
from fuzz.triage.confirm import judge
from oracles import diffs
from oracles.case import Case
from oracles.fixes import fix, live, sources
from oracles.fixes.library import FIXES
from oracles.verdict import Verdict

FOUNDING = [
    ("prune-configs-reuse", "prune_twice/case.py", Verdict.CRASH, (2, 12)),
    ("unbacked-float-argument", "clamp_item/case.py", Verdict.CRASH, (2, 10)),
    ("unbacked-float-argument", "clamp_item/fill_item_pow.py", Verdict.CRASH, (2, 10)),
    ("wrapper-attributes", "wraps_over_lru_cache/case.py", Verdict.WRONG, (2, 12)),
    (
        "wrapper-attributes",
        "wraps_over_lru_cache/wraps_lru_cache_wrapped.py",
        Verdict.GRAPH_BREAK,
        (2, 12),
    ),
]


@pytest.mark.founding
@pytest.mark.parametrize(("name", "file", "verdict", "fixed_in"), FOUNDING)
def test_a_founding_bug_fails_without_its_fix_and_passes_with_it(
    any_runner, name, file, verdict, fixed_in
):
    case = Case.read(BUNDLED / file)
    broken = tuple(map(int, any_runner.build.release.split(".")[:2])) < fixed_in
    assert (name in any_runner.build.fixes) == broken
    judgement = judge(any_runner, case)
    assert (judgement.verdict, judgement.fixed_by) == (
        (verdict, name) if broken else (Verdict.PASS, None)
    )
    assert judgement.reference.verdict is Verdict.PASS
    others = any_runner.with_fixes(set(any_runner.build.fixes) - {name})
    assert others.run(case).verdict is judgement.verdict


def test_each_fix_belongs_to_one_bundled_bug():
    assert sorted(filter(None, (e.fixed_by for e in Corpus(BUNDLED).entries()))) == sorted(FIXES)


def test_a_fix_enters_the_keys_of_the_compile_caches(runner, make_case):
    case = make_case("return x + 1", result="f(x), 1 / len(torch.compiler.config.cache_key_tag)")
    assert runner.with_fixes(runner.build.fixes[:1]).run(case).verdict is Verdict.PASS
    assert runner.run(case).kind == "ZeroDivisionError"


MODULE = '''\
import functools

TABLE = {}


class Base:
    def size(self):
        return 1


class Box(Base):
    def __scaled(self, n):
        """Twice as much."""
        return 2 * n

    def total(self, n):
        text = """
left as it is"""
        return self.__scaled(n) + super().size() * bool(text)


def factory(step):
    def add(n):
        return n + step

    return add


@functools.lru_cache(0)
def registered(n):
    return n - 1


TABLE["add"] = factory(10)
'''


@pytest.fixture
def toy(tmp_path, monkeypatch, request):
    """A module that stands in for one of torch's, and a way to declare fixes for it."""
    name = f"toy_{tmp_path.name}"
    (tmp_path / f"{name}.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(diffs, "location", lambda file: str(tmp_path / file))

    def declare(title, *parts):
        monkeypatch.setitem(FIXES, title, fix.Fix(title, "A summary.", parts, False))
        return FIXES[title]

    __import__(name)
    yield sys.modules[name], f"{name}.py", declare
    live.use([])


def test_edits_to_one_function_compose_and_come_off_again(toy):
    module, file, declare = toy
    declare("a", fix.replace(f"{file}:Box.total", "bool(text)", "100"))
    declare("b", fix.first(f"{file}:Box.total", "if acts(n < 0):\n    n = -n"))
    live.use(["a", "b"])
    assert (module.Box().total(2), live.take_acted()) == (104, ())
    assert (module.Box().total(-2), live.take_acted()) == (104, ("b",))
    live.use(["b"])
    assert module.Box().total(-2) == 5
    live.use([])
    assert module.Box().total(-2) == -3


def test_an_edit_reaches_closures_and_decorated_functions_that_exist_already(toy):
    module, file, declare = toy
    declare(
        "a",
        fix.before(f"{file}:factory.add", "n + step", "n *= 2"),
        fix.replace(f"{file}:registered", "n - 1", "n - 5"),
        fix.add(f"{file}:Box", "def size(self):\n    return super().size() + 6"),
    )
    live.use(["a"])
    results = module.TABLE["add"](1), module.factory(20)(1), module.registered(9)
    assert (*results, module.Box().size()) == (12, 22, 4, 7)
    live.use([])
    assert (module.TABLE["add"](1), module.Box().size()) == (11, 1)


def test_lines_keep_their_numbers(toy):
    module, file, declare = toy
    declare("a", fix.first(f"{file}:registered", "a = 1\nb = 2\nc = a + b"))
    live.use(["a"])
    with pytest.raises(TypeError) as raised:
        module.registered("text")
    assert (
        linecache.getline(module.__file__, raised.traceback[-1].lineno + 1).strip()
        == "return n - 1"
    )


def test_a_fix_that_cannot_be_made_is_left_out_whole(toy):
    module, file, declare = toy
    declare("a", fix.replace(f"{file}:registered", "n - 1", "n - 5"))
    declare("b", fix.first(f"{file}:Base.size", "return 9"), fix.first(f"{file}:factory", "if"))
    live.use(["a", "b"])
    assert (module.registered(9), module.Base().size()) == (4, 1)


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        (lambda file: fix.replace(f"{file}:registered", "n - 2", ""), "is missing, or differs"),
        (lambda file: fix.first(f"{file}:Box.gone", ""), "is missing, or differs"),
        (lambda file: fix.replace(f"{file}:factory", "step", ""), "more than once"),
        (lambda file: fix.unless(f"{file}:Base.size", "return 1"), "does not need it"),
    ],
)
def test_a_fix_that_does_not_fit_is_left_out_with_the_reason(toy, part, reason):
    _, file, declare = toy
    assert reason in sources.left_out([declare("a", part(file))])["a"]
