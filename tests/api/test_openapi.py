"""The OpenAPI document is complete, and nothing generated from it causes a 5xx."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from clew.api.routes import routed_operations
from clew.engine.engine import OPERATIONS
from clew.model.routes import ROUTES
from tests.support.serving import NO_MODELS, serving


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("openapi") / "home", **NO_MODELS) as served:
        served.memory.remember("Marek owns herald, which uses Postgres", ref="0f8e2c1a")
        yield served


@pytest.fixture(scope="module")
def document(served):
    return served.request("GET", "/openapi.json", token=None).json()


@pytest.fixture(scope="module")
def schema(document):
    return schemathesis.openapi.from_dict(document)


def test_every_operation_has_a_route_and_is_described(schema, document):
    schema.validate()
    assert OPERATIONS.keys() <= ROUTES.keys()
    assert all(document["paths"][path][method.lower()]["summary"] for method, path, _ in routed_operations())


def test_the_session_routes_answer_as_described(served, schema):
    owner = {"Authorization": f"Bearer {served.token}"}
    for method, path, body, headers in (
        ("POST", "/v1/session/links", {"body": {"namespace": "team"}}, owner),
        ("POST", "/sign-in", {"body": {"token": served.token}}, {}),
        ("GET", "/v1/session", {}, owner),
        ("DELETE", "/v1/session", {}, owner),
    ):
        case = schema[path][method].Case(**body)
        response = case.call(served.url, headers=headers)
        assert response.status_code == 200
        case.validate_response(response, checks=[response_schema_conformance])


def test_the_examples_work(served, document):
    examples = [
        (method.upper(), path, content["example"])
        for path, methods in document["paths"].items()
        for method, entry in methods.items()
        if "example" in (content := entry.get("requestBody", {}).get("content", {}).get("application/json", {}))
    ]
    assert len(examples) >= 5
    assert {example[1]: served.request(*example).status for example in examples} == {it[1]: 200 for it in examples}


@pytest.mark.parametrize("name", [operation.name for _, _, operation in routed_operations()])
def test_generated_requests_cause_no_server_error(served, schema, name):
    method, path = ROUTES[name]
    modes = schemathesis.GenerationMode
    cases = schema[path][method].as_strategy(generation_mode=modes.POSITIVE)
    if OPERATIONS[name].request.model_fields:
        cases |= schema[path][method].as_strategy(generation_mode=modes.NEGATIVE)

    @settings(
        max_examples=8,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases)
    def check(case):
        response = case.call(served.url, headers={"Authorization": f"Bearer {served.token}"}, allow_redirects=False)
        conformance = [] if OPERATIONS[name].streams else [response_schema_conformance]
        case.validate_response(response, checks=[not_a_server_error, status_code_conformance, *conformance])

    check()
