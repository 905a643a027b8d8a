"""A run of statements in compiled code, with the variables that go into it and come out of it."""

import ast
import re
import textwrap
from dataclasses import dataclass

from generators.builder import require
from generators.rewrites.observation import Tensor, parse
from generators.rewrites.subject import Subject, names_in

_LEAVING = ast.Return, ast.Yield, ast.YieldFrom, ast.Break, ast.Continue, ast.Await
_BINDING = ast.Global, ast.Nonlocal, ast.Delete, ast.Import, ast.ImportFrom
_IMPURE = re.compile(
    r"_\(|inplace|out=|rand|dropout|bernoulli|normal\(|empty|nonzero|unique|cond\("
)
_MODULES = {"torch", "F", "math"}
_LONGEST = 5


@dataclass(frozen=True)
class Run:
    """Statements next to each other, which the function does not leave half way."""

    subject: Subject
    function: ast.FunctionDef
    block: list[ast.stmt]
    start: int
    stop: int
    code: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    tensors: dict[str, Tensor]
    """Those of the inputs and outputs that are tensors."""
    rest: str = ""
    """What has to follow, if the run was taken out of a longer statement."""

    def fill(self, template: str, **names: str) -> str:
        """A template in which `BODY` is the run, `INPUTS` and `OUTPUTS` its variables, and
        `ASSIGN` takes the outputs from the expression after it."""
        outputs = ", ".join(self.outputs)
        words = {"INPUTS": ", ".join(self.inputs), "OUTPUTS": outputs or "None", **names}
        words["ASSIGN "] = f"{outputs} = " if outputs else ""
        text = re.sub("|".join(words), lambda word: words[word[0]], textwrap.dedent(template))
        return re.sub(r"( *)BODY", lambda found: textwrap.indent(self.code, found[1]), text)

    def become(self, source: str) -> None:
        self.subject.splice(self.block, self.start, self.stop, f"{source}\n{self.rest}")


def any_run(s: Subject) -> Run:
    statements = dict.fromkeys(map(s.statement, s.compiled(ast.expr)))
    first = s.choose(node for node in statements if isinstance(s.function(node), ast.FunctionDef))
    function, block = s.function(first), s.block(first)
    assert isinstance(function, ast.FunctionDef)
    require(not isinstance(s.parent(first), ast.ClassDef))
    start = block.index(first)
    if isinstance(first, ast.Return) or (isinstance(first, ast.Assign) and s.chance(0.2)):
        return _part_of(s, function, first)
    statements_of_run = block[start : start + s.random.randint(1, _LONGEST)]
    while len(statements_of_run) > 1 and not _can_move(statements_of_run[-1]):
        statements_of_run.pop()
    require(all(map(_can_move, statements_of_run)))
    inputs: dict[str, None] = {}
    bound: dict[str, None] = {}
    for statement in statements_of_run:
        read = names_in(statement, ast.Load)
        if isinstance(statement, ast.AugAssign):
            read |= names_in(statement.target, ast.Store)
        inputs |= dict.fromkeys(sorted(read & _bound_before(s, first) - set(bound)))
        bound |= dict.fromkeys(sorted(_bound_by(statement)))
    declared = (n.names for n in ast.walk(function) if isinstance(n, ast.Global | ast.Nonlocal))
    require(not any(name in bound for names in declared for name in names))
    inner = {node for statement in statements_of_run for node in ast.walk(statement)}
    outer = [n for n in ast.walk(function) if isinstance(n, ast.Name) and n not in inner]
    outputs = [name for name in bound if any(node.id == name for node in outer)]
    tensors = _tensors(s, [*(n for n in ast.walk(function) if n in inner), *outer])
    code = "\n".join(map(ast.unparse, statements_of_run))
    stop = start + len(statements_of_run)
    return Run(s, function, block, start, stop, code, (*inputs,), (*outputs,), tensors)


def pure_run(s: Subject) -> Run:
    """One that only computes tensors from tensors, with operators of torch, and writes to none."""
    run = any_run(s)
    require(run.inputs and run.outputs and not _IMPURE.search(run.code))
    require({*run.inputs, *run.outputs} <= set(run.tensors))
    statements = run.block[run.start : run.stop]
    for statement in statements:
        require(isinstance(statement, ast.Assign | ast.Return))
        require(all(isinstance(t, ast.Name | ast.Tuple) for t in getattr(statement, "targets", ())))
    nodes = [node for statement in statements for node in ast.walk(statement)]
    require(all(s.is_operator(node) for node in nodes if isinstance(node, ast.Call)))
    tree = parse(run.code)
    require(names_in(tree, ast.Load) <= {*run.inputs, *_MODULES, *names_in(tree, ast.Store)})
    return run


def _part_of(s: Subject, function: ast.FunctionDef, statement: ast.Return | ast.Assign) -> Run:
    """One expression of a statement, given a name."""
    parts = [node for node in ast.walk(statement) if isinstance(node, ast.Call | ast.BinOp)]
    part = s.pick(node for node in parts if s.ran(node) and is_straight(s, node))
    require(_can_move(part))
    name, block = s.name("part"), s.block(statement)
    inputs = sorted(names_in(part, ast.Load) & _bound_before(s, statement))
    tensors = _tensors(s, list(ast.walk(part)))
    tensors |= {name: s.tensor(part)} if s.seen(part).tensor else {}
    code, at = f"{name} = {ast.unparse(part)}", block.index(statement)
    whole = ast.unparse(statement).replace(ast.unparse(part), name, 1)
    return Run(s, function, block, at, at + 1, code, (*inputs,), (name,), tensors, whole)


def is_straight(s: Subject, node: ast.AST) -> bool:
    """Whether it is evaluated just once, each time that its statement runs."""
    for ancestor in s.ancestors(node):
        if isinstance(ancestor, ast.stmt):
            break
        if isinstance(ancestor, ast.Lambda | ast.IfExp | ast.BoolOp | ast.comprehension) or hasattr(
            ancestor, "generators"
        ):
            return False
    return True


def _can_move(node: ast.AST) -> bool:
    """Frames and `super()` would be others in another function."""
    own = list(_outside_definitions(node))
    if any(isinstance(part, _LEAVING + _BINDING) for part in own):
        return False
    return not re.search(r"\b(super|locals|jit|_getframe|currentframe)\b", ast.unparse(node))


def _outside_definitions(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda) or hasattr(node, "generators"):
        return [node]
    return [node, *(n for child in ast.iter_child_nodes(node) for n in _outside_definitions(child))]


def _bound_by(node: ast.AST) -> set[str]:
    parts = _outside_definitions(node)
    defined = {part.name for part in parts if isinstance(part, ast.FunctionDef | ast.ClassDef)}
    names = [part for part in parts if isinstance(part, ast.Name)]
    return defined | {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _bound_before(s: Subject, statement: ast.stmt) -> set[str]:
    """The names there that are not the module's."""
    own, bound = s.function(statement), set[str]()
    for function in (n for n in s.ancestors(statement) if isinstance(n, ast.FunctionDef)):
        bound |= {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
        for part in (part for node in function.body for part in _outside_definitions(node)):
            if isinstance(part, ast.Name | ast.FunctionDef | ast.ClassDef):
                bound |= (
                    _bound_by(part) if function != own or part.lineno < statement.lineno else set()
                )
    return bound


def _tensors(s: Subject, nodes: list[ast.AST]) -> dict[str, Tensor]:
    names = [node for node in nodes if isinstance(node, ast.Name) and s.seen(node).tensor]
    return {node.id: s.tensor(node) for node in reversed(names)}
