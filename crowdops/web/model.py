"""Checking a request against botocore's model of MTurk, patterns and lengths included, as clients do not."""

import re
from collections.abc import Iterator
from typing import Any

import botocore.session

TYPES: dict[str, tuple[type, ...]] = {
    "structure": (dict,),
    "list": (list,),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "long": (int,),
    "timestamp": (int, float),
}
BITS = {"integer": 31, "long": 63, "timestamp": 63}


class Model:
    def __init__(self) -> None:
        service = botocore.session.get_session().get_service_model("mturk")
        self._inputs = {name: service.operation_model(name).input_shape for name in service.operation_names}
        self.target_prefix: str = service.metadata["targetPrefix"] + "."

    def knows(self, operation: str) -> bool:
        return operation in self._inputs

    def faults(self, operation: str, request: Any) -> list[str]:
        """Also drops nulls and members that the model lacks, as AWS's servers ignore those."""
        return list(_faults(self._inputs[operation], request, "the request"))


def _faults(shape: Any, value: Any, place: str) -> Iterator[str]:
    kind, rules = shape.type_name, shape.metadata
    if type(value) not in TYPES[kind]:
        yield f"{place} must be a {kind}"
    elif kind == "structure":
        for name in [name for name, member in value.items() if member is None or name not in shape.members]:
            del value[name]
        yield from (f"{name} is required" for name in shape.required_members if name not in value)
        for name, member in value.items():
            yield from _faults(shape.members[name], member, name)
    elif kind == "list":
        for member in value:
            yield from _faults(shape.member, member, place)
    elif kind == "string":
        if not rules.get("min", 0) <= len(value) <= rules.get("max", len(value)):
            yield f"{place} must have {rules.get('min', 0)} to {rules.get('max')} characters"
        elif "\0" in value or ("pattern" in rules and not re.fullmatch(rules["pattern"], value)):
            yield f"{place} must match {rules.get('pattern', 'text without NUL')}"
        elif shape.enum and value not in shape.enum:
            yield f"{place} must be one of {', '.join(shape.enum)}"
    elif kind in BITS:
        least, most = rules.get("min", -(2 ** BITS[kind])), rules.get("max", 2 ** BITS[kind] - 1)
        if not least <= value <= most:
            yield f"{place} must be from {least} to {most}"
