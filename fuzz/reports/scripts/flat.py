"""A case as a script that a person might have written.

If calling the function changes nothing, the script has no structure at all: inputs, an eager call
and a compiled one. Otherwise `scenario` becomes `run(compile)`, which each side calls.
"""

import ast
import builtins
import itertools
import re

from fuzz.reports.scripts import checks, effects, text, tidy
from fuzz.reports.scripts.checks import Check
from fuzz.reports.scripts.sides import Request, Sides, calling_run
from fuzz.reports.scripts.text import NotFlat
from oracles import syntax
from oracles.verdict import Verdict

_OWN_NAMES = {"run", "eager", "expected", "actual", "baseline", "device", "compile", "KERNELS"}
_KERNELS = """\
KERNELS = {source}  # Triton reads their source, which a piped script has in no file
linecache.cache["kernels.py"] = 0, None, KERNELS.splitlines(True), "kernels.py"
exec(compile(KERNELS, "kernels.py", "exec"))"""


def write(request: Request) -> Sides:
    """Raises `NotFlat` for a case that needs a module of its own for each side."""
    case, outcome = request.case, request.outcome
    if case.is_script or request.pins_winner or re.search(r"[\r\f\t]", case.source):
        raise NotFlat("it needs the harness")
    source, path = tidy.without_hints(case.source.rstrip() + "\n"), outcome.where
    source = tidy.stopping_at(source, outcome.stage if outcome.verdict is Verdict.WRONG else None)
    item = checks.item_of(outcome) if outcome.verdict is Verdict.WRONG else None
    if item and (shorter := tidy.returning_item(source, item[0])):
        source, path = shorter, item[1]
    check = checks.write(case, outcome, path, request.pasted)
    if check.observes:
        raise NotFlat("the oracle reads the case's globals")
    if check.kept is not None:
        source = tidy.returning(source, check.kept)
    if request.device == '"cpu"':
        source = tidy.on_cpu(source)
    source = tidy.without_dead_lines(source, "torch")
    layout = _Layout(request, tidy.without_numbered_names(source, check.test), check)
    return layout.direct() or layout.with_run()


class _Layout:
    """A tidied case, taken apart."""

    def __init__(self, request: Request, source: str, check: Check) -> None:
        self.request, self.source, self.check = request, source, check
        self.tree = syntax.parse(source)
        self.scenario = tidy.scenario_of(self.tree)
        others = [statement for statement in self.tree.body if statement is not self.scenario]
        self.imports = [s for s in others if isinstance(s, ast.Import | ast.ImportFrom)]
        self.definitions = [statement for statement in others if statement not in self.imports]
        self.globals = set(text.bound_by(*others))
        checking = set(text.bound_by(*syntax.parse(check.definitions).body)) - {"torch"}
        if self.globals & (_OWN_NAMES | checking) or "compile" in text.names_in(*others):
            raise NotFlat("it has a global that the script needs for itself")
        if re.search(r"__future__|import \*|__file__|__name__\s*(==|\])", source):
            raise NotFlat("it has to be a module")

    def direct(self) -> Sides | None:
        """The script with no `run`, if the last call can simply be made twice."""
        *before, last = self.scenario.body
        own = set(text.bound_by(*self.scenario.body))
        call = last.value if isinstance(last, ast.Return | ast.Expr) else None
        if self.check.runs_again or self.check.kept or not isinstance(call, ast.Call):
            return None
        function = self._compiled_by(call, before)
        if (
            function is None
            or own & (self.globals | _OWN_NAMES)
            or tidy.returns_early(self.scenario)
        ):
            return None
        if effects.captures_variables(self.scenario) or tidy.compile_calls(*call.args):
            return None
        if not effects.calls_are_pure(self.tree, self.scenario, call):
            return None
        calls_before = isinstance(call.func, ast.Name) and any(
            isinstance(node, ast.Name)
            and node.id == call.func.id
            and isinstance(node.ctx, ast.Load)
            for statement in before
            for node in ast.walk(statement)
        )
        if calls_before and not self.check.test:  # any of the calls may be the one that crashes
            return None
        inputs, arguments = self._arguments(call, function, own)
        compiled = f"{text.segment(self.source, call.func)}({arguments})"
        eager = f"{function}({arguments})"
        if isinstance(call.func, ast.Name) and not calls_before:
            (made,) = [s for s in before if call.func.id in text.bound_by(s)]
            if isinstance(made, ast.Assign) and not any(map(_sets, before[before.index(made) :])):
                before.remove(made)
                compiled = f"{text.segment(self.source, made.value)}({arguments})"
        body = "\n".join(filter(None, [*self._seeds(), text.block(self.source, before), *inputs]))
        definitions = self._top(text.block(self.source, self.definitions))
        body, compiled = _with_torch_compile(body), _with_torch_compile(compiled)
        if not self.check.test:
            return Sides(definitions, f"{eager}  # works", f"{compiled}  # fails", self.check, body)
        return Sides(definitions, f"expected = {eager}", f"actual = {compiled}", self.check, body)

    def with_run(self) -> Sides:
        """Definitions that a run may change go inside `run`, and stay globals."""
        if effects.changes_process(self.source):
            raise NotFlat("one side could change what the other starts from")
        outside = [s for s in self.definitions if s.lineno <= self._kernels_end()]
        if self.check.test and any(_holds_container(statement) for statement in outside):
            raise NotFlat("its kernel may use state that a side changes")
        inside = self.definitions[len(outside) :]
        if not effects.changes_globals(self.tree, inside):
            outside, inside = self.definitions, []
        names = text.bound_by(*inside)
        declared = {name for node in ast.walk(self.tree) for name in _declared_by(node)}
        own = set(text.bound_by(*self.scenario.body))
        shared = {name for statement in self.scenario.body for name in _declared_by(statement)}
        names += sorted(shared - {*names})
        if own & {*names} - shared or declared - {*names}:
            raise NotFlat("its globals cannot be made anew")
        if any(isinstance(statement, ast.AnnAssign) for statement in inside):
            raise NotFlat("a function cannot annotate a global")
        body = [s for s in self.scenario.body if not isinstance(s, ast.Global)]
        start = [f"global {', '.join(names)}"] * bool(names) + self._seeds()
        made = text.block(self.source, inside) + "\n" * bool(inside)
        lines = "\n".join(filter(None, [*start, made, text.block(self.source, body)]))
        run = f"def run(compile):\n{text.indented(lines)}"
        return calling_run(f"{self._top(self._with_kernels(outside))}\n\n{run}", self.check)

    def _top(self, definitions: str) -> str:
        imports = [text.segment(self.source, statement) for statement in self.imports]
        imports[:0] = ["import linecache"] * definitions.count("linecache.cache[")
        imports += ["import torch"] * ("import torch" not in imports)
        settings = self.request.settings()
        if "device" in text.names_in(self.scenario):
            settings.append(f"device = {self.request.device}")
        parts = "\n".join(imports), "\n".join(settings), definitions, self.check.definitions
        return "\n\n".join(filter(None, parts))

    def _seeds(self) -> list[str]:
        lines = []
        if effects.DRAWS.search(self.source) or self.request.outcome.random_numbers:
            lines.append("torch.manual_seed(0)")
        for module in dict.fromkeys(re.findall(r"\b((?:np\.|numpy\.)?random)\.", self.source)):
            lines += [f"{module}.seed(0)"] * (module.partition(".")[0] in self.globals)
        return lines

    def _compiled_by(self, call: ast.Call, before: list[ast.stmt]) -> str | None:
        """The name of the function whose compiled form is called, if nothing else is compiled."""
        made: ast.expr = call.func
        if isinstance(made, ast.Name):
            binding = [s for s in before if made.id in text.bound_by(s)]
            if len(binding) != 1 or not isinstance(binding[0], ast.Assign):
                return None
            made = binding[0].value
        uses = [n for n in ast.walk(self.scenario) if getattr(n, "id", None) == "compile"]
        if not isinstance(made, ast.Call) or uses != [made.func] or len(made.args) != 1:
            return None
        name = made.args[0].id if isinstance(made.args[0], ast.Name) else None
        return name if sum(name in text.bound_by(s) for s in before) <= 1 else None

    def _arguments(self, call: ast.Call, function: str, own: set[str]) -> tuple[list[str], str]:
        """Statements that give long arguments their parameters' names, and the list of them all."""
        statements = [*self.definitions, *self.scenario.body]
        defined = [s for s in statements if isinstance(s, ast.FunctionDef) and s.name == function]
        parameters = [parameter.arg for found in defined[:1] for parameter in found.args.args]
        taken = own | self.globals | _OWN_NAMES | set(dir(builtins))
        inputs, words = [], []
        for argument, name in itertools.zip_longest(call.args, parameters[: len(call.args)]):
            word = text.segment(self.source, argument)
            if name and name not in taken and isinstance(argument, ast.Call) and "\n" not in word:
                inputs.append(f"{name} = {word}")
                word = name
            words.append(word)
        words += [text.segment(self.source, keyword) for keyword in call.keywords]
        return inputs, ", ".join(words)

    def _kernels_end(self) -> int:
        return max((s.end_lineno or 0 for s in self.definitions if _is_kernel(s)), default=0)

    def _with_kernels(self, statements: list[ast.stmt]) -> str:
        """Their source. For a script that may be piped, the kernels bring their own file."""
        at = [number for number, statement in enumerate(statements) if _is_kernel(statement)]
        if not self.request.pasted or not self.request.case.has_kernel:
            return text.block(self.source, statements)
        nested = [n for n in ast.walk(self.tree) if _is_kernel(n) and n not in statements]
        if nested or not at:
            raise NotFlat("a kernel is made at run time")
        kernels = text.literal(text.block(self.source, statements[at[0] : at[-1] + 1]))
        parts = (
            text.block(self.source, statements[: at[0]]),
            _KERNELS.format(source=kernels),
            text.block(self.source, statements[at[-1] + 1 :]),
        )
        return "\n\n".join(filter(None, parts))


def _with_torch_compile(code: str) -> str:
    calls = tidy.compile_calls(syntax.parse(code))
    return text.replaced(code, [(call.func, "torch.compile") for call in calls])


def _is_kernel(node: ast.AST) -> bool:
    decorators = node.decorator_list if isinstance(node, ast.FunctionDef) else []
    return any(re.match(r"(triton\.)?jit\b", ast.unparse(decorator)) for decorator in decorators)


def _declared_by(node: ast.AST) -> list[str]:
    return node.names if isinstance(node, ast.Global) else []


def _sets(statement: ast.stmt) -> bool:
    """Whether it may change a setting that `compile` reads when it is called."""
    return not isinstance(statement, ast.Assign) or not text.bound_by(statement)


def _holds_container(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and isinstance(
        statement.value, ast.List | ast.Dict | ast.Set
    )
