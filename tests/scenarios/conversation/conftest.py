from tests.scenarios.dispatch.conftest import anywhere, temporal

__all__ = ["anywhere", "temporal"]
