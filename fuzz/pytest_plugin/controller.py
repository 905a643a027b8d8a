"""The plugin's controlling side: sends the order out, and stores what test reports bring back."""

import json
import time
from collections.abc import Iterator
from typing import Any

import pytest
from xdist.scheduler import LoadFileScheduling, LoadScopeScheduling

from corpus import Corpus, CorpusError, Entry
from corpus.history import CampaignLog
from fuzz.campaign.tally import Tally
from fuzz.cli import options
from fuzz.pytest_plugin import order
from fuzz.pytest_plugin.items import NODE_PREFIX, ItemSource
from fuzz.reports import console
from fuzz.search.progress import Progress
from fuzz.values import severity
from oracles.aim import Aim
from oracles.target import Device
from oracles.verdict import Outcome

_COUNTS = (
    "screened",
    "uncompiled",
    "unjudged",
    "kernels",
    "kernels_in_graphs",
    "break_reasons",
    "declined",
)
_SEEDED = f"{NODE_PREFIX}program", f"{NODE_PREFIX}kernel"
_FAILED_SEED = "compile-fuzz/failed-seed"


def start(config: pytest.Config) -> None:
    """Register the source of items in every process, and the controller in the first one."""
    if worker := getattr(config, "workerinput", None):
        sent = order.Order.loads(worker["fuzz"])
    else:
        try:
            controller = Controller(config)
        except (options.UsageError, CorpusError) as error:
            raise pytest.UsageError(str(error)) from None
        config.pluginmanager.register(controller)
        sent = controller.order
    config.pluginmanager.register(ItemSource(config, sent))


class Controller:
    """The only part that touches the user's corpus."""

    def __init__(self, config: pytest.Config) -> None:
        self._args, self._started = order.parse(config), time.monotonic()
        self._cache: pytest.Cache | None = getattr(config, "cache", None)
        reruns = any(config.getoption(name, False) for name in ("lf", "failedfirst", "stepwise"))
        if self._cache and reruns and self._args.seed is None:
            self._args.seed = self._cache.get(_FAILED_SEED, None)
        self._corpus = Corpus(self._args.corpus or options.DEFAULT_CORPUS)
        if self._args.programs or config.getoption("fuzz_kernel"):
            self._corpus.check_writable()
        self.order = order.prepare(config, self._args, self._corpus)
        if self._args.exitfirst:
            config.option.maxfail = 1
        self._tally = Tally()
        self._progress: Progress | None = None
        self._screens_given_up: dict[str, str] = {}
        self._doubt: str | None = None
        self._programs: list[dict[str, Any]] = []
        self._results: list[dict[str, Any]] = []
        self._operations: list[dict[str, Any]] = []
        self._kernel_lines: list[str] = []
        self._findings: dict[str, dict[str, Any]] = {}
        self._timeline: list[list[float]] = []

    def pytest_report_header(self) -> Iterator[str]:
        if self._args.programs or self.order.kernels:
            yield f"compile-fuzz: seed {self.order.options['seed']}, corpus {self._corpus.folder}"

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["fuzz"] = self.order.dumps()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        """Programs are in no file or class, so `loadfile` and `loadscope` deal them out singly."""
        grouping = {"loadfile": LoadFileScheduling, "loadscope": LoadScopeScheduling}
        if (kind := grouping.get(config.getoption("dist"))) is None:
            return None
        scheduler: Any = kind(config, log)
        scope_of = scheduler._split_scope
        scheduler._split_scope = lambda id: id if id.startswith(NODE_PREFIX) else scope_of(id)
        return scheduler

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._cache and report.failed and report.nodeid.startswith(_SEEDED):
            self._cache.set(_FAILED_SEED, self.order.options["seed"])
        news = json.loads(getattr(report, "fuzz_news", "{}"))
        if "aim" in news and self._progress is None:
            aim, device = Aim.from_json(news["aim"]), Device(news["program"]["device"])
            self._progress = Progress(aim, device, asked=bool(self._args.aim))
        if self._progress and "program" in news:
            for outcome in (news["outcome"], *news["screen_outcomes"]):
                self._progress.count(Outcome.from_json(outcome))
        self._tally.screened.update(news.get("screened", {}))
        self._screens_given_up |= news.get("screens_given_up", {})
        if "outcome" in news:
            self._tally.count(Outcome.from_json(news["outcome"]))
        if "operation" in news:
            self._operations.append(news["operation"])
            self._kernel_lines += news["lines"]
        if "result" in news:
            self._results.append(news["result"])
        for packed in news.get("findings", ()):
            entry = self._corpus.add(
                Entry.loads(packed["entry"]), packed["files"], replaces="operation" in news
            )
            hits = self._findings.get(entry.id, {"hits": 0})["hits"] + 1
            stored = {
                "path": str(self._corpus.case_path(entry)),
                "group": entry.group,
                "hits": hits,
            }
            self._findings[entry.id] = packed["finding"] | stored
        if "program" in news:
            self._programs.append(news["program"])
            seconds = round(time.monotonic() - self._started, 1)
            if not self._timeline or seconds > self._timeline[-1][0] * 1.02 + 1:
                reached = max(program["coverage"] for program in self._programs)
                self._timeline.append([seconds, len(self._programs), len(self._findings), reached])

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        lists_only = any(session.config.getoption(name) for name in ("collectonly", "setuponly"))
        compiles = self._args.programs or self.order.replayed or not self.order.kernels
        if session.exitstatus == pytest.ExitCode.OK and compiles and not lists_only:
            self._doubt = self._tally.doubt(replayed=not self._args.programs)
            self._doubt = self._doubt or (self._progress.doubt() if self._progress else None)
        if self._doubt:
            session.exitstatus = 2
        seconds, seed = round(time.monotonic() - self._started, 2), self.order.options["seed"]
        programs = sorted(self._programs, key=lambda program: program["index"])
        counts = self._tally.to_json()
        result = {
            **{name: counts[name] for name in _COUNTS},
            "programs": len(programs),
            "invalid": sum(program["verdict"] == "invalid" for program in programs),
            "seconds": seconds,
            "findings": list(self._findings.values()),
            "aim": self._progress and self._progress.to_json(),
            "seed": seed,
            "screens_given_up": self._screens_given_up,
            "program_digests": {program["index"]: program["digest"] for program in programs},
            "results": self._results,
            "operations": self._operations,
        }
        console.write_json(self._args.json, result)
        if programs:
            new = sorted(name for name, finding in self._findings.items() if not finding["known"])
            name, torch, device = (programs[0][key] for key in ("campaign", "torch", "device"))
            self._corpus.log(
                CampaignLog(name, seed, torch, device, len(programs), seconds, new, self._timeline)
            )

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._findings:
            terminalreporter.section(f"compile-fuzz findings, saved in {self._corpus.folder}")
            findings = sorted(
                self._findings.values(), key=lambda f: (severity.order(f["severity"]), f["known"])
            )
            terminalreporter.line(console.findings_table(findings))
        for note in self._kernel_lines + console.compile_notes(self._tally.to_json()):
            terminalreporter.line(note)
        for screen, why in self._screens_given_up.items():
            terminalreporter.line(
                console.printable(f"went on without the screen of {screen}: {why}")
            )
        for line in self._progress.report() if self._progress else ():
            terminalreporter.line(line)
        if self._doubt:
            terminalreporter.line(console.printable(f"error: the gate cannot pass: {self._doubt}"))
