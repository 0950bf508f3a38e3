"""`prepare` into S3 and DynamoDB, on moto's server."""

import html
import json
import re
from urllib.parse import parse_qs, unquote, urlsplit

import httpx
import pytest

from crowdops.formats import storage
from crowdops.formats.coco import read_coco
from crowdops.formats.dynamodb import scan_table
from crowdops.formats.jsonl import write_jsonl
from crowdops.kinds.mask import traced
from tests.prepare.helpers import WORDING, edit_rows, reasons, rows
from tests.support.site import Visitor


@pytest.fixture
def prepare(lab, table, aws):
    lab.configure(storage=f"s3://{aws.name}/poses", tasks={"poses": WORDING | {"kind": "pose"}})

    def run(*options):
        out = lab.folder / "items.jsonl"
        return lab.attempt("prepare", table.folder / "frames.jsonl", "--out", out, "--json", *options)

    return run


def keys(aws):
    return [each["Key"] for each in aws.s3.list_objects_v2(Bucket=aws.name).get("Contents", [])]


def test_files_in_s3_are_private_and_a_signed_url_opens_one_for_minutes(prepare, lab, table, aws):
    assert prepare().json["items"] == 6
    assert (len(keys(aws)), (lab.folder / "files").exists()) == (2 + 2 + 6, False)
    url = storage.signed_url(rows(lab.folder / "items.jsonl")[0]["image"])
    reply = httpx.get(url)
    assert reply.content == (table.folder / "rgb/000000.png").read_bytes()
    assert reply.headers["content-type"] == "image/png"
    assert parse_qs(urlsplit(url).query)["X-Amz-Expires"] == ["600"]
    assert httpx.get(url.partition("?")[0]).status_code == 403


def test_items_in_s3_can_be_posted_and_refined(prepare, lab, table):
    prepare()
    items, poses = lab.folder / "items.jsonl", lab.folder / "poses.jsonl"
    assert lab.json("post", items, "--task", "poses", "--yes")["items"] == 6
    write_jsonl(poses, [t | {"item": i["item"]} for t, i in zip(table.truth, rows(items), strict=True)])
    assert lab.json("refine", poses, "--frames", items, "--out", lab.folder / "out.jsonl")["refined"] >= 3


def test_a_public_bucket_is_refused_before_any_photo_goes_there(prepare, aws):
    anyone = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
    policy = {"Version": "2012-10-17", "Statement": [anyone | {"Resource": f"arn:aws:s3:::{aws.name}/*"}]}
    aws.s3.put_bucket_policy(Bucket=aws.name, Policy=json.dumps(policy))
    refused = prepare()
    assert (refused.code, "Anyone can read" in refused.err, keys(aws)) == (2, True, [])


def test_a_rerun_uploads_only_an_object_that_has_gone(prepare, lab, aws):
    prepare()
    lost = rows(lab.folder / "items.jsonl")[0]["mask"].split("/", 3)[3]
    aws.s3.delete_object(Bucket=aws.name, Key=lost)
    aws.requests.clear()
    assert prepare().json["unchanged"] == 5
    uploads = [path for method, path, _ in aws.requests if method == "PUT" and "probe" not in path]
    assert uploads == [f"/{aws.name}/{lost}?"]


def test_an_outage_stops_the_run_and_blames_no_item(prepare, lab, aws):
    aws.refuses = lambda method, path, body: method == "PUT" and "probe" not in path
    stopped = prepare()
    assert (stopped.code, "Run it again" in stopped.err) == (1, True)
    assert not list(lab.folder.glob("items*"))


def test_a_source_in_s3_that_is_missing_is_named(prepare, lab, table, aws):
    gone = f"s3://{aws.name}/raw/gone.png"
    edit_rows(
        table.folder / "frames.jsonl", lambda row: row | {"mask": gone} if "cup" in row["item"] else row
    )
    assert prepare().json["failed"] == 1
    assert reasons(lab.folder / "items.jsonl")["000000-cup"].startswith(f"{gone}: cannot be read")


def test_the_index_has_each_item_under_its_passcode_and_keeps_what_the_tool_added(prepare, lab, table, aws):
    index = f"dynamodb://{aws.name}"
    edit_rows(table.folder / "frames.jsonl", lambda row: row | {"answer": {"secret": 1}})
    assert prepare("--index", index).json["indexed"] == 6
    first = rows(lab.folder / "items.jsonl")[0]
    del first["answer"]
    assert first | {"passcode": first["item"]} in scan_table(index)

    aws.dynamodb.update_item(
        TableName=aws.name,
        Key={"passcode": {"S": first["item"]}},
        AttributeUpdates={"seen": {"Value": {"BOOL": True}}},
    )
    assert prepare("--index", index).json["indexed"] == 0
    edit_rows(table.folder / "frames.jsonl", lambda row: row | {"room": "kitchen"})
    assert prepare("--index", index).json["indexed"] == 6
    assert [row["room"] for row in scan_table(index) if row.get("seen")] == ["kitchen"]


@pytest.mark.parametrize(("key", "kind", "code"), [("Code", "S", 0), ("number", "N", 2)])
def test_the_index_uses_the_key_of_a_table_that_exists_if_it_is_a_string(key, kind, code, prepare, aws):
    aws.dynamodb.create_table(
        TableName=aws.name,
        KeySchema=[{"AttributeName": key, "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": key, "AttributeType": kind}],
        BillingMode="PAY_PER_REQUEST",
    )
    assert prepare("--index", f"dynamodb://{aws.name}").code == code
    assert sum(row[key] == row["item"] for row in scan_table(f"dynamodb://{aws.name}")) == (0 if code else 6)


@pytest.mark.parametrize(
    "task",
    [{"kind": "link", "url": "https://tool.example.org/?p=${image}"}, {"kind": "html", "template": "p.html"}],
)
def test_an_outside_page_is_given_a_signed_url_that_works(task, prepare, lab, table, serve):
    prepare()
    lab.write("p.html", '<img src="{{ image }}"><input name="note">')
    lab.configure(tasks={"outside": WORDING | task})
    lab.run("post", lab.folder / "items.jsonl", "--task", "outside", "--pilot", 1, "--yes")
    annotator = Visitor(serve(lab), "annotator-1")
    frame = annotator.get(f"{annotator.start()}/frame").text
    url = html.unescape(re.search(r'(?:\?p=|<img src=")([^"]+)', frame)[1])
    reply = httpx.get(unquote(url) if task["kind"] == "link" else url)
    assert reply.content == (table.folder / "rgb/000000.png").read_bytes()


def test_a_photo_in_s3_is_shown_outlined_and_exported_under_its_own_name(lab, street, aws, serve):
    lab.configure(tasks={"cars": WORDING | {"kind": "mask"}})
    items, masks = lab.folder / "items.jsonl", lab.folder / "masks.json"
    lab.run("prepare", street.folder, "--storage", f"s3://{aws.name}", "--out", items)
    lab.run("post", items, "--task", "cars", "--pilot", 1, "--yes")
    annotator, true = Visitor(serve(lab), "annotator-1"), street.truth["street/000000/1"]
    photo, address = street.folder / "image_2/000000.png", annotator.start()
    assert annotator.shown(address)["photo"] == photo.read_bytes()
    annotator.submit(address, traced(true)).raise_for_status()
    lab.run("tick")
    lab.run("export", "--labels", "--out", masks)
    (mask,) = read_coco(masks)
    assert (mask.image, mask.patch.iou(true) > 0.9) == (str(photo), True)
