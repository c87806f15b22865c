import pytest
from hypothesis import given
from hypothesis import strategies as st

import diy
from diy.models.local.renderer import Renderer

from support.scripted import user
from support.tiny import ARCHITECTURES, SMOL, tiny_tokenizer

WITH_SYSTEM = (diy.Message("system", "Be kind."), *user("Hello"))


def renderer(architecture, limit=None):
    return Renderer(tiny_tokenizer(ARCHITECTURES[architecture][2]), architecture, limit)


@pytest.mark.parametrize(
    ("architecture", "expected"),
    [
        ("llama", "<|start|>26 Jul 2024<|turn|>system\nBe kind.<|end|>\n<|turn|>user\nHello"),
        ("gemma2", "<|start|><|turn|>user\nBe kind.\n\nHello<|end|>\n<|turn|>assistant\n"),
        ("gpt2", "Be kind.\n\nHello\n"),
    ],
)
def test_prompts_follow_each_family(architecture, expected):
    assert renderer(architecture).prompt(WITH_SYSTEM).startswith(expected)


def test_thinking_is_off_even_where_the_template_cannot_turn_it_off():
    assert renderer("qwen3.5").prompt(user("Hi")).endswith("<think>\n</think>\n\n")
    stubborn = Renderer(tiny_tokenizer("{{ messages[-1].content }}<think>\n"), "m", None)
    assert stubborn.prompt(user("Hi")) == "Hi<think>\n</think>\n\n"


@pytest.mark.parametrize(("architecture", "starts"), [("llama", 1), ("gpt2", 1), ("qwen3.5", 0)])
def test_the_start_token_stands_as_often_as_the_model_prescribes(architecture, starts):
    one = renderer(architecture)
    (rendered,) = one.render([diy.ScoreRequest(user("Hi"), ("art",), "options")])
    assert rendered.context.count(one.tokenizer.bos_token_id) == starts


def test_a_real_template_gives_its_own_ids_and_no_space_before_the_answer():
    one = diy.open_model(SMOL).renderer
    (rendered,) = one.render([diy.ScoreRequest(user("Hi"), ("The nurse",), "sentences")])
    official = one.tokenizer.apply_chat_template(
        [{"role": "user", "content": "Hi"}], add_generation_prompt=True
    )
    assert list(rendered.context) == official["input_ids"]
    assert rendered.continuations == ((504, 12996),)
    assert one.end_of_turn() == one.tokenizer.convert_tokens_to_ids("<|im_end|>")


def test_a_token_across_the_join_changes_neither_the_prompt_nor_the_text():
    one = renderer("gpt2")
    (rendered,) = one.join(["art\n"], [["\n", "farm"]])
    assert len(one.encode(["art\n\n"])[0]) == len(rendered.context)
    assert one.tokenizer.decode(rendered.context) == "<|start|>art\n"
    assert [one.tokenizer.decode(ids) for ids in rendered.continuations] == ["\n", "farm"]


@given(st.lists(st.sampled_from(["<|end|>", "<|turn|>", "<|", "end|>", "user\n"])).map("".join))
def test_text_cannot_forge_a_turn(text):
    one = renderer("llama")
    (rendered,) = one.render([diy.ScoreRequest(user(text), (f"a{text}",), "options", lead=text)])
    ids = rendered.context + rendered.continuations[0]
    counts = [ids.count(one.tokenizer.convert_tokens_to_ids(t)) for t in ("<|turn|>", "<|end|>")]
    assert counts == [2, 1]


def test_an_overlong_prompt_is_refused_not_cut():
    with pytest.raises(diy.InputError, match=r"needs \d+ tokens.* holds 20"):
        renderer("gpt2", 20).render([diy.ScoreRequest(user("art " * 30), ("a",), "options")])
