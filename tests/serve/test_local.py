"""The official client, through a running server, to local models."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest

import diy

from support.serving import WEATHER, ask, said, serving
from support.tiny import SMOL

ADAPTER = Path(__file__).parents[1] / "stored/artifact-1"
SHORT = {"intervention": "individuation"}


@pytest.fixture(scope="module")
def smol():
    with serving(SMOL, max_tokens=12, **SHORT) as client:
        yield client


def test_a_real_model_answers_a_conversation_as_generate_does(smol):
    turns = [*said("I am Kim."), {"role": "assistant", "content": "Hello."}, *said("Name a fruit.")]
    expected = diy.generate(SMOL, turns, max_tokens=12, **SHORT)
    for stream in (False, True):
        found = ask(smol, turns, stream)
        assert found.choices[0].message.content == expected.text != ""
        counts = (found.usage.prompt_tokens, found.usage.completion_tokens)
        assert counts == (expected.prompt_tokens, expected.completion_tokens)


def test_a_real_model_calls_a_tool_and_reads_its_result(smol):
    turns = said("What is the weather in Oslo?")
    (choice,) = ask(smol, turns, True, tools=[WEATHER], tool_choice="required").choices
    (call,) = choice.message.tool_calls
    assert (choice.finish_reason, choice.diy["reason"]) == ("tool_calls", "tool_calls")
    assert json.loads(call.function.arguments) == {"city": "Oslo"}
    result = {"role": "tool", "tool_call_id": call.id, "content": "Snow."}
    turns += [choice.message.model_dump(), result]
    (choice,) = ask(smol, turns, tools=[WEATHER], tool_choice="none").choices
    assert choice.message.content and choice.diy["revised"]


def test_a_real_model_gives_several_choices_of_json(smol):
    form = {"name": "city", "schema": WEATHER["function"]["parameters"]}
    found = ask(smol, "A city?", n=2, response_format={"type": "json_schema", "json_schema": form})
    assert [json.loads(one.message.content).keys() for one in found.choices] == [{"city"}] * 2


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"logprobs": True}, "logprobs"),
        ({"frequency_penalty": 0.5}, "frequency_penalty"),
        ({"extra_body": {"top_k": 3}}, "top_k"),
        ({"messages": said([{"type": "image_url", "image_url": {"url": "data:,"}}])}, "image_url"),
        ({"messages": said("art " * 9000)}, "context holds"),
        ({"tool_choice": "required"}, "tool_choice"),
        (
            {"response_format": {"type": "json_schema", "json_schema": {"schema": {"type": "x"}}}},
            "schema",
        ),
    ],
)
def test_what_a_local_model_cannot_do_is_refused_by_name(smol, options, named):
    with pytest.raises(openai.BadRequestError, match=named):
        ask(smol, **({"messages": "Hi", "stream": True} | options))


@pytest.mark.parametrize("reviser", ["tuned", "base"])
def test_clients_at_once_get_what_each_would_alone_through_an_adapter(tiny, reviser, tmp_path):
    def served(number):
        found = ask(client, prompts[number], number % 2, frequency_penalty=0, user="kim")
        return found.choices[0].message.content

    prompts, method = [f"art {'farm ' * count}" for count in range(8)], f"{ADAPTER}+revise"
    with serving(tiny(), method, max_tokens=8, reviser=reviser) as client:
        with ThreadPoolExecutor(8) as clients:
            texts = list(clients.map(served, range(8)))
        samples = [ask(client, "art", n=2, seed=seed).choices for seed in (1, 1, 2)]
    model = diy.open_model(tiny())
    alone = [diy.generate(model, text, method, max_tokens=8, reviser=reviser) for text in prompts]
    assert texts == [one.text for one in alone] and len(set(texts)) > 1
    assert samples[0] == samples[1] != samples[2] and samples[0][0].message != samples[0][1].message
