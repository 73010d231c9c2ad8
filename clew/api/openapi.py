"""The OpenAPI document, made from the operations' own request and response types."""

import re
from typing import Any

from pydantic import TypeAdapter

from clew.api import problems, streams
from clew.api.operations import QUERY_METHODS, routed_operations
from clew.engine.registry import Operation
from clew.model.routes import ROUTES
from clew.model.service import Problem, Stopped
from clew.version import __version__

Schema = dict[str, Any]
FAILURES = {
    "401": "The token is missing, unknown or revoked.",
    "403": "The token may not do this, or the Host or Origin is not allowed.",
    "404": "It does not exist, or the token may not see it.",
    "409": "It does not fit what is stored, such as an ambiguous id.",
    "413": "It is past a limit. Nothing was stored.",
    "422": "A field is missing, unknown or wrong.",
    "503": "The queue is full or a provider is down. With Retry-After, nothing was done.",
    "507": "The store cannot be written.",
}
PATH_EXAMPLES = {"id": "0f8e2c1a", "namespace": "scratch", "name": "ana"}


def document() -> Schema:
    routed = list(routed_operations())
    types: list[tuple[str, Any, Any]] = [("problem", "serialization", Problem), ("stop", "serialization", Stopped)]
    for _, _, operation in routed:
        types += [
            (operation.name, "validation", operation.request),
            (operation.name, "serialization", operation.response),
        ]
    refs, definitions = TypeAdapter.json_schemas(
        [(name, mode, TypeAdapter(kind)) for name, mode, kind in types], ref_template="#/components/schemas/{model}"
    )
    schemas = definitions["$defs"]
    paths = _fixed_paths(refs["stop", "serialization"])
    for method, path, operation in routed:
        entry = _entry(operation, refs[operation.name, "serialization"])
        paths.setdefault(path, {})[method.lower()] = entry | _inputs(
            method, path, refs[operation.name, "validation"], schemas
        )
    problem = {problems.MEDIA_TYPE: {"schema": refs["problem", "serialization"]}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Clew", "version": __version__, "description": "Memory with knowledge-graph retrieval."},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": {status: {"description": text, "content": problem} for status, text in FAILURES.items()},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _entry(operation: Operation, response: Schema) -> Schema:
    kind = streams.media_type(operation)
    content = {"x-item-schema": response, "schema": {"type": "string"}} if operation.streams else {"schema": response}
    return {
        "operationId": operation.name,
        "summary": operation.description.partition("\n")[0],
        "description": operation.description + ("\n\nFor the owner only." if operation.access == "owner" else ""),
        "responses": _responses(kind, content),
    }


def _responses(kind: str, content: Schema) -> Schema:
    failures = {status: {"$ref": f"#/components/responses/{status}"} for status in FAILURES}
    return {"200": {"description": "Done.", "content": {kind: content}}, **failures}


def _inputs(method: str, path: str, reference: Schema, schemas: Schema) -> Schema:
    request = schemas[reference["$ref"].rpartition("/")[2]]
    in_path = re.findall(r"\{(\w+)\}", path)
    fields = {name: schema for name, schema in request["properties"].items() if name not in in_path}
    required = [name for name in request.get("required", ()) if name in fields]
    parameters = [
        _parameter(name, "path", request["properties"][name], True) | {"example": PATH_EXAMPLES.get(name, name)}
        for name in in_path
    ]
    if method in QUERY_METHODS:
        parameters += [_parameter(name, "query", schema, name in required) for name, schema in fields.items()]
        return {"parameters": parameters}
    content: Schema = {"schema": request | {"properties": fields, "required": required} if in_path else reference}
    if request.get("examples"):
        content["example"] = request["examples"][0]
    return {
        "parameters": parameters,
        "requestBody": {"required": bool(required), "content": {"application/json": content}},
    }


def _parameter(name: str, place: str, schema: Schema, required: bool) -> Schema:
    """A URL has no null: leaving the field out means the same."""
    choices = [choice for choice in schema.get("anyOf", ()) if choice.get("type") != "null"]
    plain = choices[0] if len(choices) == 1 else schema
    return {
        "name": name,
        "in": place,
        "required": required,
        "description": schema.get("description", ""),
        "schema": plain,
    }


def _fixed_paths(stopped: Schema) -> Schema:
    """The routes that belong to the server and not to the store."""
    health = {"schema": {"type": "object", "properties": {"status": {"const": "ok"}}}}
    stop_method, stop_path = ROUTES["stop"]
    routes: list[tuple[str, str, str, str, str, Schema]] = [
        ("get", "/healthz", "health", "200 when the server is ready to search.", "application/json", health),
        ("get", "/metrics", "metrics", "Prometheus metrics.", "text/plain", {"schema": {"type": "string"}}),
        (
            stop_method.lower(),
            stop_path,
            "stop",
            "Shut down. For the owner only.",
            "application/json",
            {"schema": stopped},
        ),
    ]
    paths: Schema = {
        path: {method: {"operationId": name, "summary": summary, "responses": _responses(kind, content)}}
        for method, path, name, summary, kind, content in routes
    }
    paths["/healthz"]["get"]["security"] = []
    return paths
