"""The OpenAPI document, made from the operations' own request and response types."""

import re
from typing import Any

from pydantic import TypeAdapter

from clew.api import problems, streams
from clew.api.routes import routed_operations
from clew.engine.registry import Operation
from clew.model.routes import QUERY_METHODS, ROUTES
from clew.model.service import Problem, Stopped
from clew.model.sessions import Link, NewLink, SignedIn, SignedOut, SignIn, Viewer
from clew.version import __version__

Schema = dict[str, Any]
FAILURES = {
    "401": "The token is missing, unknown or revoked.",
    "403": "The token may not do this, or the Host or Origin is not allowed.",
    "404": "It does not exist, or the token may not see it.",
    "409": "It does not fit what is stored, such as an ambiguous id.",
    "413": "It is past a limit. Nothing was stored.",
    "422": "A field is missing, unknown or wrong.",
    "429": "The token is over its rate. Nothing was done; see Retry-After.",
    "503": "The queue is full or a provider is down. With Retry-After, nothing was done.",
    "507": "The store cannot be written.",
}
PATH_EXAMPLES = {"id": "0f8e2c1a", "namespace": "scratch", "name": "ana"}
OPEN_PATHS = ("/healthz", "/sign-in")
SERVER_ROUTES: dict[str, tuple[str, str, str, Any, Any]] = {
    "stop": (*ROUTES["stop"], "Shut down. For the owner only.", None, Stopped),
    "sign_in_link": (*ROUTES["sign_in_link"], "A one-time path that signs a browser in.", NewLink, Link),
    "sign_in": ("POST", "/sign-in", "Trade a token or a link's code for a session cookie.", SignIn, SignedIn),
    "session": ("GET", "/v1/session", "Who is calling, and what they may read and write.", None, Viewer),
    "sign_out": ("DELETE", "/v1/session", "End the browser's session.", None, SignedOut),
}
"""The routes that belong to the server and not to the store: method, path, summary, request and response."""


def document() -> Schema:
    routed = list(routed_operations())
    types: list[tuple[str, Any, Any]] = [("problem", "serialization", Problem)]
    for name, (*_, request, response) in SERVER_ROUTES.items():
        types += [(name, "serialization", response), *([(name, "validation", request)] if request else [])]
    for _, _, operation in routed:
        types += [
            (operation.name, "validation", operation.request),
            (operation.name, "serialization", operation.response),
        ]
    refs, definitions = TypeAdapter.json_schemas(
        [(name, mode, TypeAdapter(kind)) for name, mode, kind in types], ref_template="#/components/schemas/{model}"
    )
    schemas = definitions["$defs"]
    paths = _fixed_paths(refs, schemas)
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


def _fixed_paths(refs: dict[Any, Schema], schemas: Schema) -> Schema:
    health = {"schema": {"type": "object", "properties": {"status": {"const": "ok"}}}}
    routes: list[tuple[str, str, str, str, str, Schema]] = [
        ("GET", "/healthz", "health", "200 when the server is ready to search.", "application/json", health),
        ("GET", "/metrics", "metrics", "Prometheus metrics.", "text/plain", {"schema": {"type": "string"}}),
    ]
    for name, (method, path, summary, _, _) in SERVER_ROUTES.items():
        routes.append((method, path, name, summary, "application/json", {"schema": refs[name, "serialization"]}))
    paths: Schema = {}
    for method, path, name, summary, kind, content in routes:
        entry = {"operationId": name, "summary": summary, "responses": _responses(kind, content)}
        if request := refs.get((name, "validation")):
            entry |= _inputs(method, path, request, schemas)
        paths.setdefault(path, {})[method.lower()] = entry | ({"security": []} if path in OPEN_PATHS else {})
    paths["/sign-in"]["post"]["requestBody"]["required"] = True
    return paths
