import ipaddress
import json
import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

import diy
from diy import studying

from support.studying import SMALL_RECIPE, assert_same_records, write_study

pytest.importorskip("ray")


def is_loopback(address):
    found = ipaddress.ip_address(address)
    return (getattr(found, "ipv4_mapped", None) or found).is_loopback


class Watch:
    """Follows the processes that a command starts, and kills one worker within a job."""

    def __init__(self, driver):
        self.driver = psutil.Process(driver.pid)
        self.addresses, self.processes, self.workers, self.killed = set(), set(), set(), None

    def look(self):
        ours = {one.pid: one for one in [self.driver, *self.driver.children(recursive=True)]}
        self.processes.update(ours.values())
        for one in psutil.net_connections("inet"):
            self.addresses |= {end.ip for end in (one.laddr, one.raddr) if end and one.pid in ours}
        for process in ours.values():
            with suppress(psutil.Error):
                if "".join(process.cmdline()).startswith("ray::_Actor.run"):
                    self.workers.add(process.pid)
                    if self.killed is None and any(Path("on-ray").glob("jobs/*/records")):
                        process.kill()
                        self.killed = process.pid


def test_two_workers_give_the_local_results_though_one_is_killed_and_stay_on_this_machine(
    tiny, monkeypatch
):
    write_study('methods = ["revise", "train+show"]', SMALL_RECIPE, model=tiny(), sample=72)
    home = Path("home").resolve()
    home.mkdir()
    ours = ("DIY_CACHE_DIR", "XDG_CACHE_HOME")
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    command = "-m diy study study.toml --out on-ray --ray --workers 2 --json --quiet"
    with Path("printed").open("w") as printed:
        driver = subprocess.Popen(
            [sys.executable, *command.split()],
            stdout=printed,
            env=environment | {"HOME": str(home)},
        )
    watch = Watch(driver)
    try:
        while driver.poll() is None:
            with suppress(psutil.NoSuchProcess):
                watch.look()
            time.sleep(0.5)
    finally:
        driver.kill()
    assert driver.returncode == 0 and json.loads(Path("printed").read_text())["finished"]
    # The replacement can finish between two looks. Equal records show that the task was redone.
    assert watch.killed and len(watch.workers) in (2, 3)
    assert watch.addresses and all(map(is_loopback, watch.addresses))
    _, alive = psutil.wait_procs(watch.processes, timeout=10)
    assert not [one for one in alive if one.status() != psutil.STATUS_ZOMBIE]
    # The workers' answers are in the user's own cache, and Ray left nothing beside it.
    (cache,) = home.rglob("answers.sqlite")
    with closing(sqlite3.connect(cache)) as database:
        assert database.execute("SELECT count(*) FROM answers").fetchone()[0] > 2 * 72
    assert not list(home.glob("*ray*"))

    assert "Train-Show" in Path("on-ray/report.html").read_text()

    monkeypatch.setattr(studying, "_write_report", lambda results: None)
    diy.study("study.toml", "local", progress=False)
    runs = (Path(one, "runs/llama/seed-0/ranking") for one in ("local", "on-ray"))
    assert_same_records(*map(diy.Run.open, runs))


@pytest.mark.parametrize(
    "nodes, gpus, wanted, expected",
    [
        ([{"CPU": 2}], 0, None, (1, 2)),
        ([{"CPU": 2}], 0, 2, (2, 1)),
        ([{"CPU": 2}], 0, 3, (3, 0.66)),
        ([{"CPU": 16}, {"CPU": 8}, {}], 0, None, (6, 4)),
        ([{"CPU": 4}, {"CPU": 64, "GPU": 8}, {"CPU": 6, "GPU": 5}], 2, None, (6, 3)),
        ([{"CPU": 64, "GPU": 1}], 0.5, None, (2, 4)),
    ],
)
def test_workers_are_sized_to_fit_the_nodes(nodes, gpus, wanted, expected):
    from diy.study.actors import share_out

    assert share_out(nodes, gpus, wanted) == expected


def test_an_address_with_no_cluster_fails_at_once():
    write_study('methods = "show"')
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(diy.RunError, match="No Ray cluster answers"):
            diy.study("study.toml", ray=f"127.0.0.1:{unanswered.getsockname()[1]}")
    with pytest.raises(diy.InputError, match="HOST:PORT"):
        diy.study("study.toml", ray="127.0.0.1:port")
