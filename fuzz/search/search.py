"""Chooses how each of a campaign's programs is made: drawn, led to an aim, or grown from a case."""

import contextlib
import math
import random
from collections.abc import Iterable
from dataclasses import dataclass, replace

from corpus import BUNDLED, Corpus
from fuzz.reports import console
from fuzz.runner import Runner
from fuzz.search import areas
from fuzz.search.novelty import Novelty
from fuzz.search.plan import Plan
from fuzz.search.programs import CannotRewrite, rewritten
from fuzz.search.seed_pool import AimedSeedPool, Kept, Lead
from fuzz.search.trials import Detours, Growth, Sifting, Trial, try_case, try_growth, try_program
from generators import FAMILIES, Recipe
from generators.rewrites import Leads
from oracles.case import Case, InvalidCase
from oracles.screening import Screen
from oracles.target import SetupError
from oracles.verdict import Verdict

_REWRITTEN = 0.1
"""The share of a timed campaign's generated programs that are rewritten."""
_BUNDLED = 0.08
"""The share of its programs that start from a bundled bug which the target does not have."""
_OPENING = 144
"""Of so many first programs, two in three are quick ones. They take a fifth of the time of the
others, and a campaign of minutes would meet too few of them."""
_QUICK = [(("guards", "wrappers"), "eager")] * 2 + [(("triton", "prune"), "aot_eager")]
"""Their families and back ends, in turn."""
_NOVEL = 0.8
"""The share of plain tensor graphs that give way to a screened one."""
_FURTHER = 0.25
"""The share of the programs from `--from` that go on from an earlier one."""
_MOST_DESCENDANTS = 200
_FOLLOWED = 0.15, 0.8
"""The share of an aimed campaign that follows a lead: if all programs reach it, and if none do."""
_UNLED = 0.12
"""The share of the others that make no use of what is known of the aim, which may mislead."""


@dataclass(frozen=True)
class Choice:
    """How to make one program."""

    order: Recipe | Growth | Case
    parent: Kept | None = None


class Search:
    """Only the campaign's event loop uses it. `attempt` is what then runs on a thread."""

    def __init__(self, runner: Runner, plan: Plan) -> None:
        self._runner, self._plan = runner, plan
        self.aim = runner.aim if runner.aim and (runner.aim.points or runner.aim.files) else None
        self._seeds = self.aim and AimedSeedPool(self.aim)
        self._descendants: list[Case] = []
        self._novelty = Novelty()
        self._unusable: set[str] = set()
        """The sources that cannot be rewritten."""
        whole = plan.adaptive and plan.focus == FAMILIES and not (plan.plugins or plan.origins)
        whole = whole and plan.route in ("", "compile")
        self._bundled = fixed_bugs(runner) if whole and plan.bundled else []
        self._opening = _OPENING if whole and not (self.aim or plan.backend) else 0
        self._leads = Leads(backend=plan.backend, device=runner.build.device.value)
        if aim := self.aim:
            backend = plan.backend or "eager" * areas.ends_in_dynamo(aim)
            self._leads = Leads(
                aim.operators, aim.words, aim.numbers, aim.options, backend, self._leads.device
            )

    def choose(self, index: int) -> Choice:
        """Without an aim, a fixed list's choice depends on nothing but the plan and the index."""
        if index < len(self._plan.origins):
            return Choice(self._plan.origins[index])
        choice = self._drawn(index)
        if isinstance(choice.order, Recipe) and choice.order.is_plain_graph and not choice.parent:
            chance = random.Random(f"{self._plan.seed}/{index}/novel")
            if chance.random() < _NOVEL and (recipe := self._novelty.take()):
                return Choice(recipe)
        return choice

    def choose_to_screen(self, screen: Screen, index: int) -> Choice:
        """Each screen has a list of its own. The aim and the origins bear on those too."""
        plan, device = self._plan, self._runner.build.device
        choice = self._drawn(index, screen) if self.aim or plan.origins else None
        order = choice.order if choice else plan.recipe(index, device)
        if isinstance(order, Growth) and isinstance(order.parent, Case):
            order = replace(order, leads=replace(order.leads, backend="inductor"))
        else:
            recipe = order.parent if isinstance(order, Growth) else order
            assert isinstance(recipe, Recipe)
            focus = tuple(family for family in plan.focus if family in ("tensors", "guards"))
            order = replace(recipe, screen=screen.value, focus=focus, backend="", gpu=False)
        return Choice(order, choice.parent if choice else None)

    def learn_from_screen(self, choice: Choice, sifting: Sifting) -> None:
        trial, screened = sifting.trial, sifting.screened
        if self._seeds:
            self._seeds.learn(trial, choice.parent, random.Random(trial.case.source))
        is_sound = trial.outcome.verdict is Verdict.PASS and not screened.suspects
        # A screen cannot tell which programs will reach the scheduler's lines.
        may_reach = not self.aim or trial.outcome.aimed or areas.is_past_the_screens(self.aim)
        if self._plan.adaptive and trial.recipe and screened.forms and is_sound and may_reach:
            self._novelty.offer(trial.recipe, screened.forms, screened.operations)

    def _drawn(self, index: int, screen: Screen | None = None) -> Choice:
        plan, key = self._plan, f"{self._plan.seed}/{index}{screen.value if screen else ''}"
        chance, recipe = random.Random(key), plan.recipe(index, self._runner.build.device)
        lead = self._seeds.lead(chance) if self._seeds else None
        least, most = _FOLLOWED
        if lead and chance.random() < least + (most - least) * lead.rarity:
            return self._follow(lead, recipe, key, chance)
        if plan.origins:
            if self._descendants and chance.random() < _FURTHER:
                parent, origin = chance.choice(self._descendants), chance.choice(plan.origins)
                return Choice(Growth(parent, key, self._leads, origin, has_passed=True))
            return Choice(self._from(plan.origins, index, key, chance))
        if index < self._opening and index % 3:
            focus, backend = _QUICK[index // 3 % len(_QUICK)]
            return Choice(replace(recipe, focus=focus, backend=backend))
        if self._bundled and not screen and chance.random() < _BUNDLED:
            start = chance.randrange(len(self._bundled))
            return Choice(self._from(tuple(self._bundled), start, key, chance))
        if self.aim and chance.random() > _UNLED:
            recipe = areas.led(recipe, self.aim, chance)
        may_rewrite = plan.adaptive and not plan.plugins and recipe.theme.is_rewritable
        if may_rewrite and chance.random() < _REWRITTEN:
            donor = chance.choice(self._descendants or [None])
            return Choice(Growth(recipe, key, self._leads, donor))
        return Choice(recipe)

    def _from(self, cases: tuple[Case, ...], turn: int, key: str, chance: random.Random) -> Growth:
        """The cases take turns. One that cannot be rewritten gives its turn to the next."""
        in_turn = (cases[(turn + step) % len(cases)] for step in range(len(cases)))
        parent = next((case for case in in_turn if case.source not in self._unusable), None)
        if parent is None:
            raise SetupError("--from: none of the cases can be rewritten")
        return Growth(parent, key, self._leads, chance.choice(cases))

    def _follow(self, lead: Lead, recipe: Recipe, key: str, chance: random.Random) -> Choice:
        """Rewrite a kept program, or draw a new one that has its telling features."""
        kept = lead.kept
        may_rewrite = not self._plan.plugins and kept.recipe and kept.recipe.theme.is_rewritable
        if kept.recipe is None or (chance.random() < 0.5 and may_rewrite):
            leads = replace(self._leads, lines=kept.at_work)
            if not kept.at_work:
                learnt = (n.removeprefix("op.").replace("-", "_") for n in lead.operators[:2])
                leads = replace(leads, operators=(*leads.operators, *learnt))
            donor = chance.choice(self._descendants or [None])
            return Choice(Growth(kept.case, key, leads, donor, has_passed=True), kept)
        favoured = lead.favoured(chance)
        if not kept.features_at_work and chance.random() < 0.5:
            favoured += self._leads.operators[:3]
        families = tuple(f for f in FAMILIES if any(n.startswith(f"{f}.") for n in kept.features))
        families = tuple(f for f in families if f != "tensors") or families
        backend = self._leads.backend or kept.recipe.backend
        return Choice(areas.narrowed(recipe, families, backend, frozenset(favoured)), kept)

    def attempt(
        self, choice: Choice, detours: Detours, fixes: Iterable[str], patience: float = math.inf
    ) -> Trial:
        """Raises `CannotRewrite`, which `give_up` then takes."""
        runner = self._runner.impatient(patience).with_fixes(fixes)
        if isinstance(choice.order, Case):
            return try_case(runner, choice.order)
        if isinstance(choice.order, Growth):
            return try_growth(runner, choice.order, detours)
        return try_program(runner, choice.order, detours)

    def grown(self, index: int) -> Case:
        """A rewritten origin. Past the origins themselves, a campaign runs it at this index."""
        growth = self._drawn(index).order
        assert isinstance(growth, Growth) and isinstance(growth.parent, Case)
        try:
            return rewritten(self._runner, growth.parent, growth.key, growth.leads, growth.donor)[0]
        except CannotRewrite as refusal:
            self.give_up(refusal)
            return self.grown(index)

    def give_up(self, refusal: CannotRewrite) -> None:
        """Choose that case no more."""
        case = refusal.case
        if case in self._plan.origins and case.source not in self._unusable:
            console.warn(
                f"--from {case.path}: cannot be rewritten: {console.one_line(str(refusal))}"
            )
        self._unusable.add(case.source)
        self._bundled = [other for other in self._bundled if other != case]
        self._descendants = [other for other in self._descendants if other != case]
        if self._seeds:
            self._seeds.forget(case)

    def learn(self, choice: Choice, trial: Trial) -> None:
        chance = random.Random(trial.case.source)
        if self._seeds:
            self._seeds.learn(trial, choice.parent, chance)
        may_rewrite = not trial.recipe or trial.recipe.theme.is_rewritable
        if self._plan.adaptive and may_rewrite and trial.outcome.verdict is Verdict.PASS:
            self._descendants.append(trial.case)
            if len(self._descendants) > _MOST_DESCENDANTS:
                del self._descendants[chance.randrange(_MOST_DESCENDANTS)]


def fixed_bugs(runner: Runner) -> list[Case]:
    """The bundled cases that are recorded to pass on the target. Fixes leave neighbours behind."""
    corpus, build, cases = Corpus(BUNDLED), runner.record(Verdict.PASS, ""), []
    for entry in corpus.entries():
        record = entry.nearest_record(build)
        if record and record.verdict == Verdict.PASS and entry.verdict != Verdict.TIMEOUT:
            with contextlib.suppress(InvalidCase, OSError):
                cases += [] if entry.intended else [Case.read(corpus.case_path(entry))]
    return cases
