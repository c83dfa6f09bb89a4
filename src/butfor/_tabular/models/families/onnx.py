"""ONNX models, sessions and files, which ONNX Runtime runs."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from butfor._core.errors import require
from butfor._tabular.models.families.base import Adapter, as_numbers, as_written, is_from
from butfor._tabular.models.lineage import UnreadableError

_CLASS_LISTS = ("classlabels_strings", "classlabels_ints", "classlabels_int64s")
_ENCODERS = ("OneHotEncoder", "LabelEncoder", "CategoryMapper")
_KEEPERS = ("Cast", "Identity", "Reshape", "Flatten", "Imputer", "Concat")
_PICKERS = ("Gather", "ArrayFeatureExtractor")


def load(path: str) -> "OnnxEstimator":
    return OnnxEstimator(require("onnx", "onnx").load(path, format="protobuf"))


class OnnxEstimator:
    """A graph behind scikit-learn's methods. It takes one matrix, or one input for each column."""

    def __init__(self, proto: Any, session: Any = None) -> None:
        self.proto = proto
        if session is not None:
            self._session = session
        weights = {tensor.name for tensor in proto.graph.initializer}
        self.inputs = [each for each in proto.graph.input if each.name not in weights]
        kinds = [each.type for each in proto.graph.output]
        # A classifier from scikit-learn or a booster gives its label, and then its scores.
        is_label = [k.HasField("tensor_type") and _dtype(k).kind in "iuO" for k in kinds]
        self._label = is_label.index(True) if any(is_label) else None
        self._scores = is_label.index(False) if not all(is_label) else None
        if classes := _classes(proto.graph):
            self.classes_ = classes
            if self._scores is not None and not _has_only_margins(proto.graph):
                self.predict_proba = self._probabilities

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxEstimator, (self.proto,)  # A session cannot be pickled.

    @cached_property
    def _session(self) -> Any:
        runtime = require("onnxruntime", "onnx")
        options = runtime.SessionOptions()
        options.log_severity_level = 4  # Its errors are raised too, so it need not print them.
        return runtime.InferenceSession(self.proto.SerializeToString(), options)

    def _probabilities(self, rows: pd.DataFrame) -> Any:
        scores = self._run(rows, self._scores)
        return pd.DataFrame(list(scores))[self.classes_] if scores.dtype == object else scores

    def predict(self, rows: pd.DataFrame) -> Any:
        return self._run(rows, self._scores if self._label is None else self._label)

    def _run(self, rows: pd.DataFrame, output: Any) -> Any:
        names = [self.proto.graph.output[output].name]
        fixed = _shape(self.inputs[0])[0] if _shape(self.inputs[0]) else 0
        if not fixed:
            return np.asarray(self._session.run(names, self._feed(rows))[0])
        # A graph exported for one size of batch gets that many rows at a time.
        padded = rows.iloc[np.arange(-(-len(rows) // fixed) * fixed) % len(rows)]
        feed = self._feed(padded)
        parts = [
            self._session.run(names, {name: x[start : start + fixed] for name, x in feed.items()})[
                0
            ]
            for start in range(0, len(padded), fixed)
        ]
        return np.concatenate(parts)[: len(rows)]

    def _feed(self, rows: pd.DataFrame) -> dict[str, Any]:
        widths = self.widths(rows.shape[1])
        if sum(widths) != rows.shape[1]:
            raise ValueError(f"it takes {sum(widths)} columns, and the data has {rows.shape[1]}")
        feed, ends = {}, np.cumsum(widths)
        for each, width, end in zip(self.inputs, widths, ends, strict=True):
            values = _as_type(rows.iloc[:, end - width : end], _dtype(each.type))
            feed[each.name] = values.ravel() if len(_shape(each)) == 1 else values
        return feed

    def widths(self, total: int) -> list[int]:
        """How many columns each input takes."""
        unknown = total if len(self.inputs) == 1 else 1
        shapes = [_shape(each) for each in self.inputs]
        return [1 if len(shape) == 1 else (shape or [0])[-1] or unknown for shape in shapes]


def _dtype(kind: Any) -> np.dtype[Any]:
    to_numpy = require("onnx", "onnx").helper.tensor_dtype_to_np_dtype
    dtype: np.dtype[Any] = to_numpy(kind.tensor_type.elem_type)
    return dtype


def _shape(value: Any) -> list[int]:
    """With 0 for a size that is free."""
    return [max(0, each.dim_value) for each in value.type.tensor_type.shape.dim]


def _classes(graph: Any) -> list[Any]:
    """The last list of classes in the graph: earlier ones are those of its members."""
    tables = {each.name: each for each in graph.initializer if each.name.startswith("classes")}
    classes: list[Any] = []
    for node in graph.node:
        for listed in (each for each in node.attribute if each.name in _CLASS_LISTS):
            classes = list(listed.ints) or [text.decode() for text in listed.strings]
        if node.op_type == "ArrayFeatureExtractor" and node.input[0] in tables:
            classes = require("onnx", "onnx").numpy_helper.to_array(tables[node.input[0]]).tolist()
    return classes


def _has_only_margins(graph: Any) -> bool:
    """Whether it is a support vector machine or the like, whose scores are no probabilities."""
    if {node.op_type for node in graph.node} & {"Sigmoid", "Softmax", "Exp", "Div"}:
        return False
    return any(
        node.op_type in ("LinearClassifier", "SVMClassifier")
        and not any(a.name == "prob_a" or a.s in (b"LOGISTIC", b"SOFTMAX") for a in node.attribute)
        for node in graph.node
    )


def _as_type(block: pd.DataFrame, dtype: np.dtype[Any]) -> Any:
    if dtype.kind == "O":  # ONNX writes a missing text as an empty one.
        return block.astype(object).where(block.notna(), "").astype(str).to_numpy(dtype=object)
    values = as_numbers(block)
    if dtype.kind != "f" and (broken := (values != values.round()).any(axis=0)).any():
        raise ValueError(f"it takes only whole numbers in column {block.columns[broken][0]!r}")
    return values.astype(dtype)


class Onnx(Adapter):
    is_network = True

    @staticmethod
    def handles(model: Any) -> bool:
        is_graph = type(model).__name__ == "ModelProto" and hasattr(model, "graph")
        return isinstance(model, OnnxEstimator) or is_graph or is_from("onnxruntime", model)

    def _as_estimator(self, model: Any) -> Any:
        if not is_from("onnxruntime", model):
            return model if isinstance(model, OnnxEstimator) else OnnxEstimator(model)
        onnx, data = require("onnx", "onnx"), model._model_bytes
        proto = onnx.load_from_string(data) if data else onnx.load(model._model_path, "protobuf")
        return OnnxEstimator(proto, model)

    @property
    def feature_names(self) -> list[str] | None:
        inputs = self.model.inputs
        is_named = len(inputs) > 1 and set(self.model.widths(0)) == {1}
        return [each.name for each in inputs] if is_named else None

    def category_columns(self) -> list[int]:
        return sorted({column for _, columns in self._encoders() for column in columns})

    def levels(self) -> dict[int, list[Any]]:
        found: dict[int, list[Any]] = {}
        for node, columns in self._encoders():
            for listed in node.attribute if len(columns) == 1 else ():
                if listed.name in ("cats_strings", "keys_strings"):
                    found.setdefault(columns[0], []).extend(t.decode() for t in listed.strings)
        inside = {at: each for at, each in found.items() if at < self.table.shape[1]}
        return {at: as_written(each, self.table.iloc[:, at]) for at, each in inside.items()}

    def _encoders(self) -> Iterator[tuple[Any, list[int]]]:
        """Each encoder, with the columns that reach it through nodes that pick, join or cast."""
        graph, to_array = self.model.proto.graph, require("onnx", "onnx").numpy_helper.to_array
        constants = {tensor.name: tensor for tensor in graph.initializer}
        widths = self.model.widths(self.table.shape[1])
        blocks = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])
        held = {each.name: b.tolist() for each, b in zip(self.model.inputs, blocks, strict=True)}
        for node in graph.node:
            sources = node.input if node.op_type == "Concat" else node.input[:1]
            if not sources or not all(name in held for name in sources):
                continue
            columns = [column for name in sources for column in held[name]]
            if node.op_type in _ENCODERS:
                yield node, columns
            elif node.op_type in _KEEPERS:
                held[node.output[0]] = columns
            elif node.op_type in _PICKERS and node.input[1] in constants:
                picked = to_array(constants[node.input[1]]).ravel()
                held[node.output[0]] = np.take(columns, picked, mode="wrap").tolist()

    def prepared(self, frame: pd.DataFrame, *, bare: bool) -> Any:
        return frame

    @property
    def has_trees(self) -> bool:
        return any(node.op_type.startswith("TreeEnsemble") for node in self.model.proto.graph.node)

    def trees(self) -> None:
        raise UnreadableError("trees are not read from ONNX, only from their own library's model")
