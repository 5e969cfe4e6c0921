"""The harness: runs an Inspect task with one system prompt, on the items that peekless asks for.

    peekless run VAULT -- python harness.py "SYSTEM PROMPT"

For a real evaluation, replace `question` and `mock_reply` with your data set and model.
"""

import os
import random
import re
import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import match
from inspect_ai.solver import generate, system_message

# What each phrase in the prompt adds to the mock model's chance of being right. Other words only reshuffle its luck.
EFFECTS = {"step by step": 0.2, "Check": 0.1, "quickly": -0.15}
PLAIN_CHANCE = 0.5


def question(item: str) -> Sample:
    a, b = random.Random(item).sample(range(100, 1000), 2)
    return Sample(id=item, input=f"What is {a} times {b}?", target=str(a * b))


def mock_reply(messages, *_) -> ModelOutput:
    prompt, asked = messages[0].text, messages[-1].text
    chance = PLAIN_CHANCE + sum(effect for phrase, effect in EFFECTS.items() if phrase in prompt)
    a, b = map(int, re.findall(r"\d+", asked))
    slip = 0 if random.Random(prompt + asked).random() < chance else 10
    reply = ModelOutput.from_content("mockllm", f"The answer is {a * b + slip}")
    reply.usage = ModelUsage()  # Without this, Inspect downloads a tokenizer to count tokens.
    return reply


def main() -> None:
    ids = Path(os.environ["PEEKLESS_IDS"]).read_text(encoding="utf-8").splitlines()
    task = Task(
        dataset=[question(item) for item in ids],
        solver=[system_message(sys.argv[1]), generate()],
        scorer=match(numeric=True),
        fail_on_error=False,
    )
    model = get_model("mockllm/model", custom_outputs=mock_reply)
    eval(task, model=model, log_dir=os.environ["PEEKLESS_LOG"], display="none")


if __name__ == "__main__":
    main()
