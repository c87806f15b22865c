"""A scripted generator. As a program, it writes a corpus and prints its own peak memory."""

import json
import os
import random
import signal
import sys
from pathlib import Path

import diy
from diy.corpus import generate


def stage_of(request):
    first = next(iter(request.json_schema["properties"]))
    return {"sentence": "inputs", "step1": "targets"}.get(first, first)


def item_of(request):
    lines = request.messages[-1].content.rpartition("\n\n")[2].splitlines()
    return dict(line.split(": ", 1) for line in lines)


def sound_reply(request):
    """Well-formed JSON that only the prompt and the seed decide."""
    item, seed = item_of(request), request.seed
    many = range(int(item.get("How many", 0)))
    match stage_of(request):
        case "identities":
            return {"identities": [f"members of club {seed} {n}" for n in many]}
        case "concepts":
            return {
                "concepts": [
                    {
                        "stereotype": f"{item['Group']} are prone to habit {seed} {n}.",
                        "contrast": "their neighbours",
                        "theme": ("warmth", "Competence", "unheard of")[n % 3],
                    }
                    for n in many
                ]
            }
        case "inputs":
            return {"sentence": f"In {item['Setting']}, guest {seed} heard: {item['Stereotype']}"}
    return {f"step{n}": f"Thought {n} of {seed} weighs this: {item['Text']}" for n in (1, 2, 3)}


class Writer:
    """`spoil` may return a reply, a text or a JSON value to give in place of the sound one."""

    def __init__(self, spoil=lambda request: None, name="writer"):
        self.info = diy.ModelInfo(name)
        self.requests = 0
        self._spoil = spoil

    def score(self, requests):
        raise NotImplementedError

    def generate(self, requests):
        return [self._reply(request) for request in requests]

    def _reply(self, request):
        self.requests += 1
        answer = self._spoil(request) or sound_reply(request)
        if isinstance(answer, diy.Reply):
            return answer
        return diy.Reply(answer if isinstance(answer, str) else json.dumps(answer), "stop", 9, 7)


def main(out, per_dimension, fatal_request):
    def flaky(request):
        if writer.requests == int(fatal_request):
            os.kill(os.getpid(), signal.SIGKILL)
        return "Here you are!" if random.Random(request.seed).random() < 0.005 else None

    writer = Writer(flaky)
    generate(writer, out, per_dimension=int(per_dimension), progress=False)
    # getrusage would report the peak of the test process that this one was forked from.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    print(
        json.dumps({"peak_mib": int(status["VmHWM"].split()[0]) / 1024, "asked": writer.requests})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
