"""S3 and DynamoDB. Credentials, region and endpoint come from boto3's own settings."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from decimal import Decimal
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import boto3
from boto3.dynamodb.types import Binary, TypeDeserializer
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from crowdops.errors import CrowdopsError

CONCURRENT_REQUESTS = 32


@contextmanager
def aws_client(service: str, address: str) -> Iterator[Any]:
    """A client whose faults name the address in use."""
    settings = tuple((name, os.environ[name]) for name in os.environ if name.startswith("AWS_"))
    try:
        yield _client(service, settings)
    except (BotoCoreError, ClientError) as error:
        raise CrowdopsError(f"{address} cannot be reached: {error}") from error


@lru_cache(maxsize=4)
def _client(service: str, _settings: tuple[tuple[str, str], ...]) -> Any:
    """Kept, since making one takes longer than a request. Clients are safe to share between threads."""
    config = Config(
        max_pool_connections=CONCURRENT_REQUESTS,
        retries={"mode": "standard"},
        signature_version="s3v4" if service == "s3" else None,
        # Several S3-compatible stores refuse the checksum trailers that boto3 otherwise adds.
        request_checksum_calculation="when_required",
    )
    try:
        return boto3.Session().client(service, config=config)
    except ValueError as error:  # an endpoint that is no URL
        raise CrowdopsError(f"The settings for {service} are wrong: {error}") from error


def split_address(address: str) -> tuple[str, str]:
    """The bucket or table, and the key or prefix."""
    name, _, key = address.partition("://")[2].partition("/")
    return name, key


def download_all(address: str, suffixes: tuple[str, ...], folder: Path) -> list[tuple[str, Path]]:
    """Each object under a prefix, oldest first, and where it was put. One with no suffix is JSON."""
    bucket, prefix = split_address(address)
    with aws_client("s3", address) as s3:
        listed = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        objects = sorted(
            (o["LastModified"], o["Key"]) for page in listed for o in page.get("Contents", []) if o["Size"]
        )
        keys = [(key, PurePosixPath(key).suffix.lower() or ".json") for _, key in objects]
        targets = {key: folder / f"{n}{suffix}" for n, (key, suffix) in enumerate(keys) if suffix in suffixes}

        def download(key: str) -> tuple[str, Path]:
            targets[key].write_bytes(s3.get_object(Bucket=bucket, Key=key)["Body"].read())
            return f"s3://{bucket}/{key}", targets[key]

        with ThreadPoolExecutor(CONCURRENT_REQUESTS) as pool:
            return list(pool.map(download, targets))


def scan_table(address: str) -> list[dict[str, Any]]:
    """Every row, by consistent reads, so that one saved a moment ago is there."""
    decode = TypeDeserializer().deserialize
    with aws_client("dynamodb", address) as dynamodb:
        scanned = dynamodb.get_paginator("scan").paginate(
            TableName=split_address(address)[0], ConsistentRead=True
        )
        return [_plain(decode({"M": row})) for page in scanned for row in page["Items"]]


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(member) for name, member in value.items()}
    if isinstance(value, list | set):
        return [_plain(member) for member in value]
    if isinstance(value, Decimal):
        if value != value.to_integral_value():
            return float(value)
        return int(value) if abs(value) < 2**63 else f"{value:f}"
    return value.value.hex() if isinstance(value, Binary) else value
