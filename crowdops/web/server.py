"""The one web application, and running it."""

import socket
import sys
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import ASGIApp

from crowdops.campaign.invitations import note_address
from crowdops.campaign.session import Campaign
from crowdops.errors import CrowdopsError
from crowdops.web.gateway import Gateway
from crowdops.web.requester import RequesterApi
from crowdops.web.site.routes import site_routes
from crowdops.web.site.visit import Site


def create_app(campaign: Campaign) -> ASGIApp:
    gateway = Gateway(campaign.exchange)
    site = Site(campaign, gateway)
    return Starlette(routes=[Route("/", RequesterApi(gateway).answer, methods=["POST"]), *site_routes(site)])


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise CrowdopsError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # accepted connections inherit it
    return listener


def make_server(app: ASGIApp) -> uvicorn.Server:
    # No access log: it would hold workers' sign-in links. Idle connections outlast a client's pauses.
    return uvicorn.Server(
        uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=5,
        )
    )


def run_server(campaign: Campaign, host: str, port: int, announce: Callable[[str], None]) -> None:
    server = make_server(create_app(campaign))
    with listen(host, port) as listener:
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        note_address(campaign, address)
        announce(address)
        sys.setswitchinterval(0.0005)  # or the writer waits 5 ms after each statement while an item loads
        server.run([listener])
