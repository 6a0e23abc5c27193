"""The server's connection to Temporal."""

import psutil

from dispatch.remote.engine import Engine
from dispatch.remote.remotes import address_of
from dispatch.settings import EngineSettings
from tests.world.engine import running_temporal
from tests.world.waiting import until

SHORT_LIVED = '--dynamic-config-value=frontend.keepAliveMaxConnectionAge="1s"'


def connections_to(address):
    established = (
        each for each in psutil.Process().net_connections() if each.status == psutil.CONN_ESTABLISHED
    )
    return {each.laddr for each in established if f"{each.raddr.ip}:{each.raddr.port}" == address}


async def test_a_connection_that_temporal_retires_is_no_outage(tmp_path):
    with running_temporal(tmp_path, SHORT_LIVED) as temporal:
        engine = await Engine.open(address_of(EngineSettings(address=temporal.address)), "server")
        first = connections_to(temporal.address)

        async def probes_on_a_new_connection():
            assert await engine.last_poll("worker") == 0
            return connections_to(temporal.address) - first

        try:
            await until(probes_on_a_new_connection)
        finally:
            await engine.close()
