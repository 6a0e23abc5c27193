"""Which of the config's tables follow a renamed repository. Pure."""

from collections.abc import Collection, Mapping

from dispatch.settings import ProjectSettings, Settings


def inherited_tables(
    written: Settings, renames: Mapping[str, str], in_use: Collection[str]
) -> dict[str, str]:
    """From a former name whose table applies to the renamed Project, to that Project's name now.

    Where another repository has taken the former name, the table stays with the renamed one until its own
    table has all the same keys, which shows that the operator has moved it.
    """

    def keys(name: str) -> set[str]:
        return written.projects.get(name, ProjectSettings()).model_fields_set

    return {
        old: new
        for old, new in renames.items()
        if old in written.projects and not (old in in_use and keys(old) <= keys(new))
    }


def after_renames(written: Settings, renames: Mapping[str, str], in_use: Collection[str]) -> Settings:
    projects, inherited = dict(written.projects), inherited_tables(written, renames, in_use)
    for old in inherited:
        del projects[old]
    for old, new in inherited.items():
        own = projects.get(new, ProjectSettings())
        overrides = {key: getattr(own, key) for key in own.model_fields_set}
        projects[new] = written.projects[old].model_copy(update=overrides)
    jobs = {
        name: job.model_copy(update={"project": renames.get(job.project, job.project)})
        for name, job in written.jobs.items()
    }
    return written.rebuilt(projects=projects, jobs=jobs)
