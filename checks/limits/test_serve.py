"""A request that is past a limit is refused, and the server goes on."""

import http.client
import json
import resource

import pytest

PATH = "/v1/chat/completions"
HEADERS = {"Authorization": "Bearer any"}
HELLO = '"model": "any", "messages": [{"role": "user", "content": "Hi"}]'


@pytest.fixture
def connect(start):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 4096), hard))
    address = start("serve", "--port", "0").stdout.readline().strip().removeprefix("http://")
    connections = []

    def connect():
        connections.append(http.client.HTTPConnection(address, timeout=20))
        return connections[-1]

    yield connect
    assert ask(connections[0], f"{{{HELLO}}}")[0] == 200
    for connection in connections:
        connection.close()


def ask(connection, body, headers=HEADERS):
    connection.request("POST", PATH, body, headers)
    response = connection.getresponse()
    return response.status, json.load(response).get("error", {}).get("message")


def with_schema(levels):
    schema = '{"not": ' * (levels - 1) + "{}" + "}" * (levels - 1)
    return f'{{{HELLO}, "tools": [{{"type": "function", "function": {{"name": "deep", "parameters": {schema}}}}}]}}'


def test_a_body_past_the_limit_is_refused_before_it_is_sent(connect):
    connect()
    headers = HEADERS | {"Content-Length": str((128 << 20) + 1)}
    assert ask(connect(), None, headers) == (413, "The request is larger than 128 MiB.")


def test_a_body_at_the_limit_is_answered(connect):
    assert ask(connect(), f"{{{HELLO}}}".ljust(128 << 20))[0] == 200


def test_a_schema_may_nest_127_levels(connect):
    assert ask(connect(), with_schema(127))[0] == 200
    for levels in [128, 100_000]:
        refusal = "redloop does not simulate schemas that nest more than 127 levels of JSON."
        assert ask(connect(), with_schema(levels)) == (400, refusal)


def test_a_field_that_is_ignored_may_nest_without_limit(connect):
    assert ask(connect(), f'{{{HELLO}, "metadata": {"[" * 1_000_000}{"]" * 1_000_000}}}')[0] == 200


def test_a_connection_past_the_limit_is_turned_away(connect):
    assert [ask(connect(), f"{{{HELLO}}}")[0] for _ in range(1000)] == [200] * 1000
    assert ask(connect(), f"{{{HELLO}}}") == (503, "redloop serves at most 1000 connections at once.")
