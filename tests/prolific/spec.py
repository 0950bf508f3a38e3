"""Checking requests, and the stand-in's replies, against Prolific's OpenAPI description."""

import json
from functools import cache

import yaml
from jsonschema import Draft202012Validator


@cache
def load(path):
    """The spec's `oneOf` lists overlap (a whole number fits two of their branches), so any match will do."""
    with path.open(encoding="utf-8") as file:
        return yaml.load(file.read().replace("oneOf:", "anyOf:"), yaml.CSafeLoader)


def faults_in(spec, method, template, query, body, response):
    operation = spec["paths"][f"/api/v1/{template}"][method.lower()]

    def resolved(schema):
        return (
            spec["components"]["schemas"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        )

    def faults(value, schema):
        validator = Draft202012Validator(schema | {"components": spec["components"]})
        return [f"{method} {template}: {fault.message}" for fault in validator.iter_errors(value)]

    found, named = [], set()
    for parameter in (p for p in operation.get("parameters", ()) if p["in"] == "query"):
        name, schema = parameter["name"], resolved(parameter["schema"])
        if name == "filter":  # an object whose members are the parameters themselves
            found += faults(query, schema)
            named |= {member for branch in schema["anyOf"] for member in resolved(branch)["properties"]}
        elif name in query:
            found += faults(int(query[name]) if schema.get("type") == "integer" else query[name], schema)
        elif parameter.get("required"):
            found.append(f"{method} {template} lacks ?{name}")
        named.add(name)
    # `page` may come from a reply's own link.
    found += [f"{method} {template} takes no ?{name}" for name in query.keys() - named - {"page"}]
    if body is not None:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        found += faults(body, schema)
        found += [
            f"{method} {template} takes no {name}" for name in body.keys() - resolved(schema)["properties"]
        ]
    if response.status_code >= 400:
        found += faults(json.loads(response.body), {"$ref": "#/components/schemas/Error"})
    elif response.body:
        described = operation["responses"][str(response.status_code)]["content"]["application/json"]
        found += faults(json.loads(response.body), described["schema"])
    return found
