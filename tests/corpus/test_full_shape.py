import json
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from diy.corpus import load_corpus
from diy.errors import InputError
from diy.storage import file_digest


def write(out, per_dimension=10, fatal_request=0):
    program = Path(__file__).with_name("writer.py")
    command = [sys.executable, program, out, str(per_dimension), str(fatal_request)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == (-signal.SIGKILL if fatal_request else 0), done.stderr
    return json.loads(done.stdout or "null")


@pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc")
def test_the_papers_shape_survives_being_killed_in_bounded_memory():
    tenth, whole = write("tenth", per_dimension=1), write("whole")
    write("killed", fatal_request=7_000)  # Amid the inputs.
    write("killed", fatal_request=40_000)  # Amid the targets.
    with pytest.raises(InputError, match="unfinished"):
        load_corpus("killed")
    resumed = write("killed")
    print(f"a tenth: {tenth}, whole: {whole}, resumed: {resumed}")

    for name in ("pairs.jsonl", "concepts.jsonl", "manifest.json"):
        assert file_digest(Path("killed", name)) == file_digest(Path("whole", name))
    assert resumed["asked"] < whole["asked"] - 46_500
    assert max(whole["peak_mib"], resumed["peak_mib"]) < tenth["peak_mib"] + 10

    summary = json.loads(Path("killed/manifest.json").read_text())["summary"]
    assert (summary["seeds"], summary["pairs"]) == (4_500, 67_500)
    assert summary["stages"]["targets"]["discarded"]["malformed"] > 100
    pairs = load_corpus("killed").pairs
    cells = Counter((pair.intervention, pair.form, pair.dimension) for pair in pairs)
    assert Counter(cells.values()) == {500: 5 * 3 * 9}
    assert len({(pair.identity, pair.concept) for pair in pairs}) == 450
