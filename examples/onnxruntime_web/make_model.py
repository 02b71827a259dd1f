# /// script
# dependencies = ["onnx"]
# ///
"""Writes model.onnx: a small transformer encoder of fixed shape.

Its weights are constants that onnxruntime expands while it creates the session, so the file is tiny.
"""

from pathlib import Path

import onnx
import onnx.parser

TOKENS, WIDTH, LAYERS = 520, 36, 3


def weight(name: str, rows: int, columns: int, value: float) -> str:
    return f"""
        {name}_shape = Constant <value_ints = [{rows}, {columns}]> ()
        {name} = ConstantOfShape <value = float[1] {{{value}}}> ({name}_shape)"""


def layer(i: int) -> str:
    shapes = {"wq": (WIDTH, WIDTH), "wk": (WIDTH, WIDTH), "wv": (WIDTH, WIDTH)}
    shapes |= {"wup": (WIDTH, 4 * WIDTH), "wdown": (4 * WIDTH, WIDTH)}
    # Equal constants would be folded into one weight.
    weights = (weight(f"{w}{i}", *shape, (1 + i * 5 + n) / 1000) for n, (w, shape) in enumerate(shapes.items()))
    return f"""{"".join(weights)}
        [query{i}] q{i} = MatMul(x{i}, wq{i})
        [key{i}] k{i} = MatMul(x{i}, wk{i})
        [value{i}] v{i} = MatMul(x{i}, wv{i})
        [transpose{i}] t{i} = Transpose(k{i})
        [scores{i}] s{i} = MatMul(q{i}, t{i})
        [softmax{i}] p{i} = Softmax(s{i})
        [attend{i}] a{i} = MatMul(p{i}, v{i})
        [skip{i}] r{i} = Add(a{i}, x{i})
        [up{i}] u{i} = MatMul(r{i}, wup{i})
        [tanh{i}] h{i} = Tanh(u{i})
        [down{i}] d{i} = MatMul(h{i}, wdown{i})
        [output{i}] x{i + 1} = Add(d{i}, r{i})"""


model = onnx.parser.parse_model(f"""
    <ir_version: 8, opset_import: ["" : 17]>
    encoder (float[{TOKENS}, {WIDTH}] x0) => (float[{TOKENS}, {WIDTH}] x{LAYERS}) {{
        {"".join(map(layer, range(LAYERS)))}
    }}""")
onnx.checker.check_model(model, full_check=True)
onnx.save(model, Path(__file__).with_name("model.onnx"))
