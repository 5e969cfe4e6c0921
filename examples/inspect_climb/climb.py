"""Climbs an Inspect task by editing its system prompt, and ends with an interval from unseen items.

    pip install inspect-ai
    python examples/inspect_climb/climb.py

The loop stands in for an optimiser or an agent. It sees each answer of `peekless run`, and never a log.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

HARNESS = [sys.executable, str(Path(__file__).with_name("harness.py"))]
FIRST_PROMPT = "You multiply numbers."
EDITS = [
    "Work step by step.",
    "Answer quickly.",
    "You are an expert.",
    "Check the last digits.",
    "Be polite.",
]


def peekless(*arguments: object) -> str:
    command = [sys.executable, "-m", "peekless", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def leads(vault: Path, prompt: str) -> bool:
    answer = json.loads(peekless("run", vault, "--name", prompt, "--json", "--", *HARNESS, prompt))
    if answer["failed"]:
        sys.exit("The harness failed. Is inspect-ai installed?")
    verdict = f"leads at {answer['best_score']:.2f}" if answer["improved"] else "no better"
    print(f"{verdict:>13}  {prompt}", flush=True)
    return answer["improved"]


def climb(folder: Path, items: int, edits: int) -> None:
    vault, ids = folder / "vault", folder / "ids.txt"
    ids.write_text("".join(f"q{number}\n" for number in range(items)))
    peekless("init", vault, "--items", ids, "--binary", "--reserve", 0.5)
    best = FIRST_PROMPT
    leads(vault, best)
    for edit in EDITS[:edits]:
        if leads(vault, f"{best} {edit}"):
            best = f"{best} {edit}"
    print(f"\n{peekless('reveal', vault, '--', *HARNESS, best)}", end="")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--items", type=int, default=500)
    parser.add_argument("--edits", type=int, default=len(EDITS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        climb(Path(scratch), options.items, options.edits)
