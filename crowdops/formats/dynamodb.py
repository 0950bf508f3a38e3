"""DynamoDB: reading all of one, and writing the table in which an outside tool looks up passcodes."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from typing import Any

from boto3.dynamodb.types import Binary, TypeDeserializer, TypeSerializer

from crowdops.errors import InputError
from crowdops.formats.aws import CONCURRENT_REQUESTS, aws_client, split_address

NEW_TABLE_KEY = "passcode"

Row = dict[str, Any]


def scan_table(address: str) -> list[Row]:
    """Every row, by consistent reads, so that one saved a moment ago is there."""
    decode = TypeDeserializer().deserialize
    with aws_client("dynamodb", address) as dynamodb:
        scanned = dynamodb.get_paginator("scan").paginate(TableName=_table(address), ConsistentRead=True)
        return [_plain(decode({"M": row})) for page in scanned for row in page["Items"]]


def ensure_table(address: str) -> str:
    """The name of the table's key. A table that is not there is made, and is billed by request."""
    name = _table(address)
    with aws_client("dynamodb", address) as dynamodb:
        try:
            table = dynamodb.describe_table(TableName=name)["Table"]
        except dynamodb.exceptions.ResourceNotFoundException:
            table = dynamodb.create_table(
                TableName=name,
                KeySchema=[{"AttributeName": NEW_TABLE_KEY, "KeyType": "HASH"}],
                AttributeDefinitions=[{"AttributeName": NEW_TABLE_KEY, "AttributeType": "S"}],
                BillingMode="PAY_PER_REQUEST",
            )["TableDescription"]
        if table["TableStatus"] == "CREATING":
            dynamodb.get_waiter("table_exists").wait(
                TableName=name, WaiterConfig={"Delay": 2, "MaxAttempts": 90}
            )
    key, *others = (part["AttributeName"] for part in table["KeySchema"])
    if others or {"AttributeName": key, "AttributeType": "S"} not in table["AttributeDefinitions"]:
        raise InputError(f"{address} cannot be an index: its whole key must be one string, for the passcode.")
    return str(key)


def write_index(address: str, items: list[Row]) -> int:
    """Write each item that differs under its passcode, and return how many. Other attributes are kept."""
    key, encode = ensure_table(address), TypeSerializer().serialize
    held = {row[key]: row for row in scan_table(address)}
    rows = (item | {key: item["item"]} for item in items)
    changed = [row for row in rows if held.get(row[key], {}) | row != held.get(row[key])]
    with aws_client("dynamodb", address) as dynamodb, ThreadPoolExecutor(CONCURRENT_REQUESTS) as pool:

        def update(row: Row) -> None:
            names = [name for name in row if name != key]
            dynamodb.update_item(
                TableName=_table(address),
                Key={key: {"S": row[key]}},
                UpdateExpression="SET " + ", ".join(f"#n{n} = :v{n}" for n in range(len(names))),
                ExpressionAttributeNames={f"#n{n}": name for n, name in enumerate(names)},
                ExpressionAttributeValues={
                    f":v{n}": encode(_exact(row[name])) for n, name in enumerate(names)
                },
            )

        return len(list(pool.map(update, changed)))


def _table(address: str) -> str:
    name, rest = split_address(address)
    if not address.lower().startswith("dynamodb://") or rest or not name:
        raise InputError(f"{address} must have the form dynamodb://TABLE")
    return name


def _exact(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _exact(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_exact(member) for member in value]
    return Decimal(repr(value)) if isinstance(value, float) else value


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
