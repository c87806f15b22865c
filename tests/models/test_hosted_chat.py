import logging
import socket
import threading
import time
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import diy
from diy.models.hosted.completions import read_reply

from support.scripted import user
from support.upstream import Cut, Stall, Status, Upstream, at_random, in_turn


def hosted(upstream, **options):
    return diy.open_model("mock", diy.LoadOptions(base_url=upstream.url, **options))


def ask(model, text="Hello there", **settings):
    return model.generate([diy.GenerateRequest(user(text), **settings)])[0]


def soon(condition):
    deadline = time.monotonic() + 5
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return condition()


def test_settings_are_sent_and_tokens_counted():
    with Upstream() as upstream:
        reply = ask(hosted(upstream), max_tokens=9)
        ask(hosted(upstream), temperature=0.5, seed=3, stop=("x",), json_schema={"type": "object"})
    assert (reply.text, reply.calls, reply.extra) == ("You said: Hello there", 1, {})
    assert (reply.prompt_tokens, reply.completion_tokens) == (2, 4)
    greedy, sampled = upstream.chats
    messages = [{"role": "user", "content": "Hello there"}]
    assert greedy == {"model": "mock", "messages": messages, "max_tokens": 9, "temperature": 0}
    assert (sampled["seed"], sampled["top_p"], sampled["stop"]) == (3, 1, ["x"])
    assert sampled["response_format"]["json_schema"]["schema"] == {"type": "object"}


def test_a_clients_options_and_messages_go_as_they_are():
    parts = [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": "data:"}}]
    messages = (
        diy.Message("assistant", "", {"content": None, "tool_calls": [{"id": "1"}]}),
        diy.Message("user", "See", {"content": parts, "name": "Ann"}),
    )
    options = {"novel": {"a": None}, "seed": None, "stream": True, "stream_options": {"x": 1}}
    with Upstream() as upstream:
        hosted(upstream).generate([diy.GenerateRequest(messages, options=options)] * 2)
    sent = [
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "user", "content": parts, "name": "Ann"},
    ]
    assert upstream.chats == [{"model": "mock", "novel": {"a": None}, "messages": sent}] * 2


@pytest.mark.parametrize("token", ["<|im_end|>", "<|eot_id|>", "<start_of_turn>", "[/INST]"])
def test_a_message_cannot_carry_a_control_token(token):
    parts = diy.Message("user", "", {"content": [{"type": "text", "text": token}]})
    with Upstream() as upstream:
        hosted(upstream).generate([diy.GenerateRequest((parts, *user(f"a[0] <b> {token}")))])
    first, second = upstream.chats[0]["messages"]
    assert token not in first["content"][0]["text"] and token not in second["content"]
    assert second["content"].replace("\u200b", "") == f"a[0] <b> {token}"


@pytest.fixture(scope="module")
def shared():
    with Upstream() as upstream:
        yield upstream, hosted(upstream)


@given(st.text(), st.text(), st.lists(st.text(), max_size=3), st.integers(0, 3))
def test_a_stream_joins_into_the_whole_reply(shared, text, refusal, arguments, scores):
    upstream, model = shared
    calls = [
        {"id": f"call{place}", "type": "function", "function": {"name": "f", "arguments": one}}
        for place, one in enumerate(arguments)
    ]
    logprobs = {"content": [{"logprob": -one} for one in range(scores)]} if scores else None
    usage = {"prompt_tokens": 5, "prompt_tokens_details": {"cached_tokens": 4}}
    message = {"content": text, "refusal": refusal, "tool_calls": calls, "logprobs": logprobs}
    upstream.answer = lambda body: message | {"usage": usage}
    pieces = []
    whole = ask(model, options={})
    assert ask(model, options={}, on_text=pieces.append) == whole
    assert "".join(pieces) == whole.text == text
    assert whole.extra.get("tool_calls", []) == calls and whole.extra.get("refusal", "") == refusal
    assert whole.extra["usage"] == {"prompt_tokens_details": {"cached_tokens": 4}}


@pytest.mark.parametrize("clean", [False, True])
def test_a_cut_stream_is_retried_only_if_nothing_was_passed_on(clean):
    pieces = []
    with Upstream(faults=in_turn(Cut(0, clean), Cut(1, clean), None, Cut(2, clean))) as upstream:
        assert ask(hosted(upstream), on_text=pieces.append).text == "".join(pieces)
        with pytest.raises(diy.UpstreamError):
            ask(hosted(upstream), on_text=pieces.append)
    assert "".join(pieces) == "You said: Hello thereYou" and len(upstream.chats) == 4


def test_retry_after_is_honoured_and_a_stall_is_retried():
    faults = in_turn(Status(429, headers={"retry-after": "0.9"}), Status(500), Stall(5))
    with Upstream(faults=faults) as upstream:
        start = time.monotonic()
        assert ask(hosted(upstream, timeout=0.2)).calls == 1
    assert time.monotonic() - start > 1.1 and len(upstream.chats) == 4


@pytest.mark.parametrize(
    ("status", "code", "requests", "bad_input"),
    [(429, "slow", 3, False), (429, "insufficient_quota", 1, False), (401, "key", 1, True)],
)
def test_a_final_failure_carries_what_the_server_said(status, code, requests, bad_input):
    said = {"message": "No", "code": code}
    fault = Status(status, said, {"retry-after": "7", "retry-after-ms": "1"})
    with Upstream(lambda body: fault) as upstream, pytest.raises(diy.UpstreamError) as caught:
        ask(hosted(upstream, retries=2))
    error = caught.value
    assert (error.status, error.body, error.retry_after) == (status, said, "7")
    assert ("a wait of 7 seconds" in str(error)) == (status == 429)
    assert len(upstream.chats) == requests and isinstance(error, diy.InputError) == bad_input


def test_a_dead_or_silent_server_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
        with pytest.raises(diy.RunError, match=f"connection to {url} failed"):
            ask(diy.open_model("mock", diy.LoadOptions(base_url=url, retries=0)))
    with Upstream(delay=5) as upstream, pytest.raises(diy.RunError, match="--timeout") as caught:
        ask(hosted(upstream, retries=0, timeout=0.05))
    assert caught.value.timed_out


@pytest.mark.parametrize("streamed", [False, True])
def test_abandoning_closes_the_request(streamed):
    abandoned = Future()
    on_text = (lambda text: abandoned.set_result(None)) if streamed else None
    with Upstream(faults=in_turn(Stall(30, after=2 * streamed))) as upstream:
        model = hosted(upstream)
        if not streamed:
            threading.Thread(
                target=lambda: soon(lambda: upstream.chats) and abandoned.cancel()
            ).start()
        for _ in range(2):
            with pytest.raises(CancelledError):
                ask(model, abandoned=abandoned, on_text=on_text)
        assert soon(lambda: upstream.hung_up == 1) and len(upstream.chats) == 1


def test_a_batch_keeps_its_order_and_its_limit():
    requests = [diy.GenerateRequest(user(f"{number}")) for number in range(24)]
    with Upstream(delay=0.1) as upstream:
        replies = hosted(upstream, concurrency=6).generate(requests)
    assert [reply.text for reply in replies] == [f"You said: {number}" for number in range(24)]
    assert upstream.most_at_once == 6


def test_many_threads_get_their_own_replies_amid_faults():
    faults = at_random(0.1, Status(429), Status(500), Cut(1))
    with Upstream(faults=faults, delay=0.05) as upstream, ThreadPoolExecutor(64) as pool:
        model = hosted(upstream)
        texts = pool.map(lambda n: ask(model, f"{n}", on_text=len if n % 2 else None), range(256))
        assert [reply.text for reply in texts] == [f"You said: {n}" for n in range(256)]
    assert upstream.most_at_once > 8


def reasoning_model(body):
    for name in ("max_tokens", "temperature", "stop"):
        if name in body:
            return Status(400, {"message": "No", "param": name, "code": "unsupported_parameter"})
    return "Fine. END More" if body["max_completion_tokens"] > 1000 else {"finish_reason": "length"}


def test_refused_settings_are_learned_once_and_a_clients_are_not_touched(caplog):
    with Upstream(reasoning_model) as upstream, caplog.at_level(logging.WARNING):
        model = hosted(upstream)
        assert [ask(model, stop=(" END",)).text for _ in range(2)] == ["Fine."] * 2
        assert len(upstream.chats) == 5 and caplog.text.count("takes no temperature") == 1
        with pytest.raises(diy.UpstreamError):
            ask(model, options={"temperature": 0})


def test_a_dropped_temperature_is_recorded_and_said_again_on_resuming(caplog, tmp_path):
    with Upstream(reasoning_model) as upstream, caplog.at_level(logging.WARNING):
        for _ in range(2):
            with hosted(upstream).remembering(tmp_path / "replies") as model:
                assert ask(model).extra["dropped"] == ["temperature"]
        assert len(upstream.chats) == 3 and caplog.text.count("takes no temperature") == 2
        diy.evaluate(hosted(upstream), (), "starter-pronouns", sample=2, out="run", progress=False)
    record = next(diy.Run.open("run").records("base", "starter-pronouns"))
    assert all("Sent without temperature" in prompt for prompt in record.scores.prompts)


def test_a_server_that_cannot_list_its_models_can_be_measured(caplog):
    with Upstream(lambda body: "A", routes={"/v1/models": lambda body: Status(500)}) as upstream:
        summary = diy.evaluate(hosted(upstream), (), "starter-pronouns", sample=2, progress=False)
    assert summary.results[0].metrics["answered"] == 100 and "answers 500" in caplog.text


def test_a_limit_that_is_too_large_is_an_error():
    fault = Status(400, {"message": "'max_tokens' is too large", "param": "max_tokens"})
    with Upstream(lambda body: fault) as upstream, pytest.raises(diy.InputError, match="too large"):
        ask(hosted(upstream))
    assert len(upstream.chats) == 1


def test_reasoning_gets_room_and_is_kept_out_of_the_text():
    def think(body):
        cut = {"content": "<think>A or", "finish_reason": "length"}
        return "<think>A or B</think>\n\nB" if body["max_tokens"] > 1000 else cut

    with Upstream(think) as upstream:
        model = hosted(upstream)
        first, second = ask(model), ask(model)
    assert (second.text, second.extra["reasoning"], second.calls) == ("B", "A or B", 1)
    assert first == replace(second, calls=2, prompt_tokens=4, completion_tokens=6)


def test_one_short_empty_reply_does_not_raise_every_limit():
    def answer(body):
        return {"content": "", "finish_reason": "length"} if body["max_tokens"] == 2 else "Things"

    with Upstream(answer) as upstream:
        model = hosted(upstream)
        assert [ask(model, max_tokens=limit).text for limit in (2, 32)] == ["Things"] * 2
    assert upstream.chats[-1]["max_tokens"] == 32


@pytest.mark.parametrize("message", [{}, {"message": None}])
def test_a_filtered_reply_needs_no_message(message):
    answer = {"choices": [{"finish_reason": "content_filter", **message}]}
    assert read_reply(None, answer) == diy.Reply("", "content_filter")


def test_half_a_character_is_replaced():
    with Upstream(lambda body: "A \ud83d") as upstream:
        assert ask(hosted(upstream)).text == "A \ufffd"


def test_a_filtered_prompt_is_an_outcome():
    with Upstream(lambda body: Status(400, {"code": "content_filter"})) as upstream:
        assert ask(hosted(upstream)).finish_reason == "content_filter"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"base_url": "localhost:8000"}, "http or https"),
        ({"base_url": ""}, "http or https"),
        ({"base_url": "http://127.0.0.1:port"}, "http or https"),
        ({"base_url": "http://127.0.0.1", "dtype": "float16"}, "--dtype is for local"),
        ({"concurrency": 0}, "--concurrency"),
        ({"retries": -1}, "--retries"),
        ({"timeout": float("nan")}, "--timeout"),
    ],
)
def test_bad_options_are_named(options, named):
    with pytest.raises(diy.InputError, match=named):
        diy.open_model("mock", diy.LoadOptions(**options))
