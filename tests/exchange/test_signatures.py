"""Only a holder of a live key gets an answer."""

import boto3
import httpx
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

TARGET = {"X-Amz-Target": "MTurkRequesterServiceV20170117.ListHITs"}


def client(server, key_id, secret):
    return boto3.client(
        "mturk", endpoint_url=server.address, aws_access_key_id=key_id, aws_secret_access_key=secret
    )


def signed(server, body):
    key = server.json("keys", "create")
    request = AWSRequest("POST", server.address, TARGET, body)
    credentials = Credentials(key["access_key_id"], key["secret_access_key"])
    SigV4Auth(credentials, "mturk-requester", "us-east-1").add_auth(request)
    return dict(request.headers)


def test_a_wrong_secret_and_a_revoked_key_are_refused(server, refusal):
    key = server.json("keys", "create")
    good = client(server, key["access_key_id"], key["secret_access_key"])
    assert good.list_hits()["NumResults"] == 0
    assert "InvalidSignature" in refusal(client(server, key["access_key_id"], "wrong").list_hits)
    assert key["secret_access_key"] not in server.run("keys", "list").out
    server.run("keys", "revoke", key["access_key_id"])
    assert "unknown or revoked" in refusal(good.list_hits)


def test_an_unsigned_or_altered_request_is_refused(server):
    headers = signed(server, b"{}")
    assert httpx.post(server.address, headers=headers, content=b"{}").status_code == 200
    replies = (
        httpx.post(server.address, headers=TARGET, content=b"{}"),
        httpx.post(server.address, headers=headers, content=b'{"MaxResults": 1}'),
        httpx.post(server.address, headers=headers | {"X-Amz-Date": "20200101T000000Z"}, content=b"{}"),
    )
    kinds = [reply.json()["__type"] for reply in replies]
    assert kinds == ["MissingAuthenticationTokenException", *["InvalidSignatureException"] * 2]


@pytest.mark.parametrize("body", [b"not json", b"[]", b'{"MaxResults": "ten"}', b" " * (2**20 + 1)], ids=len)
def test_a_malformed_body_is_the_callers_fault(server, body):
    assert httpx.post(server.address, headers=signed(server, body), content=body).status_code in (400, 413)
