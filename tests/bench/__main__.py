"""`python -m tests.bench [NAME...]` runs the measurements and prints each figure beside its target."""

import argparse
import os
import platform
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from tempfile import NamedTemporaryFile

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tests.bench.apart import TURN, measured
from tests.bench.figures import Figure

LONG = ("memory", "soak")
"""They run only when they are named."""
PATIENCE = 600  # seconds for any other
RESTS = "frontier"
"""It starts first, and the others run while its server idles."""


def available() -> list[str]:
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [module.stem for module in modules if "\nasync def measure(" in module.read_text("utf-8")]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def table(name: str, figures: list[Figure]) -> Table:
    shown = Table("what", "measured", "target", "", "note", title=name, title_justify="left", box=None)
    for figure in figures:
        target = verdict = ""
        if figure.target is not None:
            target = f"{'≥' if figure.at_least else '≤'} {number(figure.target)}"
            verdict = "MISSED" if figure.missed else "met"
        cells = figure.what, f"{number(figure.value)} {figure.unit}", target, verdict, figure.note
        shown.add_row(*map(Text, cells))
    return shown


def running(names):
    """Each name with its finished future, as they finish."""
    with NamedTemporaryFile() as turn, ThreadPoolExecutor(1) as aside, ThreadPoolExecutor(1) as in_order:
        os.environ[TURN] = turn.name
        futures = {}
        for name in sorted(names, key=lambda name: name != RESTS):
            pool = aside if name == RESTS else in_order
            futures[pool.submit(measured, name, None if name in LONG else PATIENCE)] = name
        try:
            yield from ((futures[future], future) for future in as_completed(futures))
        finally:
            in_order.shutdown(cancel_futures=True)


def main() -> int:
    known = available()
    parser = argparse.ArgumentParser(prog="python -m tests.bench")
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"{', '.join(known)}; by default all but {' and '.join(LONG)}",
    )
    names = parser.parse_args().names or [name for name in known if name not in LONG]
    if unknown := set(names) - set(known):
        parser.error(f"nothing is named {', '.join(sorted(unknown))}; choose from {', '.join(known)}")

    console = Console(width=None if sys.stdout.isatty() else 190)
    console.print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    console.print("GitHub and the model are stood in for.\n")
    missed, failed, start = 0, [], time.monotonic()
    for name, future in running(names):
        try:
            figures, seconds = future.result()
        except Exception:
            console.print(Text(f"{name} FAILED\n{traceback.format_exc()}"))
            failed.append(name)
            continue
        console.print(table(f"{name} ({seconds:.0f} s)", figures), "")
        missed += sum(figure.missed for figure in figures)
    took = time.monotonic() - start
    console.print(
        f"Targets missed: {missed}. Failed to run: {', '.join(failed) or 'none'}. Took {took:.0f} s."
    )
    return 1 if missed or failed else 0


if __name__ == "__main__":
    sys.exit(main())
