"""`python -m tests.bench [NAME...]` runs the measurements and prints each figure beside its target."""

import argparse
import asyncio
import importlib
import os
import platform
import sys
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tests.bench.figures import Figure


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


def main() -> int:
    known = available()
    parser = argparse.ArgumentParser(prog="python -m tests.bench")
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"{', '.join(known)}; by default all but the soak"
    )
    names = parser.parse_args().names or [name for name in known if name != "soak"]
    if unknown := set(names) - set(known):
        parser.error(f"nothing is named {', '.join(sorted(unknown))}; choose from {', '.join(known)}")

    console = Console(width=None if sys.stdout.isatty() else 170)
    console.print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    console.print("GitHub and the model are stood in for.\n")
    missed = 0
    for name in names:
        figures = asyncio.run(importlib.import_module(f"tests.bench.{name}").measure())
        console.print(table(name, figures), "")
        missed += sum(figure.missed for figure in figures)
    console.print(f"Targets missed: {missed}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
