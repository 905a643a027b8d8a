"""The smaller neighbours of a program. Each is well formed; whether it runs is for an oracle."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from generators.helpers import without_helpers
from generators.model import Place, Sort, Step, renamed
from generators.program import Program


def pruned(program: Program) -> Program:
    """The program without the steps that no output depends on."""
    needed = set(program.outputs)
    always = [step for step in program.steps if not step.defines and not step.writes]
    always += program.at(Place.ENTRY)
    live = {id(step) for step in always}
    needed.update(*(step.mentions for step in always))
    grew = True
    while grew:
        grew = False
        for step in reversed(program.steps):
            if id(step) not in live and needed.intersection(step.defines + step.writes):
                live.add(id(step))
                needed |= step.mentions | set(step.defines)
                grew = True
    steps = tuple(step for step in program.steps if id(step) in live)
    return replace(program, steps=steps)


def keeping(program: Program, outputs: Iterable[str]) -> Program:
    """The part of the program that these outputs depend on."""
    return pruned(replace(program, outputs=tuple(outputs)))


def neighbours(program: Program) -> Iterator[Program]:
    """Programs with one thing less, those that tend to remove most first."""
    if len(program.outputs) > 1:
        yield from (keeping(program, [name]) for name in program.outputs)
        for name in program.outputs:
            yield keeping(program, [other for other in program.outputs if other != name])
    for call in reversed(range(program.calls if program.calls > 1 else 0)):
        yield _without_call(program, call)
    for step in reversed(program.steps):
        yield from (_bypassing(program, step, other) for other in _stand_ins(program, step))
        if not step.defines or step.place is Place.ENTRY:
            yield pruned(replace(program, steps=tuple(s for s in program.steps if s is not step)))
    plainer = tuple(replace(step, code=without_helpers(step.code)) for step in program.steps)
    if plainer != program.steps:
        yield replace(program, steps=plainer)


def _without_call(program: Program, call: int) -> Program:
    """Changes made before the call are still made, before the next one."""
    steps = []
    for step in program.steps:
        last = call == program.calls - 1
        if step.call == call and (
            step.place is Place.AROUND or (step.place is Place.CHANGE and last)
        ):
            continue
        steps.append(replace(step, call=step.call - 1) if step.call > call else step)
    return pruned(replace(program, steps=tuple(steps), calls=program.calls - 1))


def _stand_ins(program: Program, step: Step) -> list[str]:
    """Earlier values of the step's sort: the first of all, and those that it uses."""
    if step.sort is Sort.OTHER:
        return []
    earlier = program.steps[: program.steps.index(step)]
    names = [s.defines[0] for s in earlier if s.sort is step.sort and s.place <= step.place]
    return [name for name in names if name in step.mentions or name == names[0]]


def _bypassing(program: Program, gone: Step, stand_in: str) -> Program:
    name = gone.defines[0]
    steps = tuple(
        replace(
            step,
            code=renamed(step.code, {name: stand_in}),
            writes=tuple(stand_in if written == name else written for written in step.writes),
        )
        for step in program.steps
        if step is not gone and not (step.place is Place.CHANGE and name in step.writes)
    )
    outputs = dict.fromkeys(stand_in if output == name else output for output in program.outputs)
    return pruned(replace(program, steps=steps, outputs=tuple(outputs)))
