"""`python -m tests.bench [NAME...]` runs the measurements and prints each figure beside its target."""

import argparse
import os
import platform
import sys
import time
import traceback
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tests.bench.apart import measured
from tests.bench.figures import Figure

PATIENCE = 420  # seconds for any module but the soak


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

    console = Console(width=None if sys.stdout.isatty() else 190)
    console.print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    console.print("GitHub and the model are stood in for.\n")
    missed, failed, start = 0, [], time.monotonic()
    for name in names:
        began = time.monotonic()
        try:
            figures = measured(name, None if name == "soak" else PATIENCE)
        except Exception:
            console.print(Text(f"{name} FAILED\n{traceback.format_exc()}"))
            failed.append(name)
            continue
        console.print(table(f"{name} ({time.monotonic() - began:.0f} s)", figures), "")
        missed += sum(figure.missed for figure in figures)
    took = time.monotonic() - start
    console.print(
        f"Targets missed: {missed}. Failed to run: {', '.join(failed) or 'none'}. Took {took:.0f} s."
    )
    return 1 if missed or failed else 0


if __name__ == "__main__":
    sys.exit(main())
