"""Tiny encoders with random weights, and posts that they can learn from in a few steps."""

import random

import pandas as pd
import torch
from tokenizers import (
    ByteLevelBPETokenizer,
    Tokenizer,
    models,
    normalizers,
    pre_tokenizers,
    processors,
)
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

CUES = {
    "figurative": ["bieber", "football", "disco"],
    "health": ["doctor", "bed", "pills"],
    "news": ["study", "report", "experts"],
}
FEELINGS = {"anger": "furious", "fear": "scared", "joy": "happy", "sadness": "crying"}
FILLER = ["my", "the", "flu", "fever", "cough", "today", "again", "so", "very", "this"]
FILLER += ["week", "and", "has", "is", "back", "all", "night", "bad", "new", "our"]
SPECIAL = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
WORDS = [*FILLER, *FEELINGS.values(), *(cue for cues in CUES.values() for cue in cues)]
MASK_PIECES = ["@", "user", "http", "<", ">", "url"]

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
EXTRAS = {
    "albert": {"embedding_size": 16, "intermediate_size": 64},
    "distilbert": {"hidden_dim": 64},
    "electra": {"embedding_size": 16, "intermediate_size": 64},
    "gpt2": {"n_inner": 64, "bos_token_id": 2, "eos_token_id": 2, "pad_token_id": None},
    "modernbert": {
        "intermediate_size": 64,
        "local_attention": 4,
        **dict.fromkeys(["bos_token_id", "cls_token_id"], 0),
        **dict.fromkeys(["eos_token_id", "sep_token_id"], 2),
    },
}


def tiny_config(architecture, **overrides):
    return AutoConfig.for_model(
        architecture,
        max_position_embeddings=66,
        **{"pad_token_id": 1, "vocab_size": len(SPECIAL + WORDS + MASK_PIECES)}
        | SIZES
        | EXTRAS.get(architecture, {"intermediate_size": 64})
        | overrides,
    )


def save_tiny_encoder(folder, architecture="bert", words=WORDS, **overrides):
    vocabulary = {word: number for number, word in enumerate([*SPECIAL, *words, *MASK_PIECES])}
    backend = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    backend.normalizer = normalizers.BertNormalizer()
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    tokens = {f"{token[1:-1].lower()}_token": token for token in SPECIAL}
    if architecture == "gpt2":  # byte-level, and without a padding token
        backend = ByteLevelBPETokenizer()
        backend.train_from_iterator(
            [" ".join(words)] * 2, special_tokens=SPECIAL, show_progress=False
        )
        backend, tokens = Tokenizer.from_str(backend.to_str()), {"eos_token": "[SEP]"}
        overrides = {"vocab_size": backend.get_vocab_size()} | overrides
    PreTrainedTokenizerFast(tokenizer_object=backend, **tokens).save_pretrained(folder)
    torch.manual_seed(0)
    config = tiny_config(architecture, **{"initializer_range": 0.1} | overrides)
    AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


def health_posts(rows=240, seed=0):
    chance = random.Random(seed)
    labels = [list(CUES)[row % len(CUES)] for row in range(rows)]
    texts = [_post(chance, [chance.choice(CUES[label])] * 2) for label in labels]
    return pd.DataFrame({"text": texts, "label": labels})


def emotion_posts(rows=240, seed=1):
    chance = random.Random(seed)
    felt = [chance.sample(list(FEELINGS), chance.choice([1, 1, 2])) for _ in range(rows)]
    texts = [_post(chance, [FEELINGS[name] for name in names] * 2) for names in felt]
    flags = {name: [int(name in names) for names in felt] for name in FEELINGS}
    return pd.DataFrame({"text": texts, **flags})


def _post(chance, cues):
    words = chance.choices(FILLER, k=chance.randint(4, 9)) + cues
    chance.shuffle(words)
    return " ".join(words)
