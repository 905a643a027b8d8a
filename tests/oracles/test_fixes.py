import pytest

from corpus import BUNDLED
from fuzz.triage.confirm import judge
from oracles.case import Case
from oracles.verdict import Verdict

pytestmark = pytest.mark.founding

FOUNDING = [
    ("prune-configs-reuse", "prune_twice", Verdict.CRASH, (2, 12)),
    ("unbacked-float-argument", "clamp_item", Verdict.CRASH, (2, 10)),
    ("unbacked-float-argument", "fill_item_pow", Verdict.CRASH, (2, 10)),
    ("wrapper-attributes", "wraps_over_lru_cache", Verdict.WRONG, (2, 12)),
    ("wrapper-attributes", "wraps_lru_cache_wrapped", Verdict.GRAPH_BREAK, (2, 12)),
]


@pytest.mark.parametrize(("fix", "name", "verdict", "fixed_in"), FOUNDING)
def test_a_founding_bug_fails_without_its_fix_and_passes_with_it(
    any_runner, fix, name, verdict, fixed_in
):
    case = Case.read(BUNDLED / name / "case.py")
    broken = tuple(map(int, any_runner.build.release.split(".")[:2])) < fixed_in
    assert (fix in any_runner.build.lacking) == broken
    judgement = judge(any_runner, case)
    assert (judgement.verdict, judgement.fixed_by) == (
        (verdict, fix) if broken else (Verdict.PASS, None)
    )
    assert judgement.reference.verdict is Verdict.PASS
    others = [other for other in any_runner.build.lacking if other != fix]
    assert any_runner.run(case, fixes=others).verdict is judgement.verdict
