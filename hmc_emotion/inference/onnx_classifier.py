"""An exported model, run by ONNX Runtime. Nothing here imports torch or transformers."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from hmc_emotion.arrays import Array
from hmc_emotion.batching import in_batches
from hmc_emotion.errors import UserError, first_line
from hmc_emotion.inference.encoder_classifier import EncoderClassifier
from hmc_emotion.model_folder import ONNX_WEIGHTS, TOKENIZER


class OnnxClassifier(EncoderClassifier):
    """Each core takes whole batches of equally long posts, small enough to stay in its cache."""

    token_budget = 256
    speed_advice = "`hmc-emotion distill`, then `export`, makes a smaller and faster model."

    def __init__(self, config: Mapping[str, Any], graph: str | bytes, tokenizer: Tokenizer) -> None:
        super().__init__(config)
        self._tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.enable_truncation(config["hmc_emotion"]["max_length"])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    @classmethod
    def load(cls, folder: Path, config: Mapping[str, Any]) -> OnnxClassifier:
        try:
            return cls(
                config, str(folder / ONNX_WEIGHTS), Tokenizer.from_file(str(folder / TOKENIZER[0]))
            )
        except Exception as error:  # the errors of both libraries derive from nothing narrower
            raise UserError(f"Cannot load {folder}: {first_line(error)}") from None

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts)]

    def logits(self, texts: Sequence[str]) -> Array:
        with ThreadPoolExecutor(_cores()) as pool:
            return in_batches(self._run, self.tokenize(texts), self.token_budget, True, pool.map)

    def _run(self, tokens: list[Any]) -> Array:
        logits: Array = self._session.run(None, {"input_ids": np.array(tokens, dtype=np.int64)})[0]
        return logits


def _cores() -> int:
    return int(os.environ.get("OMP_NUM_THREADS") or os.process_cpu_count() or 1)
