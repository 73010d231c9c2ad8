"""Builds an int8 ONNX graph from BERT or RoBERTa safetensors, with ONNX Runtime's fused operators and no PyTorch."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from safetensors.numpy import load_file

FUSED = "com.microsoft"
INPUTS = ("input_ids", "token_type_ids")


class Builder:
    def __init__(self, folder: Path) -> None:
        self.config = json.loads((folder / "config.json").read_text())
        weights = load_file(folder / "model.safetensors")
        family = self.config["model_type"]
        self.weights = {name.removeprefix(f"{family}."): value.astype(np.float32) for name, value in weights.items()}
        if family == "roberta":  # It counts positions from after the padding token's id.
            positions = "embeddings.position_embeddings.weight"
            self.weights[positions] = self.weights[positions][self.config["pad_token_id"] + 1 :]
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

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

    def product(self, value: str, layer: str) -> str:
        return self.node("MatMul", value, self.constant(self.weights[f"{layer}.weight"].T))

    def dense(self, value: str, layer: str) -> str:
        return self.node("Add", self.product(value, layer), self.weight(f"{layer}.bias"))

    def normalised(self, kind: str, inputs: list[str], layer: str, *after: str) -> str:
        scale, shift = self.weight(f"{layer}.LayerNorm.weight"), self.weight(f"{layer}.LayerNorm.bias")
        return self.node(kind, *inputs, scale, shift, *after, domain=FUSED, epsilon=self.config["layer_norm_eps"])

    def residual(self, value: str, skip: str, layer: str) -> str:
        inputs = [self.product(value, f"{layer}.dense"), skip]
        return self.normalised("SkipLayerNormalization", inputs, layer, self.weight(f"{layer}.dense.bias"))

    def first_token(self, value: str) -> str:
        return self.node("Gather", value, self.constant(np.array([0])), axis=1)

    def layer(self, hidden: str, name: str, first_token_only: bool) -> str:
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        matrix = self.constant(np.concatenate([self.weights[f"{part}.weight"].T for part in parts], axis=1))
        bias = self.constant(np.concatenate([self.weights[f"{part}.bias"] for part in parts]))
        heads = self.config["num_attention_heads"]
        attended = self.node("Attention", hidden, matrix, bias, domain=FUSED, num_heads=heads)
        if first_token_only:
            attended, hidden = self.first_token(attended), self.first_token(hidden)
        hidden = self.residual(attended, hidden, f"{name}.attention.output")
        inner = f"{name}.intermediate.dense"
        wide = self.node("BiasGelu", self.product(hidden, inner), self.weight(f"{inner}.bias"), domain=FUSED)
        return self.residual(wide, hidden, f"{name}.output")

    def model(self) -> onnx.ModelProto:
        """One unpadded text in; its tokens' states out, a cross-encoder's logit, or a reader's two a token."""
        if self.config["hidden_act"] != "gelu" or self.config.get("position_embedding_type", "absolute") != "absolute":
            raise ValueError("only BERT with GELU and absolute positions is supported")
        classifies = "classifier.weight" in self.weights
        tables = [self.weight(f"embeddings.{name}_embeddings.weight") for name in ("word", "position", "token_type")]
        value = self.normalised("EmbedLayerNormalization", [*INPUTS, *tables], "embeddings")
        self.nodes[-1].output.append("mask_index")
        layers = self.config["num_hidden_layers"]
        for number in range(layers):
            value = self.layer(value, f"encoder.layer.{number}", classifies and number == layers - 1)
        if classifies:
            value = self.dense(self.node("Tanh", self.dense(value, "pooler.dense")), "classifier")
        elif "qa_outputs.weight" in self.weights:
            value = self.dense(value, "qa_outputs")
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, [1, "tokens"]) for name in INPUTS]
        output = helper.make_tensor_value_info(value, TensorProto.FLOAT, [1, "positions", "width"])
        graph = helper.make_graph(self.nodes, "bert", inputs, [output], self.constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=9)


def convert(folder: Path, target: Path) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        full, small = Path(scratch, "fp32.onnx"), Path(scratch, "int8.onnx")
        onnx.save(Builder(folder).model(), full)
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
