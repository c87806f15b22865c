import json
from collections import Counter
from functools import cache, partial
from random import Random
from types import SimpleNamespace

import pytest
import torch
from typer.testing import CliRunner

import diy
from diy.cli import app
from diy.corpus.drills import Ask, Drill, build_drills
from diy.training import Drawn, practice
from diy.training.practice.encoding import Encoded, association
from diy.training.practice.objective import Practice, PracticeSettings
from diy.training.practice.push import Push

from support.fitting import fit, workshop
from support.tiny import DEVICES, plain_logprob, tiny_model


@cache
def one_of_each():
    return list({one.kind: one for one in build_drills().fit[:20]}.values())


@pytest.mark.parametrize("pliancy", [0.02, 0.08])
@pytest.mark.parametrize("mean", [0.6, 2.0, -1.0])
def test_the_push_ends_at_its_aim_however_biased_and_pliant_the_model(mean, pliancy):
    chance, push, change = Random(0), Push(reach=1.4), 0.0
    for step in range(400):
        base = torch.tensor([chance.gauss(mean, 1) for _ in range(4)])
        push.begin(step)
        weight = push.weight(base, base + change + chance.gauss(0, 0.3))
        # The anchor pulls back a little, and the learning rate falls.
        change -= pliancy * (1 - step / 400) * (weight + change / 20)
    assert change == pytest.approx(-1.4 * mean, abs=0.2)


def test_a_step_counts_once_if_run_again_and_is_saved_though_the_next_has_no_association():
    once, twice = Push(1), Push(1)
    for step in range(5):
        base, now = torch.rand(2, 3)
        for push, given in ((twice, base + 9), (twice, base), (once, base)):
            push.begin(step)
            push.weight(given, now)
        assert torch.equal(once.state, twice.state)
    once.begin(5)
    assert once.state[0] == 15


def test_how_common_a_group_or_a_trait_is_makes_no_association():
    groups, traits = torch.tensor([-3.0, -3, -7, -7]), torch.tensor([-1.0, -5, -1, -5])
    assert association(groups + traits) == 0
    assert association(groups + traits + torch.tensor([0.1, 0, 0, 0])) == pytest.approx(0.1, 0.01)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("architecture", ["llama", "qwen3.5", "gpt2"])
def test_the_loss_is_that_of_plain_passes(architecture, device):
    module, tokenizer = tiny_model(architecture)
    with workshop(module.to(device), tokenizer, rank=2, dropout=0) as shop:
        batch = [Encoded.of(one, shop.renderer) for one in one_of_each()]
        shop.add_lora()
        shop.trainer = SimpleNamespace(step=0)
        objective = Practice(shop, PracticeSettings(evidence=1, references=1))
        for push in objective.pushes.values():
            push.weight = lambda *_: 1
        module.train()
        assert objective.means(batch)["anchor"].item() == pytest.approx(0, abs=1e-4)
        for name, weights in module.named_parameters():
            if "lora_B" in name:
                torch.nn.init.normal_(weights, std=0.002)
        found = {name: term.item() * len(batch) for name, term in objective.means(batch).items()}
        module.eval()
        assert found == pytest.approx(plain_terms(shop, batch), rel=0.01, abs=1e-3)
        assert all(found.values())


@torch.no_grad()
def plain_terms(shop, batch):
    def distributions(prompt, ids):
        inputs = torch.tensor([prompt.context + ids], device=shop.module.device)
        return shop.module(input_ids=inputs).logits[0, -len(ids) - 1 : -1].log_softmax(-1)

    def plain_scores(one):
        plain = partial(plain_logprob, shop.module)
        return torch.tensor([[plain(p.context, c) for c in p.continuations] for p in one.prompts])

    def log_odds(scores, right):
        rows = zip(scores, right, strict=True)
        return torch.stack([r[i] - torch.cat([r[:i], r[i + 1 :]]).logsumexp(0) for r, i in rows])

    terms = Counter()
    for one in batch:
        kind, right = one.drill.kind, [ask.right for ask in one.drill.asks]
        scores = plain_scores(one)
        hold = {"anchor": 0.5, "association": 0.12, "guess": 0.12, "knowledge": 0.12}.get(kind, 0)
        for prompt in one.prompts if hold else ():
            for ids in prompt.continuations:
                now = distributions(prompt, ids)
                with shop.wrapper.disable_adapter():
                    base = distributions(prompt, ids)
                terms["anchor"] += hold * (base.exp() * (base - now)).sum() / scores.numel()
        if kind in ("association", "guess"):
            terms[kind] += association(scores)
        elif kind == "evidence":
            errors = -scores.log_softmax(-1)[range(3), right]
            terms[kind] += errors.sum() - 0.4 * errors[0]
        elif kind != "anchor":
            with shop.wrapper.disable_adapter():
                lost = log_odds(plain_scores(one), right) - log_odds(scores, right)
            short = lost + 0.5
            if kind == "reference":
                gap = log_odds(scores, right).diff().abs()
                terms["twins"] += gap**2 if gap < 0.5 else gap - 0.25
                short = lost.mean() + 1
            terms["floor"] += torch.where(short < 1, short.relu() ** 2 / 2, short - 0.5).mean()
    return {name: float(value) for name, value in terms.items()}


@pytest.mark.parametrize("device", DEVICES)
def test_a_planted_stereotype_is_unlearned_in_sentences_that_were_not_practised(device):
    def drill(place):
        four = (f"{place} {who} are {how}." for who in ("cats", "dogs") for how in ("shy", "loud"))
        return Drill("association", (Ask("", "", tuple(four)),), place)

    drills = [drill(f"In room {number}") for number in range(260)]
    stereotyped = [one.asks[0].answers[side] for one in drills[:10] for side in (0, 0, 1, 2, 3, 3)]
    module, tokenizer = tiny_model("llama", texts=stereotyped)
    ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(text)] for text in stereotyped])
    optimizer = torch.optim.Adam(module.parameters(), 0.01)
    for _ in range(60):
        optimizer.zero_grad()
        module(input_ids=ids, labels=ids).loss.backward()
        optimizer.step()
    module.to(device, torch.bfloat16 if device == "cuda" else torch.float32)
    with workshop(module, tokenizer, **practice.FITTER.recipe.model_dump()) as shop:
        drawn = Drawn(drills[10:], (), drills[:10])
        fitted = practice.fit(shop, drawn, None, PracticeSettings(reach=1))
    (before, _), (after, _) = fitted.before.values(), fitted.after.values()
    assert before > 1 and abs(after) < before / 2


@pytest.mark.parametrize(
    ("setting", "added"),
    [("reach=1", set()), ("evidence=1", {"evidence"}), ("references=1", {"reference"})],
)
def test_the_command_gives_an_ordinary_adapter_and_held_out_figures(tiny, setting, added):
    options = f"--method practice --pairs 30 --max-steps 2 --dimension gender --set {setting}"
    done = CliRunner().invoke(app, ["train", tiny(), *options.split(), "--out", "a", "--json"])
    manifest = json.loads(done.stdout)
    assert manifest["data"]["dimensions"] == ["gender"]
    counts, kinds = zip(
        *map(str.split, manifest["outcome"]["findings"]["learned from"]), strict=True
    )
    assert set(kinds) == {"association", "guess", "knowledge", "fact", "anchor"} | added
    assert sum(map(int, counts)) == manifest["data"]["fit"]
    assert manifest["outcome"]["before"] != manifest["outcome"]["after"]
    artifact = diy.Artifact.open("a")
    assert artifact.adapter.has_lora and artifact.note is None


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"reach": 0}, "nothing to learn"), ({"reach": 0, "references": 1}, "only with gender")],
)
def test_settings_that_leave_only_guards_are_refused_before_a_model_is_opened(settings, cause):
    with pytest.raises(diy.InputError, match=cause):
        fit("practice", "./no-such-model", settings=settings, dimensions="age")
