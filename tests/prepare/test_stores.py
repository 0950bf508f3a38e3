"""`review` against S3 and DynamoDB, on moto's server."""

import gzip
import json

import pytest

from crowdops.clock import HOUR
from crowdops.formats.stores import read_store


def make_table(aws, key="id"):
    aws.dynamodb.create_table(
        TableName=aws.name,
        KeySchema=[{"AttributeName": key, "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )


def put(aws, key, body):
    aws.s3.put_object(Bucket=aws.name, Key=key, Body=body if isinstance(body, bytes) else json.dumps(body))


@pytest.fixture
def honest(lab, clock):
    """Three honest workers and one who saves nothing have submitted. Gives what the honest ones must save."""
    lab.post(4)
    pairs = [(lab.work(worker, saves=False)[0].items[0], worker) for worker in ("A1", "A2", "A3", "ACHEAT")]
    clock.advance(2 * HOUR)
    return pairs[:3]


@pytest.fixture
def in_s3(aws, honest):
    for item, worker in honest:
        put(aws, f"saved/{item}.{worker}", {"item": item, "worker": worker, "yaw": 0.25})
    return f"s3://{aws.name}/saved/"


@pytest.fixture
def in_dynamodb(aws, honest, lab):
    """Under other field names, and so large that a scan needs two pages."""
    lab.configure(review={"item_field": "Code", "worker_field": "Turker"})
    make_table(aws)
    for number, (item, worker) in enumerate(honest):
        texts = {"id": str(number), "Code": item.upper(), "Turker": worker, "trace": "x" * 380_000}
        row = {name: {"S": text} for name, text in texts.items()} | {"yaw": {"N": "0.25"}}
        aws.dynamodb.put_item(TableName=aws.name, Item=row)
    return f"dynamodb://{aws.name}"


def reviewed(lab, store):
    outcome = lab.run("review", "--annotations", store, "--yes")
    return lab.counts("approved", "rejected"), outcome.err


@pytest.mark.parametrize("store", ["in_s3", "in_dynamodb"])
def test_review_pays_for_what_is_saved_and_keeps_it(store, request, lab):
    assert reviewed(lab, request.getfixturevalue(store))[0] == (3, 1)
    lab.run("export", "--usable", "--out", lab.folder / "answers.jsonl")
    answers = [json.loads(line)["answer"] for line in (lab.folder / "answers.jsonl").read_text().splitlines()]
    assert [answer["yaw"] for answer in answers] == [0.25] * 3


def test_every_page_of_a_table_is_read_consistently(in_dynamodb, aws, lab):
    aws.requests.clear()
    reviewed(lab, in_dynamodb)
    scans = [json.loads(body) for _, _, body in aws.requests]
    assert len(scans) >= 2
    assert all(scan["ConsistentRead"] for scan in scans)


def test_every_page_of_a_bucket_is_read_and_other_files_are_passed_over(in_s3, aws, lab):
    from moto.s3.models import s3_backends

    for number in range(1000):  # these sort first, and fill the first page
        s3_backends["123456789012"]["aws"].put_object(aws.name, f"saved/0/{number}.png", b"not JSON")
    put(aws, "saved/folder/", b"")
    assert reviewed(lab, in_s3)[0] == (3, 1)
    assert sum("continuation-token" in path for _, path, _ in aws.requests) >= 1


def test_a_table_that_fails_on_its_second_page_rejects_nobody(in_dynamodb, aws, lab):
    aws.refuses = lambda method, path, body: b"ExclusiveStartKey" in body
    counts, warning = reviewed(lab, in_dynamodb)
    assert counts == (0, 0)
    assert "nobody will be rejected" in warning
    aws.refuses = lambda *request: False
    assert reviewed(lab, in_dynamodb)[0] == (3, 1)


def test_one_object_that_cannot_be_fetched_rejects_nobody(in_s3, aws, lab):
    aws.refuses = lambda method, path, body: ".A2" in path
    assert reviewed(lab, in_s3)[0] == (0, 0)


@pytest.mark.parametrize(
    ("key", "body"),
    [
        ("cut.json", b'{"item": "item-3", "wor'),
        ("empty.json", b""),
        ("old.jsonl.gz", gzip.compress(b"{}", mtime=0)),
    ],
)
def test_an_object_that_cannot_be_understood_rejects_nobody_and_is_named(key, body, in_s3, aws, lab):
    put(aws, f"saved/{key}", body)
    counts, warning = reviewed(lab, in_s3)
    assert counts == (3, 0)
    assert f"{in_s3}{key}" in warning


@pytest.mark.parametrize("store", ["s3://no-such-bucket/saved", "dynamodb://no-such-table", "dynamodb://"])
def test_a_store_that_is_not_there_rejects_nobody(store, aws, honest, lab):
    counts, warning = reviewed(lab, store)
    assert (counts, store in warning) == ((0, 0), True)


def test_one_object_may_be_a_whole_file_of_annotations(aws):
    put(aws, "all.csv", b"Passcode;Worker ID;note\r\n7;A1;first\r\n7;A1;second\r\n8;A2;\r\n")
    saved = read_store(f"s3://{aws.name}/all.csv")
    assert (saved.fault, set(saved.rows)) == (None, {("7", "a1"), ("8", "a2")})
    assert saved.rows["7", "a1"]["note"] == "second"
