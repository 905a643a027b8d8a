from pathlib import Path

import pytest

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.search.plan import Plan
from fuzz.triage.confirm import check_file
from generators import Recipe, generate, plugins
from oracles.case import Case
from oracles.verdict import Verdict

EXAMPLE = Path(__file__).parents[2] / "examples" / "fused_norm.py"


def plain(text, index=0, *kept):
    recipe = Recipe(1, index, plugins=(text,))
    muted = generate(recipe).feature_names - {"tensors.plugin", *kept}
    return generate(Recipe(1, index, plugins=(text,), muted=muted))


def test_every_program_calls_the_plugin_among_other_features():
    sample = [generate(Recipe(1, k, plugins=(plugins.read(EXAMPLE),))) for k in range(150)]
    assert sum("def rms_norm" in program.source for program in sample) >= 145
    drawn = set().union(*(program.feature_names for program in sample))
    wanted = {"plugin.backward", "plugin.traced-number", "plugin.wrapped", "guards.changed-value"}
    assert wanted | {"layout.transposed"} <= drawn
    assert not any("FUZZ_OPERATIONS" in program.source for program in sample)


def test_the_example_passes_forward_and_backward(any_runner):
    candidates = (plain(plugins.read(EXAMPLE), index, "plugin.backward") for index in range(40))
    program = next(p for p in candidates if "backward()" in p.source and "inductor" in p.options[0])
    outcome = any_runner.run(Case.parse(program.source))
    assert (outcome.verdict, outcome.compiled) == (Verdict.PASS, True), outcome.detail


def test_an_operation_that_is_wrong_only_when_compiled_is_caught(any_runner, tmp_path):
    wrong = "weight, eps * 2 if torch.compiler.is_compiling() else eps)"
    text = plugins.read(EXAMPLE).replace("apply(x, weight, eps)", f"apply(x, {wrong}")
    plan = Plan(1, programs=2, focus=("tensors",), plugins=(text,))
    campaign = Campaign(any_runner, Corpus(tmp_path), plan, minimize=False)
    campaign.run()
    (finding,) = [f for f in campaign.findings if f.failure.trigger == {"tensors.plugin"}]
    assert check_file(any_runner, finding.path).verdict is Verdict.WRONG


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        ("make()", "must be a literal"),
        ("[]", "defines no FUZZ_OPERATIONS"),
        ('[{"launcher": "g(); f", "inputs": []}]', "is not defined or imported"),
        ('[{"launcher": "f"}]', "lacks 'inputs'"),
        ('[{"launcher": "f", "inputs": [{"number": "int"}]}]', "must be a tensor"),
        ('[{"launcher": "f", "inputs": [{"size": [2]}]}]', "'size' is no key"),
        ('[{"launcher": "f", "inputs": [{"shape": [0]}]}]', "sizes from 1"),
        ('[{"launcher": "f", "inputs": [{"shape": [], "dtypes": ["half"]}]}]', "dtypes lists"),
        ("[", "was never closed"),
    ],
)
def test_a_bad_plugin_is_named(tmp_path, listed, cause):
    (path := tmp_path / "mine.py").write_text(f"def f(x): ...\nFUZZ_OPERATIONS = {listed}\n")
    with pytest.raises(plugins.InvalidPlugin, match=f"mine.py: .*{cause}"):
        plugins.read(path)
