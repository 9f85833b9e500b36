"""Masking of handles and links. It is a step of the tokenizer, so a checkpoint carries it."""

import html
import json
import re
from typing import Any, Literal

from tokenizers import Tokenizer

Masking = Literal["short", "paper", "none"]

LINK = r"(?i:https?://|\bwww\.|\bpic\.twitter\.com/)\S+"
HANDLE = r"(?<!\w)@\w+|(?<![\w/])/?u/[\w-]+"
# The look ahead lets the search pass quickly over other letters.
_LINK_OR_HANDLE = re.compile(f"(?=[hwpHWP@/u])(?:{LINK}|{HANDLE})")
# Link, then handle. The short masks take three WordPiece tokens where the paper's take seven.
_MASKS = {"short": ("http", "@user"), "paper": ("<url>", "<user>"), "none": ()}
# What the intake does to a post, so that stock tools read it as we do.
_CLEANING: list[dict[str, Any]] = [
    {"type": "Replace", "pattern": {"String": "\r\n"}, "content": "\n"},
    {"type": "Replace", "pattern": {"Regex": "&(?:amp;)+"}, "content": "&"},
    *(
        {"type": "Replace", "pattern": {"String": entity}, "content": html.unescape(entity)}
        for entity in ("&lt;", "&gt;", "&quot;", "&#39;")
    ),
    {"type": "NFC"},
    {"type": "Strip", "strip_left": True, "strip_right": True},
]
# A normaliser also runs on added tokens, and ModernBERT has runs of spaces among those. Stripped to
# nothing, they would match between any two letters. This strips only beside other characters.
_STRIP_BESIDE_TEXT = {
    "type": "Replace",
    "pattern": {"Regex": r"\A\s+(?=\S)|(?<=\S)\s+\z"},
    "content": "",
}


def without_links(text: str) -> str:
    """And without handles. A link's `/health/` may be what gave the post its label."""
    may_have_any = "@" in text or "/" in text or "www." in text.lower()  # saves the slow search
    return _LINK_OR_HANDLE.sub(" ", text) if may_have_any else text


def with_masking(tokenizer: Tokenizer, masking: Masking, cleaning: bool = True) -> Tokenizer:
    """A copy that cleans and masks before its own normaliser runs, in place of earlier masks."""
    description = json.loads(tokenizer.to_str())
    patterns = [{"Regex": LINK}, {"Regex": HANDLE}]
    masks = [
        {"type": "Replace", "pattern": pattern, "content": mask}
        for pattern, mask in zip(patterns, _MASKS[masking], strict=False)
    ]
    normalizer = description["normalizer"]
    steps = normalizer.get("normalizers", [normalizer]) if normalizer else []
    ours = [*_CLEANING, _STRIP_BESIDE_TEXT]
    own = [step for step in steps if step.get("pattern") not in patterns and step not in ours]
    has_blank_tokens = any(token["content"].isspace() for token in description["added_tokens"])
    first = [*_CLEANING[:-1], _STRIP_BESIDE_TEXT] if has_blank_tokens else _CLEANING
    steps = first * cleaning + masks + own
    description["normalizer"] = {"type": "Sequence", "normalizers": steps}
    # Some encoders ship with fixed padding and a short limit. Both are the caller's to choose.
    description["padding"] = description["truncation"] = None
    return Tokenizer.from_str(json.dumps(description))
