"""Builds a quantised ONNX graph from the weights of a BERT cross-encoder, without PyTorch.

The graph scores one pair at a time, so it needs neither padding nor an attention mask.
"""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_RUNTIME = "com.microsoft"  # ONNX Runtime's own fused operators.
_IR_VERSION, _OPSET = 8, 17
# Seven bits: with eight, sums overflow on x86 processors that lack VNNI.
_WEIGHT_MAX = 63


class _Config(Struct):
    model_type: str
    hidden_act: str
    num_hidden_layers: int
    num_attention_heads: int
    layer_norm_eps: float


def build(config_file: Path, weights_file: Path) -> bytes:
    """A graph from `input_ids` and `token_type_ids` to `score`, the pair's logit."""
    config = msgspec.json.decode(config_file.read_bytes(), type=_Config)
    weights = load_file(weights_file)
    outputs = len(weights.get("classifier.bias", ()))
    if (config.model_type, config.hidden_act, outputs) != ("bert", "gelu", 1):
        raise ValueError("it is not a BERT cross-encoder with one output")
    graph = _Graph(config, weights)
    tokens = graph.embeddings()
    for number in range(config.num_hidden_layers):
        # Only the first token is classified, so the last layer need not compute the others.
        is_last = number == config.num_hidden_layers - 1
        wanted = graph.first_token(tokens) if is_last else tokens
        tokens = graph.layer(f"bert.encoder.layer.{number}", wanted, tokens)
    pooled = graph.node("Tanh", graph.dense("bert.pooler.dense", tokens))
    return graph.serialise(graph.dense("classifier", pooled))


class _Graph:
    """Each method adds nodes, and returns the name of their output."""

    def __init__(self, config: _Config, weights: dict[str, NDArray[Any]]) -> None:
        self._config = config
        self._weights = weights
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def embeddings(self) -> str:
        count = self.node("Shape", "input_ids", start=1)
        positions = self._weight("bert.embeddings.position_embeddings.weight")
        types = self._weight("bert.embeddings.token_type_embeddings.weight")
        words = self._weights["bert.embeddings.word_embeddings.weight"].astype(np.float16)
        halves = self.node("Gather", self._constant(words), "input_ids")
        rest = self.node(
            "Add",
            self.node("Slice", positions, self._constant(np.array([0], np.int64)), count),
            self.node("Gather", types, "token_type_ids"),
        )
        return self._sum("bert.embeddings", self.node("Cast", halves, to=TensorProto.FLOAT), rest)

    def first_token(self, tokens: str) -> str:
        return self.node("Gather", tokens, self._constant(np.array([0], np.int64)), axis=1)

    def layer(self, name: str, wanted: str, tokens: str) -> str:
        """One transformer layer's output for `wanted`, which attend to all `tokens`."""
        attended = self.node(
            "MultiHeadAttention",
            self.dense(f"{name}.attention.self.query", wanted),
            self.dense(f"{name}.attention.self.key", tokens),
            self.dense(f"{name}.attention.self.value", tokens),
            domain=_RUNTIME,
            num_heads=self._config.num_attention_heads,
        )
        attended = self.dense(f"{name}.attention.output.dense", attended)
        attended = self._sum(f"{name}.attention.output", attended, wanted)
        wide = self.dense(f"{name}.intermediate.dense", attended)
        narrow = self.dense(f"{name}.output.dense", self.node("Gelu", wide, domain=_RUNTIME))
        return self._sum(f"{name}.output", narrow, attended)

    def dense(self, name: str, given: str) -> str:
        """A linear layer with integer weights, and a scale for each column."""
        matrix = self._weights[f"{name}.weight"].T.astype(np.float32)
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-9) / _WEIGHT_MAX
        return self.node(
            "DynamicQuantizeMatMul",
            given,
            self._constant(np.round(matrix / scales).astype(np.int8)),
            self._constant(scales),
            "",  # No zero point: the weights are symmetric.
            self._weight(f"{name}.bias"),
            domain=_RUNTIME,
        )

    def serialise(self, score: str) -> bytes:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        outputs = [helper.make_tensor_value_info("score", TensorProto.FLOAT, [1, 1, 1])]
        nodes = [*self._nodes, helper.make_node("Identity", [score], ["score"])]
        model = helper.make_model(
            helper.make_graph(nodes, "cross-encoder", inputs, outputs, self._constants),
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", _OPSET), helper.make_opsetid(_RUNTIME, 1)],
        )
        return bytes(model.SerializeToString())

    def _sum(self, name: str, first: str, second: str) -> str:
        """The sum of the two, normalised."""
        return self.node(
            "LayerNormalization",
            self.node("Add", first, second),
            self._weight(f"{name}.LayerNorm.weight"),
            self._weight(f"{name}.LayerNorm.bias"),
            epsilon=self._config.layer_norm_eps,
        )

    def _weight(self, name: str) -> str:
        return self._constant(self._weights[name].astype(np.float32))

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name
