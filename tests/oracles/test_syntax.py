import gc
import time
from concurrent.futures import ThreadPoolExecutor

from fuzz.reduce.text import Text
from fuzz.values import symptoms
from generators import Recipe, generate
from oracles.case import Case


def test_threads_can_parse_at_once_while_the_collector_switches_between_them():
    source = generate(Recipe(1)).source

    def read(depth):
        if depth:
            return read(depth - 1)
        return (
            Case.parse(source).source,
            Text(source).source,
            bool(symptoms.normalized("a message", source)),
        )

    def switch(phase, info):
        time.sleep(0.0001)

    thresholds = gc.get_threshold()
    gc.set_threshold(100)
    gc.callbacks.append(switch)
    try:
        with ThreadPoolExecutor(4) as threads:
            results = set(threads.map(read, range(40)))
    finally:
        gc.callbacks.remove(switch)
        gc.set_threshold(*thresholds)
    assert results == {(source, source, True)}
