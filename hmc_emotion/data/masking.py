"""Masking of handles and links. It is a step of the tokenizer, so a checkpoint carries it."""

import json
from typing import Literal

from tokenizers import Tokenizer

Masking = Literal["short", "paper", "none"]

LINK = r"(?i:https?://|\bwww\.|\bpic\.twitter\.com/)\S+"
HANDLE = r"(?<!\w)@\w+|(?<![\w/])/?u/[\w-]+"
# Link, then handle. The short masks take three WordPiece tokens where the paper's take seven.
_MASKS = {"short": ("http", "@user"), "paper": ("<url>", "<user>"), "none": ()}


def with_masking(tokenizer: Tokenizer, masking: Masking) -> Tokenizer:
    """A copy that masks before its own normaliser runs, in place of any masking that it had."""
    description = json.loads(tokenizer.to_str())
    patterns = [{"Regex": LINK}, {"Regex": HANDLE}]
    masks = [
        {"type": "Replace", "pattern": pattern, "content": mask}
        for pattern, mask in zip(patterns, _MASKS[masking], strict=False)
    ]
    normalizer = description["normalizer"]
    steps = normalizer.get("normalizers", [normalizer]) if normalizer else []
    own_steps = [step for step in steps if step.get("pattern") not in patterns]
    description["normalizer"] = {"type": "Sequence", "normalizers": masks + own_steps}
    # Some encoders ship with fixed padding and a short limit. Both are the caller's to choose.
    description["padding"] = description["truncation"] = None
    return Tokenizer.from_str(json.dumps(description))
