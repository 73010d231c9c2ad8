"""The OpenAPI document is complete, and nothing generated from it causes a 5xx."""

from collections.abc import Iterator
from typing import get_type_hints

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from clew.api.dashboard.pages import SESSION_ENDPOINTS
from clew.engine.registry import HANDLERS
from clew.model.operations import OPERATIONS
from tests.support.repositories import Repo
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
    assert all(document["paths"][row.path][row.method.lower()]["summary"] for row in OPERATIONS.values())


@pytest.mark.parametrize("name", sorted(OPERATIONS.keys() - {"stop", *SESSION_ENDPOINTS} | HANDLERS.keys()))
def test_a_row_agrees_with_its_handler(name):
    row, hints = OPERATIONS[name], get_type_hints(HANDLERS[name])
    assert (hints["request"], hints["return"]) == (row.request, Iterator[row.response] if row.stream else row.response)
    assert set(row.fills.split()) <= row.request.model_fields.keys()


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


def test_the_examples_work(served, document, tmp_path):
    examples = [
        (row.method, row.path, example)
        for row in OPERATIONS.values()
        if row.method != "GET"
        for example in document["components"]["schemas"].get(row.request.__name__, {}).get("examples", ())
    ]
    assert len(examples) >= 5
    shop = Repo(tmp_path / "shop")
    shop.commit("Add the cart", {"cart.py": "def total(cart):\n    return sum(cart)\n"})
    served.memory.sync(shop.root)
    assert {example[1]: served.request(*example).status for example in examples} == {it[1]: 200 for it in examples}


@pytest.mark.parametrize("name", [name for name in OPERATIONS if name in HANDLERS])
def test_generated_requests_cause_no_server_error(served, schema, name):
    method, path = OPERATIONS[name].route.split()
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
        conformance = [] if OPERATIONS[name].stream else [response_schema_conformance]
        case.validate_response(response, checks=[not_a_server_error, status_code_conformance, *conformance])

    check()
