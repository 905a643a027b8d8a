"""A case that cannot be flat: it stays as it is, and each side loads it as a module of its own."""

import contextlib

from fuzz.reports.scripts import checks, embedded, text, tidy
from fuzz.reports.scripts.sides import Request, Sides, calling_run
from oracles.verdict import Verdict

_RUN = """\
def run(compile):
    random.seed(0), numpy.random.seed(0), torch.manual_seed(0)
    torch.set_default_dtype(torch.float32), torch.use_deterministic_algorithms(False)
    case = sys.modules[{module!r}] = types.ModuleType({module!r})  # fresh globals for each side
    linecache.cache[{file!r}] = 0, None, CASE.splitlines(True), {file!r}
    code = builtins.compile(CASE, {file!r}, "exec")
    with {contexts}:
{body}"""
_SCENARIO = """\
exec(code, vars(case))
result = case.scenario(compile, device)"""
_SCRIPT = """\
result, case.__name__, case.__file__ = [], "__main__", {file!r}

def keep(returned):
    result.append(tree_map_only(torch.Tensor, lambda t: t.detach().clone(), returned))
    if len(result) == {calls!r}:
        sys.exit()

with mock.patch("torch.compile", watched(compile, after=keep)):
    with mock.patch("sys.argv", [{file!r}, *{arguments!r}]):
        try:
            exec(code, vars(case))
        except SystemExit as end:
            assert not end.code, end.code
result += [v for v in vars(case).values() if isinstance(v, (torch.Tensor, torch.nn.Module))]"""
_IMPORTS = """\
import builtins, linecache, os, random, sys, types
from unittest import mock

import numpy, torch"""


def write(request: Request, module: str) -> Sides:
    """`module` is the name by which Dynamo will remember the case."""
    case, outcome, file = request.case, request.outcome, f"{module}.py"
    check, source = checks.write(case, outcome, outcome.where, request.pasted), case.source
    with contextlib.suppress(text.NotFlat):
        source = tidy.without_hints(source.rstrip() + "\n").lstrip("\n")
    if outcome.verdict is Verdict.WRONG and not case.is_script:
        source = tidy.stopping_at(source, outcome.stage)
    contexts, helpers, body = ["mock.patch.dict(os.environ)", "torch.enable_grad()"], [], _SCENARIO
    if request.pins_winner:
        contexts.append("tuning.installed(eager=compile is not torch.compile)")
        helpers = [embedded.modules("sides/tuning.py"), f"tuning = Tuning({int(outcome.winner)})"]
    if case.is_script:
        helpers += ["from torch.utils._pytree import tree_map_only", embedded.WATCHED]
        body = _SCRIPT.format(
            file=file, calls=case.hints.calls, arguments=case.hints.arguments or []
        )
    if check.observes:
        kept = "observe(result, {})" if case.is_script else "observe(result, vars(case))"
    elif check.kept:
        kept = f"case.{check.kept}" if check.kept.isidentifier() else check.kept
    else:
        kept = "result"
    body = text.indented(f"{body}\nreturn {kept}", 8)
    parts = [
        _IMPORTS,
        f"CASE = {text.literal(source)}",
        "\n".join([*request.settings(), f"device = {request.device}"]),
        check.definitions,
        *helpers,
        _RUN.format(module=module, file=file, contexts=", ".join(contexts), body=body),
    ]
    return calling_run("\n\n".join(filter(None, parts)), check)
