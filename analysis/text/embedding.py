"""Sentence embeddings from all-MiniLM-L6-v2, in its 8-bit ONNX form."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from analysis.types import Floats

MODEL = "Xenova/all-MiniLM-L6-v2"
# With a fixed revision the values stay put, and a cached file is used without asking the hub.
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"


class ModelUnavailable(RuntimeError):
    """The model is not on this computer and could not be downloaded."""


@cache
def _model() -> tuple[Any, Any]:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    try:
        vocabulary, weights = (
            hf_hub_download(MODEL, name, revision=REVISION)
            for name in ("tokenizer.json", "onnx/model_quantized.onnx")
        )
    except Exception as error:  # The hub's client and its HTTP library share no base error.
        raise ModelUnavailable(MODEL) from error
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    return Tokenizer.from_file(vocabulary).compile(), session


@lru_cache(maxsize=8192)
def _embed(sentence: str) -> Floats:
    tokenizer, session = _model()
    ids = np.array([tokenizer.encode(sentence, padding=None).ids], np.int64)
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    vector = session.run(None, feed)[0][0].mean(axis=0, dtype=float)
    return vector / np.linalg.norm(vector)


def embed(sentences: Sequence[str]) -> Floats:
    """(sentences, 384): the mean of each sentence's token vectors, at length 1.

    Sentences go one by one, since 8-bit scaling would let a batch's members affect each other.
    """
    return np.array([_embed(sentence) for sentence in sentences])
