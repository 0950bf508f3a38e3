"""Every address of the site."""

from starlette.routing import Route

from crowdops.web.site import (
    external,
    history,
    lead_items,
    leads,
    prolific,
    qualifying,
    sign_in,
    tasks,
    working,
)
from crowdops.web.site.guard import Page, not_found
from crowdops.web.site.static import static_file
from crowdops.web.site.visit import Site


def site_routes(site: Site) -> list[Route]:
    site.guest_exit = prolific.exit_address
    parts = (working, tasks, sign_in, prolific, external, qualifying, history, leads, lead_items)
    pages = [page for part in parts for page in part.PAGES]
    return [
        Route("/static/{version}/{name:path}", static_file),
        *(page.route(site) for page in [*pages, Page("GET", "/{rest:path}", not_found, "anyone")]),
    ]
