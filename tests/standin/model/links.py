"""Dependencies and sub-issues. Neither kind of link changes `updated_at`, since that is unconfirmed."""

from tests.standin.refusal import Refused, not_found


def without(items, unwanted):
    return [item for item in items if item is not unwanted]


def refuse(reason):
    return Refused(422, f"Validation failed: {reason}")


class Links:
    __slots__ = ()

    async def add_blocker(self, other, by="writer"):
        self.require(by, "triage")
        if self.is_pull or other.is_pull:
            raise refuse("Target issue may only be an issue")
        if other is self:
            raise refuse("Target issue cannot be the same as the source issue")
        if other in self.blockers:
            raise refuse("Target issue has already been taken")
        if self in other.blockers:
            raise refuse("Target issue is already blocked by this issue")
        if max(len(self.blockers), len(other.blocking)) >= 50:
            raise refuse("An issue cannot have more than 50 dependencies of one kind")
        self.blockers, other.blocking = [*self.blockers, other], [*other.blocking, self]
        self._tell_dependency("added", other, by)

    async def remove_blocker(self, other, by="writer"):
        self.require(by, "triage")
        if other not in self.blockers:
            raise not_found()
        self.blockers, other.blocking = without(self.blockers, other), without(other.blocking, self)
        self._tell_dependency("removed", other, by)

    def _tell_dependency(self, change, blocker, by):
        self.record(f"blocked_by_{change}", by, blocked_by=blocker)
        blocker.record(f"blocking_{change}", by, blocking=self)
        pair = {"blocked_issue": self, "blocking_issue": blocker}
        pair |= {"blocked_issue_id": self.id, "blocking_issue_id": blocker.id}
        event = "issue_dependencies"
        self.repo.emit(event, f"blocked_by_{change}", by, blocking_issue_repo=blocker.repo, **pair)
        blocker.repo.emit(event, f"blocking_{change}", by, blocked_issue_repo=self.repo, **pair)

    def lineage(self):
        return [self, *self.parent.lineage()] if self.parent else [self]

    def levels(self):
        return 1 + max((child.levels() for child in self.sub_issues), default=0)

    async def add_sub_issue(self, child, by="writer", replace_parent=False):
        self.require(by, "triage")
        if self.is_pull or child.is_pull:
            raise refuse("Sub issue may only be an issue")
        if child.parent is self:
            raise refuse("Issue may not contain duplicate sub-issues")
        if child.parent and not replace_parent:
            raise refuse("Sub issue may only have one parent")
        if child.repo.owner is not self.repo.owner:
            raise refuse("Sub issue must have the same owner as the parent")
        if child in self.lineage():
            raise refuse("Sub issue may not create a circular dependency")
        if len(self.sub_issues) >= 100 or len(self.lineage()) + child.levels() > 8:
            raise refuse("Parent cannot have more than 100 sub-issues, or 8 levels")
        if child.parent:
            await child.parent.remove_sub_issue(child, by)
        self.sub_issues, child.parent = [*self.sub_issues, child], self
        self._tell_sub_issue("added", child, by)

    async def remove_sub_issue(self, child, by="writer"):
        self.require(by, "triage")
        if child.parent is not self:
            raise not_found()
        self.sub_issues, child.parent = without(self.sub_issues, child), None
        self._tell_sub_issue("removed", child, by)

    def _tell_sub_issue(self, change, child, by):
        self.record(f"sub_issue_{change}", by, sub_issue=child)
        child.record(f"parent_issue_{change}", by, parent_issue=self)
        pair = {
            "parent_issue": self,
            "sub_issue": child,
            "parent_issue_id": self.id,
            "sub_issue_id": child.id,
        }
        self.repo.emit("sub_issues", f"sub_issue_{change}", by, sub_issue_repo=child.repo, **pair)
        child.repo.emit("sub_issues", f"parent_issue_{change}", by, parent_issue_repo=self.repo, **pair)

    def hand_links_to(self, heir):
        """Move every link to another Issue or, with None, drop them all. Neither leaves a sign."""

        def swapped(items):
            return [heir if item is self else item for item in items] if heir else without(items, self)

        for other in self.blockers:
            other.blocking = swapped(other.blocking)
        for other in self.blocking:
            other.blockers = swapped(other.blockers)
        for child in self.sub_issues:
            child.parent = heir
        if self.parent:
            self.parent.sub_issues = swapped(self.parent.sub_issues)
