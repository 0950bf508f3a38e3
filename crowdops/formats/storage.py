"""Files that are on this machine or in S3. Nothing is made public: browsers get short-lived signed URLs."""

import mimetypes
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from crowdops.errors import BadFileError, CrowdopsError, InputError, Problem
from crowdops.formats.files import replacing

Location = Path | str
"""A path, or an `s3://BUCKET/KEY` address. `locate` makes one from text."""

URL_SECONDS = 600
MAX_OBJECT_BYTES = 2**30


def is_in_s3(value: object) -> bool:
    return isinstance(value, str) and value[:5].lower() == "s3://"


def locate(text: str, folder: Path) -> Location:
    """A relative path is taken from `folder`."""
    if is_in_s3(text):
        return f"s3://{text[5:]}"
    if "://" in text:
        raise InputError(f"{text[:80]!r} must be a path or an s3:// address")
    return folder / text.replace("\\", "/")


def child(parent: Location, name: str) -> Location:
    return parent / name if isinstance(parent, Path) else f"{parent.rstrip('/')}/{name}"


def file_name(location: Location) -> PurePosixPath:
    return PurePosixPath(location.name if isinstance(location, Path) else location.rpartition("/")[2])


def read_bytes(location: Location) -> bytes:
    if isinstance(location, str):
        with _download(location) as body:
            return bytes(body.read())
    try:
        return location.read_bytes()
    except OSError as error:
        raise BadFileError(Problem(location, None, f"cannot be read: {error.strerror}")) from error


def write_bytes(location: Location, content: bytes) -> None:
    """All or nothing. An object gets no ACL, so it is as private as its bucket."""
    if isinstance(location, Path):
        with replacing(location) as draft:
            draft.write_bytes(content)
        return
    media_type = mimetypes.guess_type(file_name(location))[0] or "application/octet-stream"
    with _object(location) as (s3, where):
        s3.put_object(**where, Body=content, ContentType=media_type)


@contextmanager
def local_file(location: Location) -> Iterator[Path]:
    """A path for any reader, for the length of the block. The reader's faults name `location`."""
    if isinstance(location, Path):
        yield location
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"object{file_name(location).suffix}")
        with _download(location) as body, path.open("wb") as stream:
            shutil.copyfileobj(body, stream)
        try:
            yield path
        except BadFileError as error:
            raise BadFileError(
                *(Problem(location, p.line, p.cause) if p.source == path else p for p in error.problems)
            ) from error


def version(location: Location) -> str | None:
    """Text that changes when the file does; None if there is no such file."""
    if isinstance(location, Path):
        try:
            found = location.stat()
        except OSError:
            return None
        return f"{found.st_size}-{found.st_mtime_ns}-{found.st_ctime_ns}"
    try:
        with _object(location) as (s3, where):
            return str(s3.head_object(**where)["ETag"])
    except BadFileError:
        return None


def holds(location: Location, content: bytes) -> bool:
    """For a file that is named by its content. An object is written whole or not at all."""
    return version(location) is not None and (isinstance(location, str) or read_bytes(location) == content)


def require_private(prefix: str) -> None:
    """Refuse a place whose objects anyone can read. Trying works on every store; asking works only on AWS."""
    import httpx
    from botocore.exceptions import ClientError

    probe = str(child(prefix, f"probe-{secrets.token_hex(8)}.png"))
    write_bytes(probe, b"")
    try:
        is_public = httpx.get(signed_url(probe).partition("?")[0], follow_redirects=True).is_success
    except httpx.HTTPError as error:
        raise CrowdopsError(f"Whether {prefix} is private could not be checked: {error}") from error
    finally:
        with _object(probe) as (s3, where), suppress(ClientError):  # the right to delete is not needed
            s3.delete_object(**where)
    if is_public:
        raise InputError(f"Anyone can read {prefix}, so nothing was put there. Block public access to it.")


def signed_url(address: str, seconds: int = URL_SECONDS) -> str:
    """Lets its holder read that one object for a short time. Making it takes no request."""
    with _object(address) as (s3, where):
        return str(s3.generate_presigned_url("get_object", Params=where, ExpiresIn=seconds))


@contextmanager
def _download(address: str) -> Iterator[Any]:
    with _object(address) as (s3, where):
        reply = s3.get_object(**where)
        try:
            if reply["ContentLength"] > MAX_OBJECT_BYTES:
                raise BadFileError(Problem(address, None, "is larger than the limit of 1 GiB"))
            yield reply["Body"]
        finally:
            reply["Body"].close()


@contextmanager
def _object(address: str) -> Iterator[tuple[Any, dict[str, str]]]:
    from botocore.exceptions import ClientError  # boto3 is slow to import, and most campaigns do without it

    from crowdops.formats.aws import aws_client, split_address

    bucket, key = split_address(address)
    if not (bucket and key):
        raise InputError(f"{address} must have the form s3://BUCKET/KEY")
    with aws_client("s3", address) as s3:
        try:
            yield s3, {"Bucket": bucket, "Key": key}
        except ClientError as error:
            if error.response["Error"]["Code"] not in ("404", "NoSuchKey"):
                raise
            raise BadFileError(Problem(address, None, "cannot be read: there is no such object")) from error
