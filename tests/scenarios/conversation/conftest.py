from tests.scenarios.dispatch.conftest import anywhere, temporal
from tests.scenarios.landing.conftest import either_world

__all__ = ["anywhere", "either_world", "temporal"]
