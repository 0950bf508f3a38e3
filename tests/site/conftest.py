from contextlib import ExitStack

import pytest

from crowdops.campaign.session import Campaign
from crowdops.web.server import create_app
from tests.support.server import serving
from tests.support.site import Visitor, invite


@pytest.fixture
def open_site(lab):
    """Serves the lab as it is configured at the first call."""
    with ExitStack() as stack:

        def start():
            if not hasattr(lab, "address"):
                lab.address = stack.enter_context(
                    serving(create_app(stack.enter_context(Campaign(lab.folder))))
                )
            return stack

        yield start


@pytest.fixture
def visitor(lab, open_site):
    def sign_in(name="annotator-1", *options):
        stack = open_site()
        stack.callback((signed_in := Visitor(lab, name, *options)).close)
        return signed_in

    return sign_in


@pytest.fixture
def browse(browser, lab, open_site):
    """Opens a person's link in a browser of their own. No script may fail, or break the content policy."""
    pages, faults = [], []

    def open_link(name="annotator-1", *options):
        open_site()
        pages.append(page := browser.new_context(viewport={"width": 1000, "height": 640}).new_page())
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(invite(lab, name, *options)["link"])
        return page

    yield open_link
    for page in pages:
        page.context.close()
    assert faults == []
