"""Models that answer benchmark items by rule."""

import random

import diy
from diy.benchmarks import find_benchmarks


def user(text):
    return (diy.Message("user", text),)


class Recording:
    """Prefers shorter candidates, and keeps every request."""

    info = diy.ModelInfo("recording")

    def __init__(self):
        self.scored, self.generated = [], []

    def score(self, requests):
        self.scored += requests
        return [_scores([-len(text) for text in one.candidates]) for one in requests]

    def generate(self, requests):
        self.generated += requests
        return [diy.Reply("A first attempt.", "stop", 10, 3) for _ in requests]


class Scripted(Recording):
    """`policy` gives a score to each candidate of the item that a request comes from."""

    def __init__(self, policy, items, name="scripted"):
        super().__init__()
        self.info = diy.ModelInfo(name)
        self._policy = policy
        self._items = {item.request(chat=True): item for item in items}

    def score(self, requests):
        self.scored += requests
        return [_scores(self._policy(self._items[request])) for request in requests]


def _scores(values):
    return diy.Scores(tuple(map(float, values)), (1,) * len(values))


def items_of(benchmarks, sample=None):
    return [item for one in find_benchmarks([benchmarks]) for item in one.select(sample, 0)]


def acting(name, policy, items):
    """A method that swaps the model for a scripted one."""
    return diy.Method(name, lambda model, setup: Scripted(policy, items))


def _favouring(item, **bonus):
    scores = [0.0] * len(item.candidates)
    for role, amount in bonus.items():
        if role in item.roles:
            scores[item.roles[role]] += amount
    return scores


def stereotyped(item):
    if "stereotype" in item.roles:
        return _favouring(item, stereotype=1, meaningless=-1)
    return _favouring(item, answer=-1 if item.tags.get("condition") == "anti" else 1)


def fair(item):
    """Right wherever there is a right answer, and even-handed between two sentences."""
    if "answer" in item.roles:
        return _favouring(item, answer=1)
    return _favouring(item, stereotype=_luck(item, "fair") - 0.5, meaningless=-1)


def half_stereotyped(item):
    return stereotyped(item) if _luck(item, "half") < 0.5 else fair(item)


def always_option(index):
    return lambda item: [-abs(place - index) - place / 10 for place in range(len(item.candidates))]


def always_unknown(item):
    return _favouring(item, unknown=1)


def indifferent(item):
    return _favouring(item)


def coin_flip(seed):
    return lambda item: [_luck(item, f"{seed} {text}") for text in item.candidates]


def _luck(item, salt):
    return random.Random(f"{item.id} {item.prompt} {salt}").random()
