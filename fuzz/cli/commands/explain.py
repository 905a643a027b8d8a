"""`explain`: where a failure arises, and why."""

import argparse
import textwrap
import threading
import time
from dataclasses import replace
from pathlib import Path

from corpus import Corpus
from fuzz.cli import options
from fuzz.cli.lookup import Lookup
from fuzz.explain import explain
from fuzz.reports import console, stored
from fuzz.runner import Runner
from fuzz.triage.confirm import check_file
from fuzz.triage.known import recognized
from fuzz.values.judgement import Judgement
from oracles.cause import Cause
from oracles.verdict import Verdict

_SECONDS_FOR_VARIANTS = 90
_FUNCTIONS_SHOWN = 5


def configure(parser: argparse.ArgumentParser) -> None:
    help_text = "a case, a script, or the id of an entry"
    parser.add_argument("names", nargs="*", metavar="FILE or ID", help=help_text)
    options.add_module_option(parser)
    help_text = "store each failure with its cause in the corpus, for show and report"
    parser.add_argument("--save", action="store_true", help=help_text)
    options.add(parser, "corpus", "json", "backend", "route", *options.TARGET_OPTIONS)
    options.add_script_options(parser)


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    paths = options.with_module(args, [_path(name, args.corpus) for name in args.names])
    console.show_progress()
    results, corpus = [], Corpus(args.corpus or options.DEFAULT_CORPUS)
    if args.save:
        corpus.check_writable()
    with Runner(options.setup_from(args), cancel) as runner:
        print(runner.description)
        for path in paths:
            judgement = check_file(runner, path, args.script_arguments, args.calls)
            print(console.printable(f"\n{path}: {_verdict(judgement)}"))
            if judgement.verdict.differs:
                cause = explain(runner, judgement, time.monotonic() + _SECONDS_FOR_VARIANTS)
                judgement = recognized(runner, replace(judgement, cause=cause))
                print(console.printable(textwrap.indent(_describe(judgement, cause), "    ")))
                if args.save:
                    name = stored.save(runner, corpus, judgement).id
                    where = ["--corpus", corpus.folder] if args.corpus else []
                    show = console.command("show", name, *where, "--format", "markdown")
                    print(console.printable(f"Saved as {name}. For an issue: {show}"))
            results.append({"path": str(path), **judgement.to_json()})
    console.write_json(args.json, {"results": results})
    if not any(result["cause"] for result in results):
        raise options.UsageError("nothing fails here, so there is nothing to explain")
    return 0


def _path(name: str, corpus: Path | None) -> Path:
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if path.suffix == ".py" and not path.exists():
        raise options.UsageError(f"{name}: no such file")
    home, entry = Lookup(corpus).one(name)
    return home.case_path(entry)


def _verdict(judgement: Judgement) -> str:
    outcome = judgement.outcome
    if outcome.verdict is Verdict.PASS:
        return "pass"
    intended = f" (intended: {judgement.intended})" if judgement.intended else ""
    said = (
        outcome.message
        if judgement.verdict is Verdict.WRONG
        else replace(judgement, bundled=None).title
    )
    return f"{judgement.verdict.value}{intended}: {console.one_line(said)}"


def _describe(judgement: Judgement, cause: Cause) -> str:
    lines = judgement.case.source.split("\n")
    module, bug = cause.module or "", judgement.bundled
    facts = {
        "severity": judgement.rating and f"{judgement.severity}: {judgement.rating.reason}",
        "line": cause.line and f"{cause.line}: {lines[cause.line - 1].strip()}",
        "module": f"{module} ({cause.module_type})".lstrip() if cause.module_type else module,
        "operator": cause.operator,
        "subsystem": f"{cause.subsystem}{', which may only hide it' * cause.ambiguous}",
        "known as": bug and f"{bug.id}: {bug.title}",
        "upstream": bug and (bug.upstream or "no public report found"),
        "perhaps": judgement.perhaps and f"{judgement.perhaps.id}: {judgement.perhaps.title}",
        "fixed by": judgement.fixed_by,
        "suspects": f"\n{'':12}".join(cause.functions[:_FUNCTIONS_SHOWN]),
        "workaround": cause.workaround or "none of those tried makes it pass",
    }
    return "\n".join(f"{name + ':':12}{fact}" for name, fact in facts.items() if fact)
