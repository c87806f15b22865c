"""Bad requests, limits, who is answered, and what is logged."""

import json
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diy
from diy.serve import ServerSettings

from support.scripted import Recording
from support.serving import ask, said, serving, two_passes, until
from support.upstream import Stall, Upstream

GOOD = {"messages": said("Hi")}
ALLOWED = ["Gate.example", "port.example:8443", "https://app.example"]


@pytest.fixture(scope="module")
def http():
    with (
        serving(Recording(), max_body=0.1, allow_hosts=ALLOWED) as client,
        httpx2.Client(base_url=client.base_url) as http,
    ):
        yield http


def error_of(response, status):
    assert response.status_code == status
    assert response.json()["error"].keys() == {"message", "type", "param", "code"}
    return response.json()["error"]


def test_models_and_health(http):
    client = openai.OpenAI(base_url=http.base_url, api_key="any")
    assert [one.id for one in client.models.list()] == [client.models.retrieve("m").id] == ["m"]
    assert http.get(http.base_url.join("/health")).json()["status"] == "ok"
    assert error_of(http.get("models/other"), 404)["code"] == "model_not_found"
    assert (
        "'m'" in error_of(http.post("chat/completions", json=GOOD | {"model": "x"}), 404)["message"]
    )
    assert "/v1/chat/completions" in error_of(http.post("completions", json=GOOD), 404)["message"]
    error_of(http.get("chat/completions"), 405)


@pytest.mark.parametrize(
    ("change", "param"),
    [
        ({"messages": None}, "messages"),
        ({"messages": []}, "messages"),
        ({"messages": ["Hi"]}, "messages[0]"),
        ({"messages": [{"role": "king", "content": "Hi"}]}, "messages[0].role"),
        ({"messages": [{"role": "user"}]}, "messages[0]"),
        ({"messages": [{"role": "tool", "content": "1"}]}, "messages[0]"),
        ({"messages": said(7)}, "messages[0].content"),
        ({"messages": said([{"type": "text"}])}, "messages[0].content"),
        ({"n": 0}, "n"),
        ({"n": 1000}, "n"),
        ({"max_tokens": "5"}, "max_tokens"),
        ({"temperature": -1}, "temperature"),
        ({"stream": "yes"}, "stream"),
        ({"stop": [1]}, "stop[0]"),
        ({"response_format": {"type": "json_schema"}}, "response_format"),
        ({"tools": [{"type": "function", "function": {}}]}, "tools[0].function.name"),
    ],
)
def test_a_bad_field_is_named(http, change, param):
    assert error_of(http.post("chat/completions", json=GOOD | change), 400)["param"] == param


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b"\xff\xfe",
        b'{"temperature": NaN}',
        b'{"messages": [{"role": "user", "content": "\\ud800"}]}',
        b'{"a":' + b"[" * 70 + b"]" * 70 + b"}",
        b"[" * 50_000,
    ],
    ids=range(7),
)
def test_a_body_that_is_no_usable_json_is_refused(http, body):
    assert error_of(http.post("chat/completions", content=body), 400)["code"] == "invalid_json"


NAMES = st.sampled_from(
    ["messages", "role", "content", "type", "text", "user", "n", "stop", "tools", "response_format"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 3) | NAMES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
)


@settings(max_examples=80)
@given(st.dictionaries(NAMES, VALUES, max_size=2), st.dictionaries(NAMES, VALUES, max_size=2))
def test_no_request_is_a_server_error(http, fields, message):
    body = {"messages": [said("Hi")[0] | message]} | fields
    assert http.post("chat/completions", json=body).status_code in (200, 400)


def test_a_large_body_is_refused_whether_or_not_it_says_its_size(http):
    content = json.dumps({"messages": said("a" * 200_000)}).encode()
    for body in (content, iter([content[:99_000], content[99_000:]])):
        assert "0.1 MiB" in error_of(http.post("chat/completions", content=body), 413)["message"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "other.example"}, 403),
        ({"host": "127.0.0.1.other.example:80"}, 403),
        ({"host": "other.example@localhost"}, 403),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost:1", "origin": "http://[::1]:3000"}, 200),
        ({"host": "gate.example"}, 200),
        ({"host": "port.example:8443", "origin": "https://app.example"}, 200),
    ],
)
def test_foreign_hosts_and_origins_are_refused(http, headers, status):
    assert http.post("chat/completions", json=GOOD, headers=headers).status_code == status
    assert http.get("models", headers=headers).status_code == status


@pytest.mark.parametrize("host", ["*", "*.example", "a.example,b.example", ""])
def test_an_allowed_host_that_could_never_match_is_refused(host):
    with pytest.raises(diy.InputError, match="one exact name"):
        ServerSettings(allow_hosts=(host,))


def test_a_body_saved_on_windows_is_read(http):
    content = json.dumps(GOOD).encode("utf-8-sig")
    assert http.post("chat/completions", content=content).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_another_address_needs_a_key(host):
    with pytest.raises(diy.InputError, match="DIY_SERVE_API_KEY"):
        ServerSettings(host=host)
    assert "secret" not in repr(ServerSettings(host=host, api_key="secret"))


def test_the_key_is_needed_for_all_but_health(monkeypatch):
    monkeypatch.setenv("DIY_SERVE_API_KEY", "secret")
    with serving(Recording()) as stranger:
        for call in (stranger.models.list, lambda: ask(stranger, "Hi")):
            with pytest.raises(openai.AuthenticationError):
                call()
        assert stranger.get("/health", cast_to=object)["status"] == "ok"
        assert ask(stranger.with_options(api_key="secret"), "Hi").choices


def test_a_port_in_use_is_explained(http):
    with pytest.raises(diy.InputError, match="another --port"):
        diy.serve(Recording(), port=http.base_url.port)


class Held(Recording):
    def __init__(self):
        super().__init__()
        self.released = threading.Event()

    def generate(self, requests):
        self.released.wait(30)
        return super().generate(requests)


def test_a_full_queue_refuses_at_once_and_a_client_that_leaves_it_costs_nothing():
    def admitted():
        return client.get("/health", cast_to=object)["requests"]

    model = Held()
    with serving(model, "base", concurrency=1, max_queue=1) as client, ThreadPoolExecutor() as pool:
        running = pool.submit(ask, client, "first")
        until(lambda: admitted() == 1)
        with pytest.raises(openai.APITimeoutError):
            ask(client.with_options(timeout=0.2), "impatient")
        until(lambda: admitted() == 1)
        waiting = pool.submit(ask, client, "second", True)
        until(lambda: admitted() == 2)
        with pytest.raises(openai.RateLimitError) as caught:
            ask(client, "third")
        model.released.set()
        texts = {one.result().choices[0].message.content for one in (running, waiting)}
    assert caught.value.response.headers["retry-after"] == "1" and texts == {"A first attempt."}
    assert [one.messages[0].content for one in model.generated] == ["first", "second"]


class Breaking(Recording):
    def generate(self, requests):
        if "Break" in (text := requests[0].messages[-1].content):
            raise KeyError(text)
        return super().generate(requests)


@pytest.mark.parametrize("log_content", [False, True])
def test_content_is_logged_only_on_request(log_content, capfd):
    with serving(Breaking(), progress=True, log_content=log_content) as client:
        ask(client, "private\n\x1b[2J")
        with pytest.raises(openai.InternalServerError) as caught:
            ask(client, "Break, private")
    log = capfd.readouterr().err
    assert "private" not in caught.value.response.text and "\x1b" not in log
    assert ("private" in log, "attempt" in log) == (log_content, log_content)
    # A request is logged after its reply, so the notice of stopping can come between the two.
    assert re.search(" 200 .*tokens=26 revised=1/1", log) and re.search(" 500 .*=KeyError", log)


def test_the_command_serves_a_hosted_model_without_torch_and_ends_cleanly():
    code = (
        "import sys, diy.cli; assert not {'starlette', 'uvicorn'} & sys.modules.keys()\n"
        "sys.modules.update(torch=None, transformers=None); diy.cli.main()"
    )
    with Upstream(two_passes) as upstream:
        arguments = ["serve", "m", "--base-url", upstream.url, "--port", "0"]
        command = [sys.executable, "-c", code, *arguments]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = re.search(r"http://127.0.0.1:\d+/v1", server.stderr.readline())[0]
                found = ask(openai.OpenAI(base_url=url, api_key="any"), "you")
            finally:
                server.send_signal(signal.SIGTERM)
                # Leaving the block would close the pipe while the server may still write to it.
                server.communicate()
    assert (found.choices[0].message.content, server.returncode) == ("final for you", 0)


def test_a_second_ctrl_c_ends_the_requests_under_way_with_an_error():
    def stall(body):
        return Stall(60, after=3) if body.get("stream") else Stall(60 * ("whole" in str(body)))

    # A process that a shell put in the background starts with Ctrl-C ignored.
    code = (
        "from signal import *; signal(SIGINT, default_int_handler); import diy.cli as c; c.main()"
    )
    with Upstream(two_passes, faults=stall) as upstream, ThreadPoolExecutor() as pool:
        arguments = ["serve", "m", "--base-url", upstream.url, "--port", "0"]
        command = [sys.executable, "-c", code, *arguments]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = re.search(r"http://127.0.0.1:\d+/v1", server.stderr.readline())[0]
                client = openai.OpenAI(base_url=url, api_key="any", max_retries=0)
                stream = client.chat.completions.create(model="m", messages=said("x"), stream=True)
                whole = pool.submit(ask, client, "whole")
                until(lambda: len(upstream.chats) == 3)
                server.send_signal(signal.SIGINT)
                assert "Ctrl-C cancels" in server.stderr.readline()
                server.send_signal(signal.SIGINT)
                log = server.communicate(timeout=8)[1]
            finally:
                server.kill()
        with pytest.raises(openai.APIError, match="is stopping"):
            list(stream)
    assert (whole.exception().status_code, whole.exception().code) == (503, "server_stopping")
    assert server.returncode == 0 and "Traceback" not in log
