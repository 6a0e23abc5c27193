"""Finds out whether this Machine's sandboxes can mount overlays in the data folder."""

import asyncio

import structlog

from dispatch.runner.failure import RunFailed
from dispatch.runner.folders import Scratch
from dispatch.runner.sandbox import confine, view
from dispatch.runner.sandbox.running import SandboxSpec, open_sandbox
from dispatch.runner.workspace import FIXED

log = structlog.get_logger()
# Replacing a folder needs the extended attributes that some file systems lack.
TRIAL = "rm -r folder && mkdir folder && test ! -e folder/file"


class OverlayProbe:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._trying = asyncio.Lock()
        self.result: bool | None = None if confine.LINUX else False

    async def available(self) -> bool:
        async with self._trying:
            if self.result is None:
                self.result = await self._try()
        return self.result

    async def _try(self) -> bool:
        folder = self._scratch.new_folder()
        try:
            for part in ("lower/folder", "upper", "work"):
                (folder / part).mkdir(parents=True)
            (folder / "lower/folder/file").touch()
            placed = view.Placed(folder / "upper", FIXED.checkout, folder / "lower", folder / "work")
            shown = view.build((), (), (), placed=[placed])
            spec = SandboxSpec(
                view=shown,
                proxy=None,
                cwd=placed.at,
                home=placed.at,
                scratch=folder,
                env={"PATH": view.search_path(shown, ())},
            )
            async with open_sandbox(spec) as sandbox, sandbox.launch(["/bin/sh", "-c", TRIAL], {}) as child:
                return not await child.wait()
        except RunFailed as error:
            log.info("no overlays here, so Environments are copied", reason=str(error).partition(").")[0])
            return False
        finally:
            self._scratch.discard(folder)
