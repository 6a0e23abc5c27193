"""A model that follows scripts, for the real agent programs and for a cheap puppet."""

from tests.model.puppet import PUPPET
from tests.model.server import Model, Prompt
from tests.model.steps import PRICES, Call, Exit, Fail, Hold, Refuse, Say, Shell, Spend, TooLong, Work, Write

__all__ = [
    "PRICES",
    "PUPPET",
    "Call",
    "Exit",
    "Fail",
    "Hold",
    "Model",
    "Prompt",
    "Refuse",
    "Say",
    "Shell",
    "Spend",
    "TooLong",
    "Work",
    "Write",
]
