"""A case while it is being rewritten, and the registry of rewrites."""

import ast
import enum
import random
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from generators.builder import Unsuitable, require
from generators.rewrites import Leads
from generators.rewrites.observation import Observation, Seen, Tensor, parse

T = TypeVar("T")
Node = TypeVar("Node", bound=ast.AST)

_UNSEEN = Seen(inside=False)
_FAVOUR = 20
"""How much likelier an edit is in a statement that leads to the aim, or makes an operand of one."""
_IMPORTS = {name: f"import {name}" for name in ("contextlib", "functools", "types", "torch")}
_IMPORTS["checkpoint"] = "from torch.utils.checkpoint import checkpoint"


class Kind(enum.Enum):
    STRUCTURE = enum.auto()
    """It leaves every number as it was, so an exact case stays exact. Mostly Dynamo sees it."""
    GUARDS = enum.auto()
    """It changes numbers, in ways that mostly Dynamo sees."""
    TENSORS = enum.auto()
    """It changes the graph."""


class Subject:
    """A syntax tree that a rewrite edits in place. A rewrite that cannot raises `Unsuitable`."""

    def __init__(
        self, source: str, observation: Observation, chance: random.Random, leads: Leads
    ) -> None:
        self.tree, self.random, self.leads = parse(source), chance, leads
        self.has_kernel = bool(observation.launches)
        self.donor: Callable[[], Subject] | None = None
        """Gives another case to splice in."""
        nodes = list(ast.walk(self.tree))
        self._seen = {nodes[number]: seen for number, seen in observation.seen.items()}
        self._parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self._words = set(re.findall(r"\w+", source))

    def pick(self, options: Iterable[T]) -> T:
        require(listed := list(options))
        return self.random.choice(listed)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def choose(self, nodes: Iterable[Node]) -> Node:
        """One of these places, most likely one that has to do with the aim."""
        require(listed := list(nodes))
        aimed = self.aimed_statements()
        operands = {name for statement in aimed for name in names_in(statement, ast.Load)}
        for statement in reversed(self._simple_statements() if aimed else ()):
            if names_in(statement, ast.Store) & operands:
                aimed.append(statement)
                operands |= names_in(statement, ast.Load)
        weights = [_FAVOUR if self.statement(node) in aimed else 1 for node in listed]
        return self.random.choices(listed, weights)[0]

    def aimed_statements(self) -> list[ast.stmt]:
        """Those of the leads' lines, known by how they begin, or else of their operators."""
        starts = tuple(re.split("[=(]", line)[0] for line in self.leads.lines)
        names = "|".join(name.rpartition(".")[2].strip("_") for name in self.leads.operators)
        if not (starts or names):
            return []
        texts = {statement: ast.unparse(statement) for statement in self._simple_statements()}
        of_lines = [node for node, text in texts.items() if re.split("[=(]", text)[0] in starts]
        call = re.compile(rf"({names or '$^'})\w*\(", re.IGNORECASE)
        return of_lines or [node for node, text in texts.items() if call.search(text)]

    def _simple_statements(self) -> list[ast.stmt]:
        statements = dict.fromkeys(map(self.statement, self.nodes(ast.expr)))
        simple = ast.Assign | ast.AugAssign | ast.Expr | ast.Return
        return [statement for statement in statements if isinstance(statement, simple)]

    def seen(self, node: ast.AST) -> Seen:
        return self._seen.get(node, _UNSEEN)

    def ran(self, node: ast.AST) -> bool:
        return node in self._seen

    def tensor(self, node: ast.AST) -> Tensor:
        if (tensor := self.seen(node).tensor) is None:
            raise Unsuitable
        return tensor

    def nodes(self, kind: type[Node]) -> list[Node]:
        """Those that ran, in the order of the source."""
        found = [node for node in self._seen if isinstance(node, kind)]
        return sorted(found, key=lambda n: (getattr(n, "lineno", 0), getattr(n, "col_offset", 0)))

    def compiled(self, kind: type[Node]) -> list[Node]:
        """Those that ran in compiled code."""
        return [node for node in self.nodes(kind) if self._seen[node].inside]

    def tensors(self) -> list[ast.expr]:
        """The expressions that gave a tensor in compiled code."""
        return [node for node in self.compiled(ast.expr) if self._seen[node].tensor]

    def entries(self) -> list[ast.Call]:
        """The calls of what the case compiles."""
        return [call for call in self.nodes(ast.Call) if self._seen[call].enters]

    def entry_functions(self) -> list[ast.FunctionDef | ast.Lambda]:
        """The functions that those calls begin in."""
        first = (node for node in self.nodes(ast.expr) if self._seen[node].is_first)
        return list(dict.fromkeys(filter(None, map(self.function, first))))

    def is_operator(self, call: ast.Call) -> bool:
        """Whether it calls a function of torch, or a method of a tensor, and gets tensors."""
        method = isinstance(call.func, ast.Attribute) and self.seen(call.func.value).tensor
        return bool(method or self.seen(call.func).of_torch) and self.seen(call).holds_tensors

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            yield (node := self._parents[node])

    def parent(self, node: ast.AST) -> ast.AST:
        return self._parents[node]

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(n for n in (node, *self.ancestors(node)) if isinstance(n, ast.stmt))

    def function(self, node: ast.AST) -> ast.FunctionDef | ast.Lambda | None:
        around = (n for n in self.ancestors(node) if isinstance(n, ast.FunctionDef | ast.Lambda))
        return next(around, None)

    def scenario_around(self, node: ast.AST) -> ast.FunctionDef | None:
        functions = (n for n in self.ancestors(node) if isinstance(n, ast.FunctionDef))
        return next((function for function in functions if function.name == "scenario"), None)

    def block(self, statement: ast.stmt) -> list[ast.stmt]:
        """The list that holds a statement."""
        fields = (value for _, value in ast.iter_fields(self._parents[statement]))
        return next(value for value in fields if isinstance(value, list) and statement in value)

    def name(self, stem: str) -> str:
        """One that the case does not have yet."""
        number = next(n for n in range(1, len(self._words) + 2) if f"{stem}{n}" not in self._words)
        self._words.add(f"{stem}{number}")
        return f"{stem}{number}"

    def expression(self, source: str) -> ast.expr:
        (statement,) = self._parsed(source)
        assert isinstance(statement, ast.Expr)
        return statement.value

    def replace(self, node: ast.AST, source: str) -> ast.expr:
        """Put an expression in the place of another. `{}` stands for the old one."""
        new = self.expression(source.replace("{}", f"({ast.unparse(node)})"))
        parent = self._parents[new] = self._parents[node]
        for field, value in ast.iter_fields(parent):
            if value is node:
                setattr(parent, field, new)
            elif isinstance(value, list) and node in value:
                value[value.index(node)] = new
        return new

    def splice(self, block: list[ast.stmt], start: int, stop: int, source: str) -> None:
        """Put statements in the place of some of a block's."""
        block[start:stop] = self._parsed(source)

    def insert(self, statement: ast.stmt, source: str, *, after: bool = False) -> None:
        block = self.block(statement)
        at = block.index(statement) + after
        self.splice(block, at, at, source)

    def define(self, source: str) -> None:
        """Add to the top of the module, unless just that is there already."""
        present = set(map(ast.unparse, self.tree.body))
        new = [node for node in self._parsed(source) if ast.unparse(node) not in present]
        taken = {node.name for node in self.tree.body if isinstance(node, ast.FunctionDef)}
        require(not any(getattr(node, "name", "") in taken for node in new))
        at = next(n for n, node in enumerate(self.tree.body) if not _is_heading(node))
        self.tree.body[at:at] = new

    def _parsed(self, source: str) -> list[ast.stmt]:
        """Also imports what the source needs."""
        tree = parse(textwrap.dedent(source))
        present = set(map(ast.unparse, filter(_is_heading, self.tree.body)))
        for name in sorted(names_in(tree, ast.Load) & set(_IMPORTS)):
            if _IMPORTS[name] not in present:
                at = next(n for n, node in enumerate(self.tree.body) if not _comes_first(node))
                self.tree.body[at:at] = parse(_IMPORTS[name]).body
        return tree.body


def names_in(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    found = (name for name in ast.walk(node) if isinstance(name, ast.Name))
    return {name.id for name in found if isinstance(name.ctx, context)}


def _comes_first(node: ast.stmt) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or getattr(node, "module", "") == "__future__"


def _is_heading(node: ast.stmt) -> bool:
    is_hints = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "FUZZ"
    return _comes_first(node) or is_hints or isinstance(node, ast.Import | ast.ImportFrom)


@dataclass(frozen=True)
class Rewrite:
    name: str
    kind: Kind
    weight: float
    apply: Callable[[Subject], None]


REWRITES: dict[str, Rewrite] = {}


def rewrite(
    kind: Kind, weight: float, name: str = ""
) -> Callable[[Callable[[Subject], None]], Callable[[Subject], None]]:
    """Register a function as a rewrite, under its own name unless another is given."""

    def register(apply: Callable[[Subject], None]) -> Callable[[Subject], None]:
        label = name or apply.__name__.replace("_", "-")
        assert label not in REWRITES, label
        REWRITES[label] = Rewrite(label, kind, weight, apply)
        return apply

    return register
