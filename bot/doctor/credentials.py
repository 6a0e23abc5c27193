"""Each Credential's agent program and key. No model is prompted, so nothing is spent."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from bot.doctor.finding import Finding, fault, ok, warning
from bot.doctor.keys import absent
from bot.doctor.model_key import check_model_key
from dispatch.runner.gateway import keys
from dispatch.runner.harness import locate
from dispatch.runner.spec import AgentSpec
from dispatch.runs.specs import agent_for
from dispatch.settings import Settings

PATIENCE = 30


async def check_credentials(settings: Settings, scratch: Path) -> AsyncIterator[Finding]:
    for name in settings.credentials:
        agent = agent_for(settings, name, "implement")
        for finding in await asyncio.gather(_program(agent, scratch), _key(agent, settings)):
            yield finding


async def _program(agent: AgentSpec, home: Path) -> Finding:
    name, path = agent.credential, locate.program(agent)
    if path is None:
        text, _, remedy = (locate.missing(agent) or "").rpartition(". ")
        return fault("agent", f"{name}: {text or remedy}", remedy if text else "choose another harness")
    if agent.harness not in locate.BUNDLED:
        # The operator's own program may take any argument for a task.
        return ok("agent", f"{name}: {path}{'' if path.is_absolute() else ', looked for in each checkout'}")
    try:
        status, said = await _version(path, home)
    except OSError as error:
        status, said = 1, str(error) or "no answer"
    if status:
        return fault("agent", f"{name}: {path} does not start", "install Hostler again on this machine", said)
    version = said.rpartition("\n")[2]
    return ok("agent", f"{name}: {version}")


async def _version(program: Path, home: Path) -> tuple[int, str]:
    process = await asyncio.create_subprocess_exec(
        program, "--version", env={"HOME": str(home)}, cwd=home, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT
    )
    try:
        async with asyncio.timeout(PATIENCE):
            said, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    return await process.wait(), said.decode(errors="replace").strip()


async def _key(agent: AgentSpec, settings: Settings) -> Finding:
    name, source = agent.credential, agent.key_file or agent.key_env
    secret = settings.keys_named[name]
    if not source:
        return ok("model key", f"{name}: needs none")
    if (key := secret.read()) is None:
        lack = absent("model key", f"credentials.{name}.key", secret)
        if settings.engine:
            return warning(lack.check, lack.text, f"{lack.remedy}, unless only workers use it")
        return lack
    if flaw := keys.flaw(key):
        return fault("model key", f"{name}: {source} {flaw}", "put an API key there alone, on one line")
    if not locate.endpoint(agent):
        text = f"{name}: the key is sent only to the Credential's endpoint, and it names none"
        return warning("model key", text, "set its base_url to the provider's address")
    if agent.harness not in locate.BUNDLED:
        return ok("model key", f"{name}: {source} holds one, which only a Run can try")
    check = await check_model_key(agent, key)
    text = f"{name}: {check.text}"
    if check.result == "unreachable":
        return fault("model key", text, "check the network, and the Credential's base_url")
    if check.result == "refused":
        return fault("model key", text, f"put a valid API key in {source}")
    return ok("model key", text)
