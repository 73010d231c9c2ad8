"""Builds an int8 ONNX graph from BERT safetensors, with ONNX Runtime's fused operators and no PyTorch."""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from safetensors.numpy import load_file

FUSED = "com.microsoft"
INPUTS = ("input_ids", "token_type_ids")
AVERAGE_COUNTS = 0.5
"""The first average counts for this share of its tokens, which kept the logits closest to those of a whole reading."""
NOTHING = 1e-12
"""The size of an average of no tokens. It draws no attention, and its logarithm is finite."""


class Builder:
    gelu = "BiasGelu"

    def __init__(self, config: dict[str, Any], weights: dict[str, NDArray[Any]]) -> None:
        self.config = config
        self.weights = {name.removeprefix("bert."): value.astype(np.float32) for name, value in weights.items()}
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, [1, "tokens"]) for name in INPUTS]

    def constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def weight(self, name: str) -> str:
        return self.constant(self.weights[name])

    def node(self, kind: str, *inputs: str, domain: str | None = None, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, domain=domain, **attributes))
        return name

    def second_output(self) -> str:
        """Of the latest node."""
        self.nodes[-1].output.append(name := f"{self.nodes[-1].name}b")
        return name

    def product(self, value: str, layer: str) -> str:
        return self.node("MatMul", value, self.constant(self.weights[f"{layer}.weight"].T))

    def dense(self, value: str, layer: str) -> str:
        return self.node("Add", self.product(value, layer), self.weight(f"{layer}.bias"))

    def normalised(self, kind: str, inputs: list[str], layer: str, domain: str | None = None) -> str:
        scale, shift = self.weight(f"{layer}.LayerNorm.weight"), self.weight(f"{layer}.LayerNorm.bias")
        return self.node(kind, *inputs, scale, shift, domain=domain, epsilon=self.config["layer_norm_eps"])

    def residual(self, value: str, skip: str, layer: str) -> str:
        # ONNX Runtime would fuse an Add here into SkipLayerNormalization, which is five times slower.
        return self.normalised(
            "LayerNormalization", [self.node("Sum", self.dense(value, f"{layer}.dense"), skip)], layer
        )

    def embeddings(self) -> str:
        if self.config["hidden_act"] != "gelu" or self.config.get("position_embedding_type", "absolute") != "absolute":
            raise ValueError("only BERT with GELU and absolute positions is supported")
        tables = [self.weight(f"embeddings.{name}_embeddings.weight") for name in ("word", "position", "token_type")]
        value = self.normalised("EmbedLayerNormalization", [*INPUTS, *tables], "embeddings", FUSED)
        self.second_output()
        return value

    def layer(self, hidden: str, name: str) -> str:
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        matrix = self.constant(np.concatenate([self.weights[f"{part}.weight"].T for part in parts], axis=1))
        bias = self.constant(np.concatenate([self.weights[f"{part}.bias"] for part in parts]))
        heads = self.config["num_attention_heads"]
        attended = self.node("Attention", hidden, matrix, bias, domain=FUSED, num_heads=heads)
        return self.after_attention(attended, hidden, name)

    def after_attention(self, attended: str, hidden: str, name: str) -> str:
        hidden = self.residual(attended, hidden, f"{name}.attention.output")
        inner = f"{name}.intermediate.dense"
        wide = self.node(self.gelu, self.product(hidden, inner), self.weight(f"{inner}.bias"), domain=FUSED)
        return self.residual(wide, hidden, f"{name}.output")

    def output(self) -> str:
        """The tokens' states."""
        value = self.embeddings()
        for number in range(self.config["num_hidden_layers"]):
            value = self.layer(value, f"encoder.layer.{number}")
        return value

    def model(self) -> onnx.ModelProto:
        """For one unpadded text."""
        output = helper.make_tensor_value_info(self.output(), TensorProto.FLOAT, [1, "positions", "width"])
        graph = helper.make_graph(self.nodes, "bert", self.inputs, [output], self.constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=9)


class CrossEncoderBuilder(Builder):
    """A graph that can skim. In each layer but the first and the last, the passage's tokens that the query attends to
    most go on, and the others are averaged into one token, which counts in attention for all of them.

    The input `query_tokens` says where the passage starts, and `kept` how many of its tokens go on in each such layer.
    """

    gelu = "FastGelu"

    def output(self) -> str:
        last = self.config["num_hidden_layers"] - 1
        self.inputs += [
            helper.make_tensor_value_info("query_tokens", TensorProto.INT64, [1]),
            helper.make_tensor_value_info("kept", TensorProto.INT64, ["inner layers"]),
        ]
        hidden = self.layer(self.embeddings(), "encoder.layer.0")
        # How many tokens each one stands for.
        sizes = self.node("Expand", self.number(1), self.node("Shape", INPUTS[0]))
        for number in range(1, last + 1):
            name = f"encoder.layer.{number}"
            keys = self.by_head(self.dense(hidden, f"{name}.attention.self.key"), 0, 2, 3, 1)
            values = self.by_head(self.dense(hidden, f"{name}.attention.self.value"), 0, 2, 1, 3)
            attention = self.attention(name, keys, self.node("Log", sizes))
            if number < last:
                kept = self.node("Gather", "kept", self.whole(number - 1))
                hidden, sizes = self.skimmed(hidden, sizes, attention(self.of_query(hidden)), kept, number == 1)
            else:
                hidden = self.node("Gather", hidden, self.whole(0), axis=1)
            attended = self.node("Transpose", self.node("MatMul", attention(hidden), values), perm=(0, 2, 1, 3))
            hidden = self.after_attention(self.node("Reshape", attended, self.whole(0, 0, -1)), hidden, name)
        return self.dense(self.node("Tanh", self.dense(hidden, "pooler.dense")), "classifier")

    def attention(self, name: str, keys: str, bias: str) -> Callable[[str], str]:
        """From some tokens' states to each head's share of attention for each key."""
        scale = (self.config["hidden_size"] // self.config["num_attention_heads"]) ** -0.5
        matrix = self.constant(self.weights[f"{name}.attention.self.query.weight"].T * scale)
        shift = self.constant(self.weights[f"{name}.attention.self.query.bias"] * scale)

        def shares(hidden: str) -> str:
            queries = self.by_head(self.node("Add", self.node("MatMul", hidden, matrix), shift), 0, 2, 1, 3)
            return self.node("Softmax", self.node("Add", self.node("MatMul", queries, keys), bias))

        return shares

    def skimmed(self, hidden: str, sizes: str, attention: str, kept: str, first: bool) -> tuple[str, str]:
        """The states and sizes of the query's tokens, of the kept ones, and of the average of the rest."""
        passage, own = self.of_passage(hidden), self.of_passage(sizes)
        # Squares favour a token that one word of the query attends to over one that all words glance at.
        heed = self.of_passage(self.node("ReduceSumSquare", attention, axes=(1, 2), keepdims=0))
        self.node("TopK", self.node("Div", heed, self.node("Max", self.node("Mul", own, own), self.number(1))), kept)
        places = self.second_output()
        flat = self.node("Squeeze", places, self.whole(0))
        own_kept = self.node("Gather", own, flat, axis=1)
        rest = self.node("ScatterElements", own, places, self.node("Mul", own_kept, self.number(0)), axis=1)
        total = self.node("Add", self.node("ReduceSum", rest, self.whole(1)), self.number(NOTHING))
        shares = self.node("Unsqueeze", self.node("Div", rest, total), self.whole(0))
        states = self.node("Gather", passage, flat, axis=1), self.node("MatMul", shares, passage)
        if first:
            total = self.node("Mul", total, self.number(AVERAGE_COUNTS))
        return (
            self.node("Concat", self.of_query(hidden), *states, axis=1),
            self.node("Concat", self.of_query(sizes), own_kept, total, axis=1),
        )

    def by_head(self, value: str, *order: int) -> str:
        split = self.node("Reshape", value, self.whole(0, 0, self.config["num_attention_heads"], -1))
        return self.node("Transpose", split, perm=order)

    def of_query(self, value: str) -> str:
        return self.node("Slice", value, self.whole(0), "query_tokens", self.whole(1))

    def of_passage(self, value: str) -> str:
        return self.node("Slice", value, "query_tokens", self.whole(np.iinfo(np.int64).max), self.whole(1))

    def whole(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def number(self, value: float) -> str:
        return self.constant(np.array([value], np.float32))


def convert(folder: Path, target: Path) -> None:
    config, weights = json.loads((folder / "config.json").read_text()), load_file(folder / "model.safetensors")
    builder = (CrossEncoderBuilder if "classifier.weight" in weights else Builder)(config, weights)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        full, small = Path(scratch, "fp32.onnx"), Path(scratch, "int8.onnx")
        onnx.save(builder.model(), full)
        # Seven-bit weights, because eight overflow on processors without VNNI.
        quantize_dynamic(
            full,
            small,
            op_types_to_quantize=["MatMul", "Attention"],
            per_channel=True,
            reduce_range=True,
            extra_options={"DefaultTensorType": TensorProto.FLOAT},
        )
        small.replace(target)


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
