"""Entries as text: one as plain text, an issue or a regression test, and many as a summary."""

import re
import textwrap
from collections.abc import Callable, Sequence

from corpus import Corpus, Entry
from corpus.entry import DamagedEntry
from corpus.history import CampaignLog
from fuzz import console, findings, repro
from oracles.case import Case, InvalidCase
from oracles.verdict import Verdict

_MOST_ROWS = 200
_RUN_BOTH = """
device = "cuda" if torch.cuda.is_available() else "cpu"
print("eager:   ", scenario(lambda fn, **options: fn, device))
print("compiled:", scenario(torch.compile, device))
"""
_TEST = '''

def run_side(compile, device):
    """Run the scenario with fresh globals, and give the part of its result that was wrong."""
    import builtins, os, random, sys, types
    from unittest import mock

    import numpy, torch

{outline}    random.seed(0), numpy.random.seed(0), torch.manual_seed(0)
    module = sys.modules["case_{name}"] = types.ModuleType("case_{name}")
    with mock.patch.dict(os.environ), torch.enable_grad(), open(__file__, "rb") as file:
        exec(builtins.compile(file.read(), __file__, "exec"), vars(module))
        result = module.scenario(compile, device)
        return {part}


def test_{name}(tmp_path, monkeypatch):
    import pytest, torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
{skip}    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    torch.compiler.reset()
    expected = run_side(lambda fn, **options: fn, device)
    actual = run_side(torch.compile, device)
    {check}
'''


def case_of(corpus: Corpus, entry: Entry) -> Case:
    try:
        return Case.read(corpus.case_path(entry))
    except (InvalidCase, OSError) as error:
        raise DamagedEntry(f"case.py: {error}") from None


def facts(entry: Entry) -> dict[str, str]:
    """What there is to say about an entry besides its case and its evidence."""
    origin = entry.origin if entry.seed is None else f"{entry.origin}, seed {entry.seed}"
    if recipe := entry.recipe:
        origin += f", program {recipe.get('index')}"
    said = {
        "verdict": entry.verdict,
        "stage": entry.stage,
        "reference": entry.reference,
        "fixed by": entry.fixed_by,
        "intended": entry.intended,
        "origin": origin,
        "hits": entry.hits,
        "minimized": "yes" if entry.minimized else "no",
        "known as": entry.known_as,
        "cause": entry.cause,
        "upstream": entry.upstream,
    }
    return {name: str(value) for name, value in said.items() if value}


def _builds(entry: Entry) -> list[list[str]]:
    return [
        [" + ".join([r.torch, *r.patches]), r.triton, r.python, r.device, r.verdict]
        for r in entry.records
    ]


_BUILD_HEADERS = "torch", "Triton", "Python", "device", "verdict"


def plain(corpus: Corpus, entry: Entry) -> str:
    outcome, path = findings.outcome_of(entry), corpus.case_path(entry)
    parts = [
        f"{entry.id}: {entry.title}",
        "\n".join(f"{name + ':':11}{value}" for name, value in facts(entry).items()),
        case_of(corpus, entry).source.rstrip(),
        (outcome.detail or outcome.message).rstrip(),
        console.table(_BUILD_HEADERS, _builds(entry)),
        f"To run it again: {console.command('check', path)}",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def escaped(text: str) -> str:
    """One line of Markdown that shows this text as it is."""
    return re.sub(r"[\\`*_\[\]<>|&~#!@]", r"\\\g<0>", console.one_line(text, 1000))


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def markdown_table(headers: tuple[str, ...], rows: list[list[str]], escape: bool = True) -> str:
    lines = [
        headers,
        ["---"] * len(headers),
        *([escaped(cell) if escape else cell for cell in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def markdown(corpus: Corpus, entry: Entry) -> str:
    outcome, source = findings.outcome_of(entry), case_of(corpus, entry).source
    backend = (
        f' The first back end that shows it is `"{outcome.stage.backend}"`.'
        if outcome.stage
        else ""
    )
    header = "" if re.search(r"^import torch$", source, re.MULTILINE) else "import torch\n"
    parts = [
        f"# torch.compile: {escaped(entry.title)}",
        escaped(entry.cause or ""),
        "## Case",
        _fenced(f"{header}{source}\n{_RUN_BOTH}", "python"),
        "## Expected",
        "The compiled function behaves as it does in eager mode.",
        "## Actual",
        f"Verdict: {entry.verdict}.{backend}",
        _fenced(outcome.detail or outcome.message, "text"),
        "## Versions",
        markdown_table(_BUILD_HEADERS, _builds(entry)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def regression_test(corpus: Corpus, entry: Entry) -> str:
    outcome, case = findings.outcome_of(entry), case_of(corpus, entry)
    part, check = repro.comparison(outcome)
    if outcome.verdict is not Verdict.WRONG:
        part, check = "type(result).__name__", "assert actual == expected  # and nothing was raised"
    skip = '    if device == "cpu":\n        pytest.skip("launches a Triton kernel")\n'
    return case.source + _TEST.format(
        name=re.sub(r"\W", "_", entry.id, flags=re.ASCII),
        part=part,
        check=check,
        outline=textwrap.indent(repro.OUTLINE, "    ") + "\n\n" if "outline" in part else "",
        skip=skip if case.has_kernel else "",
    )


FORMATS: dict[str, Callable[[Corpus, Entry], str]] = {
    "text": plain,
    "markdown": markdown,
    "pytest": regression_test,
}


def headline(located: Sequence[tuple[Corpus, Entry]], campaigns: Sequence[CampaignLog]) -> str:
    groups = len({entry.group for _, entry in located})
    said = f"{console.plural(len(located), 'entry')} in {console.plural(groups, 'group')}"
    programs = console.plural(sum(campaign.programs for campaign in campaigns), "program")
    return (
        f"{said}, from {programs} in {console.plural(len(campaigns), 'campaign')}."
        if campaigns
        else f"{said}."
    )


def summary(located: Sequence[tuple[Corpus, Entry]], campaigns: Sequence[CampaignLog]) -> str:
    """A corpus in brief, for a CI job's page: regressions first, and then what is new."""
    new = {name for campaign in campaigns for name in campaign.new}
    entries = sorted(
        (e for _, e in located), key=lambda e: (e.reference != "pass", e.id not in new, -e.hits)
    )
    rows = [
        [
            e.id,
            "new" if e.id in new else "known",
            e.verdict,
            e.reference or "",
            str(e.hits),
            e.title,
        ]
        for e in entries[:_MOST_ROWS]
    ]
    parts = [
        "## compile-fuzz",
        headline(located, campaigns),
        markdown_table(("id", "", "verdict", "reference", "hits", "title"), rows) if rows else "",
        f"And {len(entries) - len(rows):,} more." if len(entries) > len(rows) else "",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
