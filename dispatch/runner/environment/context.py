"""What all of a Machine's Runs share."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from dispatch.runner.environment.cache import EnvironmentCache
from dispatch.runner.environment.overlays import OverlayProbe
from dispatch.runner.environment.proofs import Proofs
from dispatch.runner.environment.recipe import Recipes
from dispatch.runner.folders import Scratch
from dispatch.runner.git.checkouts import CheckoutFactory
from dispatch.runner.git.mirror import GitMirrors
from dispatch.runner.limits.watchdog import Watchdog
from dispatch.runner.secrets import Secrets
from frontier.clock import Clock


@dataclass(frozen=True, kw_only=True)
class RunnerContext:
    data_dir: Path
    mirrors: GitMirrors
    clock: Clock
    secrets: Secrets
    hidden: Callable[[], Collection[Path]]
    scratch: Scratch
    checkouts: CheckoutFactory
    recipes: Recipes
    environments: EnvironmentCache
    overlays: OverlayProbe
    proofs: Proofs
    watchdog: Watchdog
