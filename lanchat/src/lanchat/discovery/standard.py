"""DNS-SD on port 5353, where Bonjour and Avahi see it too."""

import asyncio
from ipaddress import IPv4Address

from zeroconf import IPVersion, ServiceStateChange
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

from lanchat import limits
from lanchat.discovery.service import TYPE, Service

PORT = 5353


async def run(service: Service, heartbeat: float) -> None:
    hosts = [str(interface.ip) for interface in service.interfaces]
    names: asyncio.Queue[str] = asyncio.Queue()

    def on_change(name: str, state_change: ServiceStateChange, **_: object) -> None:
        if (
            state_change is not ServiceStateChange.Removed
            and names.qsize() < limits.PEERS
        ):
            names.put_nowait(name)

    async with (
        AsyncZeroconf(hosts, ip_version=IPVersion.V4Only) as mdns,
        AsyncServiceBrowser(mdns.zeroconf, TYPE, handlers=[on_change]),
    ):
        # The name is ours alone, so the second of probing for a clash is skipped.
        ours = service.info(service.interfaces)
        await mdns.async_register_service(ours, cooperating_responders=True)
        while True:
            info = AsyncServiceInfo(TYPE, await names.get())
            if await info.async_request(mdns.zeroconf, min(heartbeat, 3) * 1000):
                found = map(IPv4Address, info.parsed_addresses(IPVersion.V4Only))
                service.saw(info.decoded_properties.get("id"), found, info.port or 0)
