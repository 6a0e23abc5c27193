"""Hostler among its stand-ins: a GitHub with state, and a model that follows scripts."""

from tests.world.config import MODEL_KEY
from tests.world.world import READY, World, open_world

__all__ = ["MODEL_KEY", "READY", "World", "open_world"]
