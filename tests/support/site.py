"""Tasks for the site, and a simulated worker who uses it over HTTP."""

import email
import json
import re
from urllib.parse import urlsplit

import httpx
import numpy as np
from PIL import Image

from tests.pose.helpers import box_scene, turn, write_frame, write_rows

SQUARE = [[40, 30], [120, 30], [120, 90], [40, 90]]
OUTLINE = {"polygons": [SQUARE], "occluders": []}
CARTON = {"center": [0.02, 0.01, 0.7], "size": [0.16, 0.2, 0.1], "rotation": turn(x=180).tolist()}


def configure(lab, kind, **task):
    lab.configure(task={"kind": kind, "url": None, "annotations": None} | task)


def post_rows(lab, rows, *options):
    lab.run("post", write_rows(lab.folder / "items.jsonl", rows), "--task", "objects", "--yes", *options)


def mask_row(folder, name="item-0", **more):
    photo = np.full((120, 160, 3), 200, np.uint8)
    photo[30:90, 40:120] = (170, 30, 30)
    Image.fromarray(photo).save(folder / "photo.png")
    return {"item": name, "image": "photo.png", "box": [35, 25, 125, 95], **more}


def pose_row(folder, pose=CARTON, **more):
    return write_frame(folder, *box_scene(*map(np.array, pose.values())), **more)


def post_masks(lab, count=1, **task):
    configure(lab, "mask", **task)
    post_rows(lab, [mask_row(lab.folder, f"item-{number}") for number in range(count)])


def post_page(lab, page, rows=({"item": "item-0"},), **task):
    configure(lab, "html", template=lab.write("page.html", page).name, **task)
    post_rows(lab, rows)


def invite(lab, name, *options):
    return lab.json("workers", "invite", name, "--url", lab.address, *options)["invitations"][0]


class Visitor(httpx.Client):
    """Signs in by a new link, and then sends what the site's own pages would."""

    def __init__(self, lab, name, *options):
        super().__init__(base_url=lab.address, verify=False, timeout=30)
        invitation = invite(lab, name, *options)
        self.id, self.link = invitation["worker"], invitation["link"]
        self.csrf = re.search('name="csrf" content="(.*?)"', self.get(self.link, follow_redirects=True).text)[
            1
        ]

    def call(self, address, **content):
        return self.post(address, json=content, headers={"x-csrf-token": self.csrf})

    def fill(self, address, **fields):
        return self.post(address, data={"csrf": self.csrf, **fields})

    def task(self):
        """The address of the first task in the list."""
        return re.search('href="(/tasks/[^"]+)"', self.get("/").text)[1]

    def start(self, task=None):
        """The address of the assignment, or None if there was none to be had."""
        address = urlsplit(self.fill(f"{task or self.task()}/accept").headers["location"]).path
        return address if address.startswith("/work/") else None

    def shown(self, address, position=0):
        """The bytes of an item's view and files, by name."""
        reply = self.get(f"{address}/items/{position}/shown").raise_for_status()
        head = f"content-type: {reply.headers['content-type']}\r\n\r\n".encode()
        return {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in email.message_from_bytes(head + reply.content).get_payload()
        }

    def submit(self, address, *answers, **more):
        return self.call(f"{address}/submit", answers=answers or [OUTLINE], **more)

    def do_all(self, *answers):
        address = self.start()
        while address.startswith("/work/"):
            address = self.submit(address, *answers).raise_for_status().json()["next"]


def stored_answers(lab):
    rows = lab.sql("SELECT answer FROM exchange_assignments WHERE answer IS NOT NULL ORDER BY id")
    return [json.loads(answer) for (answer,) in rows]
