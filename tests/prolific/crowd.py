"""Simulated participants, who take places on the stand-in and work on the real site over HTTP."""

import re

import httpx

from crowdops.formats.answers import bundle_prefix
from tests.prolific.world import participant


class Sitting:
    def __init__(self, crowd, submission):
        self.world, self.submission, self.id = crowd.world, submission, submission.id
        self._client, self._cookie, self.page = crowd.client, "", None

    def send(self, method, address, **options):
        """Follows redirects with this person's cookie, though everyone shares one connection."""
        headers = {"cookie": self._cookie} | options.pop("headers", {})
        reply = self._client.request(method, address, headers=headers, **options)
        self._client.cookies.clear()
        self._cookie = reply.headers.get("set-cookie", self._cookie).split(";")[0]
        return self.send("GET", reply.headers["location"]) if reply.is_redirect else reply

    def arrive(self):
        self.page = self.send("GET", self.world.link(self.submission))
        return self

    @property
    def has_work(self):
        return self.page.url.path == f"/work/{self.id}"

    @property
    def items(self):
        return re.findall(r"item-\d+", self.send("GET", f"/work/{self.id}/frame").text)

    @property
    def csrf(self):
        return re.search('name="csrf" content="(.*?)"', self.page.text)[1]

    def press(self, action, **content):
        address = f"/work/{self.id}/{action}"
        reply = self.send("POST", address, json=content, headers={"x-csrf-token": self.csrf})
        self.page = self.send("GET", reply.json()["next"] if reply.is_success else f"/work/{self.id}")
        return self

    def go_on(self):
        self.page = self.send("POST", f"/prolific/sittings/{self.id}", data={"csrf": self.csrf})
        return self

    def hand_in(self, answer=lambda item: {"label": "cat"}):
        self.had = self.items
        fields = [
            [bundle_prefix(place) * (len(self.had) > 1) + name, value]
            for place, item in enumerate(self.had)
            for name, value in answer(item).items()
        ]
        return self.press("submit", fields=fields)

    def complete(self, code=None):
        self.world.complete(self.submission, code or re.search('id="code">(.*?)<', self.page.text)[1])
        return self

    def give_back(self):
        self.world.give_back(self.submission)
        return self


class Crowd:
    def __init__(self, world, site):
        self.world, self.client = world, httpx.Client(base_url=site, verify=False, timeout=30)

    def start(self, number, **options):
        """None if Prolific offers this person no place."""
        submission = self.world.start(participant(number), **options)
        return submission and Sitting(self, submission)

    def arrive(self, number, **options):
        return self.start(number, **options).arrive()

    def work(self, number, *answer):
        return self.arrive(number).hand_in(*answer).complete()
