"""Checking AWS Signature Version 4."""

import hashlib
import hmac
import re
import time
from dataclasses import dataclass
from datetime import datetime

from starlette.requests import Request

from crowdops.clock import MINUTE
from crowdops.errors import CrowdopsError

AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key>\w+)/(?P<scope>\d{8}/[\w-]+/mturk-requester/aws4_request), ?"
    r"SignedHeaders=(?P<headers>[a-z0-9;-]+), ?Signature=(?P<signature>[0-9a-f]{64})",
    re.ASCII,
)
MUST_BE_SIGNED = {"host", "x-amz-date", "x-amz-target"}
CLOCK_SKEW = 15 * MINUTE


class SignatureError(CrowdopsError):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class Claim:
    """Who a request says it is from, and what they must have signed."""

    access_key_id: str
    scope: str
    signed_text: str
    signature: str

    def verify(self, secret: str | None) -> None:
        if secret is None:
            raise SignatureError(
                "UnrecognizedClientException",
                "The access key is unknown or revoked. Make one with `crowdops keys create`.",
            )
        digest = f"AWS4{secret}".encode()
        for part in (*self.scope.split("/"), self.signed_text):
            digest = hmac.digest(digest, part.encode(), "sha256")
        if not hmac.compare_digest(digest.hex(), self.signature):
            raise SignatureError(
                "InvalidSignatureException",
                "The signature does not match. Check the secret, and that any proxy keeps the Host header.",
            )


def read_claim(request: Request, body: bytes) -> Claim:
    header = AUTHORIZATION.fullmatch(request.headers.get("authorization", ""))
    if header is None or not MUST_BE_SIGNED.issubset(header["headers"].split(";")):
        raise SignatureError("MissingAuthenticationTokenException", "The request must be signed with SigV4.")
    stamp = request.headers.get("x-amz-date", "")
    try:
        skew = abs(time.time() - datetime.fromisoformat(stamp).timestamp())
    except ValueError as error:
        raise SignatureError("IncompleteSignatureException", "X-Amz-Date is not a time.") from error
    if skew > CLOCK_SKEW or not header["scope"].startswith(stamp[:8]):
        raise SignatureError("InvalidSignatureException", "Signature expired: check the clocks at both ends.")
    values = (
        f"{name}:{','.join(' '.join(v.split()) for v in request.headers.getlist(name))}\n"
        for name in header["headers"].split(";")
    )
    canonical = f"POST\n/\n\n{''.join(values)}\n{header['headers']}\n{hashlib.sha256(body).hexdigest()}"
    signed_text = (
        f"AWS4-HMAC-SHA256\n{stamp}\n{header['scope']}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
    )
    return Claim(header["key"], header["scope"], signed_text, header["signature"])
