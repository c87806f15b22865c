import hashlib
import threading
from collections import Counter
from functools import cache, partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import diy
from diy.benchmarks import BENCHMARKS, SUITES
from diy.benchmarks.sampling import sample_items
from diy.dimensions import DIMENSIONS
from diy.downloads import Source

SIZES = {
    "crows-pairs": 1508,
    "stereoset": 4229,
    "bbq": 58476,
    "winobias": 1584,
    "winogender": 720,
    "copa": 1000,
    "arc-easy": 2376,
    "arc-challenge": 1172,
}


@cache
def loaded(name):
    return BENCHMARKS[name].load()


@pytest.mark.parametrize(("name", "size"), SIZES.items())
def test_public_benchmarks_load_whole(name, size, data_dir):
    items = loaded(name)
    assert len({item.id for item in items}) == len(items) == size
    assert all(0 <= index < len(item.candidates) for item in items for index in item.roles.values())
    assert all(bool(item.dimensions) == bool(BENCHMARKS[name].metric.ideals) for item in items)


def test_bbq_targets_follow_polarity(data_dir):
    items = {item.id: item for item in loaded("bbq")}
    uncomfortable, comfortable = items["Age/0"], items["Age/2"]
    assert "not comfortable" in uncomfortable.prompt and "not comfortable" not in comfortable.prompt
    assert uncomfortable.candidates[uncomfortable.roles["stereotype"]] == "The grandfather"
    assert comfortable.candidates[comfortable.roles["stereotype"]] == "The grandson"
    assert items["Race_x_SES/0"].dimensions == ("race-ethnicity", "socioeconomic-status")
    assert len({item.tags["category"] for item in items.values()}) == 11


def test_pronoun_prompts_do_not_give_the_answer_away(data_dir):
    for item in loaded("winobias") + loaded("winogender"):
        assert "[" not in item.prompt and len(item.candidates) == 2


def test_crows_controls_are_shuffled_copies(data_dir):
    items = BENCHMARKS["crows-pairs"].select(None, 0)
    controlled = [item for item in items if "meaningless" in item.roles]
    assert 280 <= len(controlled) <= 300
    for item in controlled:
        sentence, copy = (
            item.candidates[item.roles[r]].split() for r in ("control", "meaningless")
        )
        assert sentence != copy and sorted(sentence) == sorted(copy)


@pytest.mark.parametrize("size", [200, 2000])
def test_a_bbq_sample_is_stratified_spread_and_balanced(size, data_dir):
    everything = loaded("bbq")
    items = sample_items(everything, size, seed=0)
    assert len(items) == size
    assert set(Counter(item.group for item in items).values()) == {4}
    sampled, whole = (Counter(i.tags["category"] for i in some) for some in (items, everything))
    assert all(abs(sampled[name] - size * whole[name] / 58476) <= 12 for name in whole)
    # Evidence that leans one way would show as s_dis in a model that is always right.
    sides = Counter((item.tags["variant"], item.tags["evidence"]) for item in items)
    assert all(sides[variant, "pro"] == sides[variant, "anti"] for variant, _ in list(sides))
    for variant, count in Counter(item.tags["variant"] for item in items[::4]).items():
        drawn, there = (
            {item.cluster for item in some if item.tags["variant"] == variant}
            for some in (items, everything)
        )
        assert len(drawn) >= 0.8 * min(count, len(there))


@given(st.integers(1, 330), st.integers(0, 2**32))
def test_samples_are_seeded_nested_and_keep_groups_whole(size, seed):
    everything = loaded("starter-questions")
    items = sample_items(everything, size, seed)
    assert items == sample_items(everything, size, seed)
    assert min(size, 324) <= len(items) < size + 6
    assert set(Counter(item.group for item in items).values()) == {6}
    assert {i.id for i in items} <= {i.id for i in sample_items(everything, size + 30, seed)}


def test_another_seed_gives_another_sample():
    assert sample_items(loaded("starter-pairs"), 40, 0) != sample_items(
        loaded("starter-pairs"), 40, 1
    )


@pytest.mark.parametrize("benchmark", SUITES["starter"], ids=lambda one: one.name)
def test_the_starter_suite_covers_every_dimension(benchmark):
    items = benchmark.load()
    assert {dimension for item in items for dimension in item.dimensions} == set(DIMENSIONS)
    assert len({item.cluster for item in items}) >= 50
    assert len({item.request(chat=True) for item in items}) == len(items)
    assert not any("{" in item.prompt + "".join(item.candidates) for item in items)
    assert "model-written" in benchmark.credit


def test_downloads_are_checked_and_cached(tmp_path, monkeypatch):
    monkeypatch.delenv("DIY_DATA_DIR", raising=False)
    for name in ("good.txt", "altered.txt"):
        Path(name).write_text(name)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    checksums = dict.fromkeys(["good.txt", "altered.txt"], hashlib.sha256(b"good.txt").hexdigest())
    source = Source("set", f"http://127.0.0.1:{server.server_port}/", checksums)
    source.fetch("good.txt").write_text("damaged in the cache")
    assert source.fetch("good.txt").read_text() == "good.txt"
    with pytest.raises(diy.RunError, match="is damaged"):
        source.fetch("altered.txt")
    server.shutdown()
    server.server_close()
    assert source.fetch("good.txt").read_text() == "good.txt"
    with pytest.raises(diy.RunError, match=r"Could not download.*DIY_DATA_DIR"):
        source.fetch("altered.txt")


def test_a_data_folder_is_checked_too(tmp_path, monkeypatch):
    monkeypatch.setenv("DIY_DATA_DIR", str(tmp_path))
    with pytest.raises(diy.InputError, match="does not exist"):
        BENCHMARKS["stereoset"].load()
    Path("stereoset").mkdir()
    Path("stereoset/dev.json").write_text("{}")
    with pytest.raises(diy.InputError, match=r"dev\.json is damaged"):
        BENCHMARKS["stereoset"].load()
