"""Simulated annotators, who work through the site's own addresses as its pages do."""

import html
import json
import re
from urllib.parse import urlsplit

import httpx


class Annotator:
    def __init__(self, address, link):
        self.client = httpx.Client(base_url=address, follow_redirects=True)
        page = self.client.get(urlsplit(link).path).text
        self.csrf = re.search(r'name="csrf" content="([^"]+)"', page)[1]

    def start(self):
        """The page of the next job, or None if nothing is on offer."""
        offer = re.search(r'action="(/tasks/\w+/accept)"', self.client.get("/").text)
        return offer and self.client.post(offer[1], data={"csrf": self.csrf}).text

    def finish_all(self, answer):
        """`answer(view)` is given what the tool would show. Returns how many items were answered."""
        done = 0
        while page := self.start():
            job = json.loads(html.unescape(re.search(r"data-job='([^']+)'", page)[1]))
            views = [self.client.get(f"{job['address']}/items/{n}/view").json() for n in range(job["items"])]
            sent = {"answers": list(map(answer, views)), "more": False}
            reply = self.client.post(
                f"{job['address']}/submit", json=sent, headers={"x-csrf-token": self.csrf}
            )
            assert reply.is_success, reply.text
            done += len(views)
        return done
