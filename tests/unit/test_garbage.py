"""Objects that last are hidden from the garbage collector, but only once there are many."""

import subprocess
import sys

PROGRAM = """
import gc, weakref
from bot import garbage

class Knot:
    def __init__(self):
        self.itself = self

def visited_after_keeping(count):
    kept.extend([] for _ in range(count))
    knot = Knot()
    gc.collect()
    dead = weakref.ref(knot)
    del knot
    garbage.freeze_if_many()
    gc.collect()
    assert dead() is None, "garbage was frozen"
    return len(gc.get_objects())

garbage.tune()
kept = []
print(visited_after_keeping(20_000) // 10_000, visited_after_keeping(20_000) // 10_000)
"""


def test_a_large_heap_is_frozen_without_its_garbage_and_a_small_one_is_left():
    """In a process of its own, since the collector's state belongs to the whole of one."""
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).split() == ["2", "0"]
