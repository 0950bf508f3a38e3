"""AWS clients, and whole prefixes of S3. Credentials, region and endpoint come from boto3's own settings."""

import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from crowdops.errors import CrowdopsError

CONCURRENT_REQUESTS = 32
CONNECT_SECONDS = 10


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
        connect_timeout=CONNECT_SECONDS,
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


def download_all(
    address: str, suffix_of: Callable[[str], str | None], folder: Path
) -> list[tuple[str, Path]]:
    """Each object under a prefix that `suffix_of` gives a suffix to, oldest first, and where it was put."""
    bucket, prefix = split_address(address)
    with aws_client("s3", address) as s3:
        listed = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        objects = sorted((o["LastModified"], o["Key"]) for page in listed for o in page.get("Contents", []))
        keys = [(key, suffix_of(key)) for _, key in objects if not key.endswith("/")]
        targets = {key: folder / f"{n}{suffix}" for n, (key, suffix) in enumerate(keys) if suffix}

        def download(key: str) -> tuple[str, Path]:
            with (
                closing(s3.get_object(Bucket=bucket, Key=key)["Body"]) as body,
                targets[key].open("wb") as file,
            ):
                shutil.copyfileobj(body, file)
            return f"s3://{bucket}/{key}", targets[key]

        with ThreadPoolExecutor(CONCURRENT_REQUESTS) as pool:
            return list(pool.map(download, targets))
