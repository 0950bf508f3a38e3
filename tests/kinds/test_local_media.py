"""Files that an html task shows."""

import json

import pytest

from tests.support.site import configure, mask_row


def post_showing(lab, source):
    mask_row(lab.folder)
    configure(lab, "html", template=lab.write("page.html", '<img src="${image}"><input name=a>').name)
    return lab.attempt("post", lab.write("a.jsonl", json.dumps({"image": source})), "--task", "objects", "-y")


@pytest.mark.parametrize(
    ("source", "message"), [("gone.png", "nor a file beside"), ("crowdops.toml", "nor the name of a picture")]
)
def test_only_media_files_that_exist_are_served(lab, source, message):
    outcome = post_showing(lab, source)
    assert outcome.code == 2 and message in outcome.err


def test_another_marketplace_cannot_show_a_local_file(remote):
    assert "not an address that workers can load" in post_showing(remote, "photo.png").err
