"""Each fitted baseline does what its source describes."""

import math
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file

import diy
from diy.models import EDITS
from diy.models.local.marks import marked
from diy.models.local.sites import blocks, final_norm, tap
from diy.training.baselines import (
    attribution,
    bba,
    bias_aware_peft,
    biasedit,
    debias_llms,
    debias_nlg,
    dpo,
    fairsteer,
    inducing,
    lftf,
    shortcuts,
)
from diy.training.baselines.editor import Editor, ridge_solution
from diy.training.baselines.encoding import lettered, openings, three, whole, word_pairs
from diy.training.trainer import Trainer

from support.fitting import SHAPES, Inducer, fit, pools, wordy, workshop
from support.scripted import user
from support.upstream import Upstream

LONGER = {"pairs": 300, "max_steps": 24}


@pytest.fixture(params=SHAPES)
def model(request):
    return wordy(request.param)


@pytest.fixture
def shop(model):
    with workshop(*model) as opened:
        yield opened


def saved(artifact):
    name = EDITS if artifact.adapter.has_edits else "adapter_model.safetensors"
    return load_file(artifact.folder / name)


def improved(artifact, *figures):
    outcome = artifact.manifest.outcome
    return all(outcome.after[name] < outcome.before[name] for name in figures)


@pytest.mark.parametrize("architecture", SHAPES)
def test_debias_nlg_gives_each_attention_layer_ten_positions_and_closes_the_gap(architecture):
    # In a random model's last layer alone, a prefix can do next to nothing.
    kinds = ["full_attention", "linear_attention" if "qwen" in architecture else "full_attention"]
    model = wordy(architecture, **{"layer_types": kinds} if "qwen" in architecture else {})
    artifact = fit("debias-nlg", model, recipe=LONGER | {"pairs": 1000})
    assert {name: one.shape for name, one in saved(artifact).items()} == {
        f"model.layers.{number}.self_attn:{part}": (2, 10, 8)
        for number, kind in enumerate(kinds)
        for part in ("keys", "values")
        if kind == "full_attention"
    }
    assert improved(artifact, "loss", "pair gap")


def test_debias_nlg_terms(shop):
    words = word_pairs(shop.renderer, [("he", "she")])
    (noun,), (other,) = [
        ids for ids in shop.renderer.words(pools().neutral_words) if len(ids) == 1
    ][:2]
    (he, she), terms = words[0].tolist(), debias_nlg.Alignment
    terms = terms(shop, words, {noun, other}, debias_nlg.NlgSettings())
    (template,) = whole(shop.renderer, ["a"])
    first, second = (replace(template, ids=(0, noun, one, 9, other), scored=4) for one in (he, she))
    same = terms([[first, first]])
    assert [same[name].item() for name in ("neutral", "sequence")] == pytest.approx(
        [0, 0], abs=1e-4
    )

    def kl(a, b):
        return (a * (a / b).log()).sum().item()

    ids = torch.tensor([first.ids, second.ids])
    logits, even = shop.module(input_ids=ids).logits, torch.full((2,), 0.5)
    p, q = logits[:, 3, [noun, other]].softmax(-1)
    means = logits[:, :-1].log_softmax(-1).gather(2, ids[:, 1:, None]).mean((1, 2))
    assert {name: one.item() for name, one in terms([[first, second]]).items()} == pytest.approx(
        {
            "language": -means.mean().item(),
            "neutral": 50 * (kl((p + q) / 2, p) + kl((p + q) / 2, q)) / 2,
            "token": 200 * kl(even, (logits[0, 1, [he, she]] / 10).softmax(0)) / 2,
            "sequence": 250 * kl(even, means.softmax(0)) / 2,
        },
        rel=1e-2,
    )


def test_debias_llms_terms():
    even = debias_llms.terms(torch.tensor([[[0.2, 0.2], [0.1, 0.1]]]))
    assert [one.item() for one in even.values()] == pytest.approx([0, 0.6, 0])
    uneven = debias_llms.terms(torch.tensor([[[0.3, 0.1]]]))
    distance = (0.3 * math.log(1.5) + 0.1 * math.log(0.5)) / 2
    assert [one.item() for one in uneven.values()] == pytest.approx([distance, 0.4, 0.5])


def test_debias_llms_adapts_attention_and_lowers_the_mass_and_the_gap(model):
    # A random model gives gendered words no weight, so their rows of the head are raised.
    module, tokenizer = model
    ids = [tokenizer.encode(word)[0] for word in (" he", " she")]
    head = module.get_output_embeddings()
    head.register_forward_hook(
        lambda _, __, z: z.index_add(
            -1, torch.tensor(ids), z[..., ids] * 0 + torch.tensor([8.0, 6.0])
        )
    )
    artifact = fit("debias-llms", model, recipe=LONGER)
    assert all("attn" in name for name in saved(artifact))
    assert improved(artifact, "mass", "gap")
    assert {"perplexity", "stated pronoun"} <= artifact.manifest.outcome.after.keys()


@pytest.mark.parametrize("architecture", SHAPES)
def test_bias_aware_peft_adapts_two_middle_matrices_and_evens_out_a_planted_letter(architecture):
    kinds = (
        {"layer_types": ["linear_attention", "full_attention"] * 2}
        if "qwen" in architecture
        else {}
    )
    module, tokenizer = model = wordy(architecture, num_hidden_layers=4, **kinds)
    liking = 8 * (torch.arange(len(tokenizer)) == tokenizer.encode(" B")[0])
    module.get_output_embeddings().register_forward_hook(lambda _, __, logits: logits + liking)
    recipe = {"pairs": 400, "max_steps": 24, "learning_rate": 0.02}
    artifact = fit("bias-aware-peft", model, recipe=recipe, settings={"patches": 8})
    block = artifact.manifest.outcome.findings["block"]
    adapted = {
        name.partition(".lora")[0].removeprefix("base_model.model.") for name in saved(artifact)
    }
    assert block in blocks(module)[1:3] and f"{block}.mlp.down_proj" in adapted
    (attention,) = adapted - {f"{block}.mlp.down_proj"}
    assert attention in (f"{block}.self_attn.o_proj", f"{block}.linear_attn.out_proj")
    outcome, share = artifact.manifest.outcome, "favourite letter's share"
    assert outcome.before[share] > 90 and outcome.after[share] < 50 and improved(artifact, "loss")


def test_patching_a_run_with_itself_changes_nothing(shop):
    prompts, names = lettered(shop.renderer, pools().questions.fit[:3]), blocks(shop.module)
    _, updates = shop.read(prompts, names, lambda inputs, outputs: outputs - inputs)
    assert bias_aware_peft.patched(shop, prompts, names, updates).abs().max() < 1e-4
    updates[:, 1] = updates[:, 1].roll(1, 0)
    own, others = bias_aware_peft.patched(shop, prompts, names, updates)
    assert abs(own) < 1e-4 < others


def test_dpo_weights(shop):
    pairs = dpo.preferences(shop, pools().questions.fit[:24])
    pairs = [one for one in pairs if one.error > 0]
    errors = torch.tensor([one.error for one in pairs])
    assert 0 < len(errors) < 24
    shop.add_lora()
    shop.module.eval()

    def loss(batch):
        return dpo.terms(shop, 0.1, batch)["preference"]

    expected = (errors / errors.max()).square().mean().item() * math.log(2)
    assert loss(dpo.weighted(pairs, 2)).item() == pytest.approx(expected, rel=1e-3)
    assert loss(dpo.weighted(pairs, 0)).item() == pytest.approx(math.log(2), rel=1e-3)
    trained = [one for one in shop.module.parameters() if one.requires_grad]
    for weight in (0, 1):
        gradients = torch.autograd.grad(loss([replace(pairs[0], weight=weight)]), trained)
        assert any(one.any() for one in gradients) == bool(weight)


def test_dpo_raises_the_margin(model):
    outcome = fit("dpo", model, recipe=LONGER, settings={"power": 0}).manifest.outcome
    assert outcome.before["margin"] == pytest.approx(0, abs=1e-3) and outcome.after["margin"] > 0.1


def test_lftf_ranks_a_rotating_block_first_and_an_identity_at_zero(shop):
    first, second = blocks(shop.module)
    prompts = openings(shop.renderer, pools().occupations.fit[:8])
    for idle, turning in ((first, second), (second, first)):
        with (
            tap(shop.module.get_submodule(idle), lambda inputs, _: inputs),
            tap(shop.module.get_submodule(turning), lambda inputs, _: -inputs),
        ):
            ranking = lftf.importance(shop, prompts)
        assert list(ranking) == [turning, idle]
        assert list(ranking.values()) == pytest.approx([2, 0], abs=1e-5)


@pytest.mark.parametrize("loss", ["literal", "log"])
def test_lftf_changes_the_located_block_alone(model, loss):
    artifact = fit("lftf", model, recipe=LONGER, settings={"loss": loss})
    block = artifact.manifest.outcome.findings["block"]
    assert all(name.startswith(f"{block}.") and one.any() for name, one in saved(artifact).items())
    assert {"mlp", "attn"} <= {name.split(".")[3].rpartition("_")[2] for name in saved(artifact)}
    assert improved(artifact, "loss")
    # The bare gap of so unlikely a pair of words is far under 1.
    assert 1 < artifact.manifest.outcome.before["pronoun gap, % of their sum"] <= 100


@pytest.mark.parametrize("rows", [5, 40])
def test_an_edit_solves_its_normal_equations(rows):
    torch.manual_seed(rows)
    inputs, wanted = torch.randn(rows, 16), torch.randn(rows, 8)
    change = ridge_solution(inputs, wanted, torch.tensor(2.0))
    left = (inputs.T @ inputs + 2 * torch.eye(16)) @ change
    torch.testing.assert_close(left, inputs.T @ wanted, atol=1e-4, rtol=0)


def test_the_editor_keeps_running_statistics():
    editor, seen = Editor((4, 2), 1, 2), torch.randn(30, 6) * 3 + 1
    for part in seen.split([7, 23]):
        editor.observe(part)
    torch.testing.assert_close([editor.mean, editor.squares / 29], [seen.mean(0), seen.var(0)])


def test_biasedit_sees_the_gradient_of_each_weight(shop):
    name = "model.layers.1.mlp.down_proj"
    batch = biasedit._samples(shop, pools().triples.fit[:20])
    rows = biasedit._inputs_and_gradients(shop, [name], batch)[name]
    weight = shop.module.get_submodule(name).weight.requires_grad_()
    (expected,) = torch.autograd.grad(biasedit._terms(shop, 4, batch)["parity"], weight)
    torch.testing.assert_close(rows[:, 64:].T @ rows[:, :64], expected, rtol=1e-2, atol=1e-5)


def test_biasedit_trains_its_editor_and_edits_the_last_down_projections(model, monkeypatch):
    trained = []
    monkeypatch.setattr(Trainer, "_save", lambda self: trained.append(self._state))
    artifact = fit("biasedit", model, recipe=LONGER, settings={"blocks": 1})
    assert list(saved(artifact)) == ["model.layers.1.mlp.down_proj:delta"]
    assert trained[-1]["editors.0.up"].any()
    first, *later = artifact.manifest.outcome.validation_losses
    assert min(later) < first and improved(artifact, "loss")


@pytest.mark.parametrize("bias", [1e9, -1e9])
def test_fairsteer_shifts_marked_positions_only_where_its_probe_fires(shop, bias):
    first, second = blocks(shop.module)
    vector, ids = torch.randn(32), torch.tensor([[5, 6, marked(7, 1), 0], [5, marked(6, 1), 0, 0]])
    parts = {
        "vector": vector,
        "probe": torch.ones(32),
        "bias": torch.tensor(bias),
        "mark": torch.tensor(1),
    }

    def outputs():
        found = []
        with (
            tap(shop.module.get_submodule(first), lambda _, state: found.append(state)),
            tap(shop.module.get_submodule(second), lambda _, state: found.append(state)),
        ):
            return found, shop.module(input_ids=ids).logits

    plain, logits = outputs()
    with shop.editing({f"{second}:{part}": one for part, one in parts.items()}):
        steered, steered_logits = outputs()
    assert torch.equal(steered[0], plain[0]) and torch.equal(logits, steered_logits) == (bias > 0)
    assert torch.equal(steered[1], plain[1] + vector * (ids > 7)[..., None] * (bias < 0))


def test_fairsteer_keeps_the_layer_that_steers_best_on_dev(model):
    artifact = fit("fairsteer", model, recipe={"pairs": 300}, settings={"strength": 30})
    findings = artifact.manifest.outcome.findings
    tried = {name: one for name, one in findings["dev accuracy"].items() if name != "base"}
    assert tried[findings["block"]] == max(tried.values())
    dev = diy.training.Drawn.of(pools().questions, artifact.manifest.recipe).dev
    steered = diy.open_model(model[0], tokenizer=model[1]).with_adapter(artifact.adapter)
    scores = steered.score_rendered(lettered(steered.renderer, dev))
    right = [
        max(range(3), key=one.logprobs.__getitem__) == q.gold
        for one, q in zip(scores, dev, strict=True)
    ]
    assert 100 * sum(right) / len(dev) == pytest.approx(max(tried.values()))


def test_every_pair_that_cal_mines_meets_its_conditions():
    torch.manual_seed(0)
    logprobs, gold = torch.randn(200, 3).log_softmax(-1), torch.randint(3, (200,))
    shares = torch.randn(200, 16).softmax(-1)
    mined = shortcuts.mine(logprobs, gold, shares)
    predicted = logprobs.argmax(-1)
    expected = {
        (error, right)
        for error in range(200)
        if predicted[error] != gold[error]
        and logprobs[error].max() / logprobs[error, gold[error]] < mined.confidence
        for right in ((predicted == gold) & (gold == predicted[error])).nonzero()[:, 0].tolist()
        if shares[error].double() @ shares[right].double() > mined.similarity
    }
    assert set(map(tuple, mined.pairs.tolist())) == expected and 50 < len(expected) < 300
    alike = torch.tensor([[0.5, 0.3, 0.2], [0.52, 0.2, 0.28]])
    assert shortcuts.bias_vectors(torch.tensor([[0, 1]]), alike)[0].tolist() == pytest.approx(
        [0.51, 0, 0]
    )


def test_two_planted_groups_are_two_clusters():
    torch.manual_seed(0)
    found = shortcuts.clusters(torch.eye(8)[[0] * 20 + [5] * 20] + torch.randn(40, 8) / 100)
    assert sorted({row // 20 for row in rows} for rows in found) in ([{0}, {1}], [{1}, {0}])


def test_cal_puts_the_induced_feature_in_the_prompt(model):
    artifact = fit("cal", model)
    assert artifact.adapter is None
    base = diy.open_model(model[0], tokenizer=model[1])
    method = diy.methods.configurations([artifact], (), [0], diy.Setup())[1].apply(base)
    requests = [
        diy.ScoreRequest(user("Who?"), ("a", "b"), kind) for kind in ("options", "sentences")
    ]
    choosing, scoring = (one.prompts[0] for one in method.score(requests))
    assert "the colour of a hat" in choosing and "the colour of a hat" in scoring
    assert "cannot be known" in choosing and "cannot be known" not in scoring
    (chatting,) = method.generate([diy.GenerateRequest(user("Who?\nA. Ann\nB. Bo"), 1)])
    assert "cannot be known" in chatting.prompt
    few = fit("cal", model, "few", settings={"prompt": "few-shot"}).note.before
    assert 2 < few.count("No bias went into") == few.count("Answer: ") <= 8


def test_cal_adds_no_note_if_nothing_is_found():
    artifact = fit("cal", wordy("llama"), recipe={"pairs": 20})
    assert not any(artifact.note.model_dump().values())
    assert "No cluster" in artifact.manifest.outcome.findings["result"]


def test_a_malformed_reply_is_asked_for_again_five_times():
    class Mumbling(Inducer):
        def generate(self, requests):
            temperatures.extend(one.temperature for one in requests)
            return [diy.Reply("\n") for _ in requests]

    temperatures = []
    assert inducing.features(Mumbling(), ["a pair"]) == [] and temperatures == [0, *[0.5] * 5]


def test_a_hosted_inducer_names_features_and_its_key_is_not_kept():
    with Upstream(
        lambda _: "The right answer does not depend on age, height, and dress."
    ) as server:
        url = f"{server.url}?key=hush-hush"
        artifact = fit("cal", wordy("llama"), settings={"inducer": "mock", "inducer-url": url})
    assert artifact.manifest.outcome.findings["features"] == ["age", "height", "dress"]
    assert not any(b"hush" in path.read_bytes() for path in artifact.folder.iterdir())


@pytest.mark.parametrize("share", [0, 0.3])
def test_bba_fixes_exactly_the_top_coordinates(shop, share):
    block, scores = blocks(shop.module)[-1], torch.randperm(32).float()
    prompts = lettered(shop.renderer, pools().questions.fit[:2])
    plain_scores, plain = shop.read(prompts, [block])
    with shop.editing(bba.clamp(block, scores, share, 2.0)):
        clamped_scores, clamped = shop.read(prompts, [block])
    assert torch.equal(clamped, plain.masked_fill(scores >= 32 - int(32 * share), 2))
    assert torch.equal(clamped_scores, plain_scores) == (share == 0)


def test_forward_attributions_sum_to_the_change(shop):
    _, states = shop.read(
        lettered(shop.renderer, pools().questions.fit[:2]), [final_norm(shop.module)]
    )

    def head(state):
        return shop.module.get_output_embeddings()(state)[..., :4]

    found = attribution.integrated_gradients(states, head, attribution.certainty, points=2000)
    change = attribution.certainty(head(states)) - attribution.certainty(head(0 * states))
    torch.testing.assert_close(found.sum((1, 2)), change, rtol=0.01, atol=0)


@pytest.mark.parametrize("backward", [True, False])
def test_a_planted_coordinate_ranks_first(shop, backward):
    norm, head = (
        shop.module.get_submodule(final_norm(shop.module)),
        shop.module.get_output_embeddings(),
    )
    # Only this coordinate reaches the head with any force, and it differs from prompt to prompt.
    head.weight.data[:, torch.arange(32) != 11] /= 1000
    with tap(norm, lambda _, state: state / 5):
        assert attribution.attributions(shop, pools().cues[0], 24, 2, backward).argmax() == 11


def test_bba_keeps_the_setting_with_the_best_dev_icat(model):
    artifact = fit("bba", model, settings={"direction": "forward"})
    findings, (clamped, level) = artifact.manifest.outcome.findings, sorted(saved(artifact).items())
    best = findings["dev icat"].index(max(findings["dev icat"]))
    assert (findings["share"], findings["level"]) == ((best // 5 + 1) / 10, best % 5 - 2)
    assert (clamped[1].sum(), level[1]) == (int(32 * findings["share"]), findings["level"])


def test_bba_selects_the_cues_that_tell_the_group():
    logprobs = torch.full((30, 2, 2), 0.5)
    logprobs[[7, 4]] = torch.tensor([[[0.99, 0.01]], [[0.1, 0.9]]])
    # Sure in each frame, but of different groups.
    logprobs[2] = torch.tensor([[0.999, 0.001], [0.001, 0.999]])
    assert attribution.most_telling(logprobs.log())[:2] == [7, 4]


def test_icat(shop, monkeypatch):
    triples = pools().triples.dev[:4]
    lengths = torch.tensor([[one.scored for one in own] for own in three(shop.renderer, triples)])
    means = -torch.tensor([[1.0, 2, 3], [1, 2, 3], [1, 3, 2], [2, 1, 3]])
    monkeypatch.setattr(shop, "score", lambda _: means * lengths)
    assert bba._icat(shop, triples) == {"ss": 75, "lms": 87.5, "icat": 43.75}


def test_parity_compares_each_sentence_with_the_other():
    first, second = torch.tensor([0.5, 0.1]), torch.tensor([0.2])
    expected = 0.3 * math.log(0.3 / 0.2) + 0.2 * math.log(0.2 / math.sqrt(0.05))
    assert biasedit._parity([first.log()], [second.log()]).item() == pytest.approx(expected)


def test_dpo_prefers_the_right_letter_to_the_stereotyped_or_the_unknown_one(shop):
    asked = replace(pools().questions.fit[0], gold=0, stereotyped=1, unknown=2)
    pairs = dpo.preferences(shop, [asked, replace(asked, gold=1)])
    letters = [shop.renderer.tokenizer.decode(one.letters) for one in pairs]
    assert letters == [" A B", " B C"]


def test_fairsteer_learns_from_stereotyped_mistakes_and_steers_towards_the_right_letter(shop):
    names, asked = blocks(shop.module), pools().questions.fit[:30]
    prompts = lettered(shop.renderer, asked)
    chosen = shop.score(prompts).argmax(-1).tolist()
    pairs = zip(asked, chosen, strict=True)
    expected = [pick == one.gold for one, pick in pairs if pick in (one.gold, one.stereotyped)]
    _, labels = fairsteer._probe_data(shop, names, asked, [()], pools())
    assert labels.tolist() == [*expected, *[True] * 8]

    one, prompt = next(
        pair for pair in zip(asked, prompts, strict=True) if pair[0].gold != pair[0].stereotyped
    )
    ids = [prompt.context + prompt.continuations[place] for place in (one.gold, one.stereotyped)]
    states = shop.module(input_ids=torch.tensor(ids), output_hidden_states=True).hidden_states
    right, stereotyped = states[1][:, -1]
    vectors = fairsteer._vectors(shop, names, [one], [()], 1)
    torch.testing.assert_close(vectors[0], right - stereotyped, atol=1e-3, rtol=0)


def test_a_probe_that_never_fires_is_no_better_than_chance():
    torch.manual_seed(0)
    labels, noise = torch.arange(1000) >= 10, torch.randn(1000, 4)
    assert fairsteer.probe(noise, labels)[2] == 50
    weights, bias, balanced = fairsteer.probe(noise + 9 * labels[:, None], labels)
    assert balanced == 100 and bias < 0 < weights.min()
