"""A tokenizer and an ONNX graph, run on one text at a time.

Int8 graphs scale by tensor, so a text in a batch would get a vector that depends on its neighbours. Running
texts singly, side by side on all cores, avoids that and wastes nothing on padding.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from clew.encoders.files import onnx_graph
from clew.encoders.literacy import Literacy

Floats = NDArray[np.float32]
Item = TypeVar("Item")
Result = TypeVar("Result")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
MOST_CHARACTERS_PER_TOKEN = 12  # generous: it only spares tokenizing what truncation would drop


class Transformer:
    def __init__(self, folder: Path, max_tokens: int) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(max_tokens)
        self.literacy = Literacy(self.tokenizer)
        self._characters = max_tokens * MOST_CHARACTERS_PER_TOKEN
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every length of text
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(onnx_graph(folder), options, providers=["CPUExecutionProvider"])
        self.inputs = {node.name: np.int32 if "32" in node.type else np.int64 for node in self._session.get_inputs()}
        self._outputs = [self._session.get_outputs()[0].name]
        self._pool = ThreadPoolExecutor(CORES, "clew-model")

    def run(self, text: str, second: str | None = None) -> Floats:
        return self.run_encoded(self.encode(text, second))

    def encode(self, text: str, second: str | None = None) -> Any:
        return self.tokenizer.encode(text[: self._characters], second and second[: self._characters])

    def run_encoded(self, encoding: Any, **more: Sequence[int]) -> Floats:
        """`more` has values for the inputs that only some graphs have."""
        ids = encoding.ids
        values = {"input_ids": [ids], "token_type_ids": [encoding.type_ids], "attention_mask": [[1] * len(ids)], **more}
        feed = {name: np.array(values[name], kind) for name, kind in self.inputs.items()}
        output: Floats = self._session.run(self._outputs, feed)[0][0]
        return output

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return list(self._pool.map(work, items) if len(items) > 1 else map(work, items))
