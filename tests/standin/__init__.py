"""A stateful stand-in for GitHub that refuses what GitHub refuses. See README.md beside this file."""

from tests.standin.faults import Call, Faults
from tests.standin.model.comments import Comment
from tests.standin.model.issues import Issue
from tests.standin.model.pulls import PullRequest
from tests.standin.model.repos import Repo
from tests.standin.refusal import Refused
from tests.standin.server import StandIn

__all__ = ["Call", "Comment", "Faults", "Issue", "PullRequest", "Refused", "Repo", "StandIn"]
