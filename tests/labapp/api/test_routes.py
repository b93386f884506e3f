"""Every route of the API in every role, and then with whatever schemathesis makes of its schema."""

import pytest
import schemathesis
from django.core import signals
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, connection, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, given, settings, strategies
from schemathesis.checks import CHECKS, load_all_checks

from labapp.api.root import api
from tests.labapp.test_every_route import (  # noqa: F401
    INSTRUCTOR,
    LAB,
    MEMBERS,
    OWNER,
    PRIVATE,
    SCENARIO,
    SIGNED_IN,
    STAFF,
    WRITE,
    things,
    visitors,
)

POSTURE = {"name": "tight", "values": {"base": "defensive"}}
# Who is let in, and a body that the route takes.
ROUTES = {
    "get /me": (SIGNED_IN, None),
    "get /courses": (SIGNED_IN, None),
    "get /courses/{course_id}/roster": (STAFF, None),
    "post /courses/{course_id}/roster": (INSTRUCTOR, {"text": "a@example.edu"}),
    "get /tasks": (SIGNED_IN, None),
    "get /providers": (SIGNED_IN, None),
    "get /launches": (SIGNED_IN, None),
    "post /launches": (SIGNED_IN, {"task": "hello", "providers": ["docker"], "postures": ["open"]}),
    "get /launches/{launch_id}": (OWNER | STAFF, None),
    "post /launches/{launch_id}/cancel": (OWNER | STAFF, None),
    "get /runs": (SIGNED_IN, None),
    "get /runs/{run_id}": (OWNER | STAFF, None),
    "post /runs/{run_id}/cancel": (OWNER | STAFF, None),
    "get /runs/{run_id}/events": (OWNER | STAFF, None),
    "get /postures": (SIGNED_IN, None),
    "post /postures": (SIGNED_IN, POSTURE),
    "get /postures/{posture_id}": (OWNER, None),
    "put /postures/{posture_id}": (OWNER, POSTURE),
    "delete /postures/{posture_id}": (OWNER, None),
    "get /courses/{course_id}/scenarios": (STAFF, None),
    "post /courses/{course_id}/scenarios": (INSTRUCTOR, {"source": SCENARIO}),
    "get /courses/{course_id}/scenarios/{name}": (INSTRUCTOR, None),
    "delete /courses/{course_id}/scenarios/{name}": (INSTRUCTOR, None),
    "get /courses/{course_id}/labs": (STAFF, None),
    "post /courses/{course_id}/labs": (INSTRUCTOR, {"source": LAB}),
    "get /courses/{course_id}/labs/{name}": (INSTRUCTOR, None),
    "delete /courses/{course_id}/labs/{name}": (INSTRUCTOR, None),
    "get /courses/{course_id}/assignments": (MEMBERS, None),
    "post /courses/{course_id}/assignments": (INSTRUCTOR, {"lab": "egress"}),
    "get /assignments/{assignment_id}": (MEMBERS, None),
    "patch /assignments/{assignment_id}": (INSTRUCTOR, {"attempts": 2}),
    "get /assignments/{assignment_id}/grades": (MEMBERS, None),
    "put /assignments/{assignment_id}/grades/{seat_id}/{step_id}": (STAFF, {"points": 1, "reason": "Why not"}),
}
# A body may fit the schema and still be refused, as a lab that is not YAML is.
CHECKED = """not_a_server_error status_code_conformance content_type_conformance response_schema_conformance
    negative_data_rejection""".split()  # noqa: SIM905


@pytest.fixture
def ids(things):  # noqa: F811
    kinds = ("course", "launch", "run", "posture", "assignment", "seat")
    return {f"{kind}_id": things[kind] for kind in kinds} | {"name": "own", "step_id": "say"}


def test_every_route_is_listed():
    paths = api.get_openapi_schema()["paths"]
    assert {f"{method} {path.removeprefix('/api/v1')}" for path in paths for method in paths[path]} == set(ROUTES)


def test_each_route_lets_in_whom_it_should(visitors, ids, caller):  # noqa: F811
    callers, readers = {role: caller(user) for role, user in visitors.items()}, set()
    for call in callers.values():
        call("get", "/me")  # A token's first use of the day is written down.
    for route, (allowed, body) in ROUTES.items():
        method, path = route.format(**ids).split()
        for role, call in callers.items():
            with transaction.atomic(), CaptureQueriesContext(connection) as queries:
                response = call(method, path, body)
                transaction.set_rollback(True)
            expected = (200, 201, 204) if role in allowed else (401,) if role == "anonymous" else (404,)
            assert response.status_code in expected, (route, role, response.text)
            assert role in allowed or not any(WRITE.match(query["sql"]) for query in queries), (route, role)
            readers |= {role} if PRIVATE in response.text else set()
    assert readers == OWNER


def test_lists_hold_only_what_is_open_to_the_caller(visitors, ids, caller):  # noqa: F811
    def counts(role):
        paths = "/runs", "/launches", f"/assignments/{ids['assignment_id']}/grades"
        return [caller(visitors[role])("get", path).json().get("count") for path in paths]

    expected = {"owner": [2, 2, 1], "classmate": [0, 0, 1], "assistant": [2, 2, 3], "stranger": [0, 0, None]}
    assert {role: counts(role) for role in expected} == expected


@pytest.fixture
def schema(db):
    """Called in this thread, so that it works in the test's transaction."""
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield schemathesis.openapi.from_wsgi("/api/v1/openapi.json", get_wsgi_application())
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


@pytest.mark.parametrize("examples", [6, pytest.param(150, marks=[pytest.mark.slow, pytest.mark.timeout(1800)])])
def test_schemathesis_finds_no_fault(schema, visitors, ids, caller, examples):  # noqa: F811
    load_all_checks()
    tokens, statuses = {role: caller(visitors[role]).secret for role in ("owner", "instructor")}, set()
    for route, (allowed, _) in ROUTES.items():
        method, path = route.split()
        operation, known = schema[f"/api/v1{path}"][method], {name: ids[name] for name in ids if f"{{{name}}}" in path}
        headers = {"Authorization": f"Bearer {tokens['instructor' if 'instructor' in allowed else 'owner']}"}
        cases = [operation.as_strategy(headers=headers), operation.as_strategy(headers=headers, path_parameters=known)]
        if operation.body or operation.query:
            cases.append(operation.as_strategy(schemathesis.GenerationMode.NEGATIVE, headers=headers))

        @settings(
            max_examples=examples, derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
        )
        @given(strategies.one_of(cases))
        def check(case):
            with transaction.atomic():
                response = case.call()
                transaction.set_rollback(True)
            statuses.add(response.status_code)
            case.validate_response(response, checks=CHECKS.get_by_names(CHECKED))

        check()
    assert statuses >= {200, 204, 400, 404}
