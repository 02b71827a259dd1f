// Writes a tiny encoder as transformers.js expects it, into the folder that the argument names.

import { mkdirSync, writeFileSync } from "node:fs";
import { model, node, port, weight } from "../../../../benchmarks/models/onnx.mjs";

const folder = process.argv[2];
mkdirSync(`${folder}/onnx`, { recursive: true });
writeFileSync(`${folder}/config.json`, JSON.stringify({ model_type: "bert" }));
writeFileSync(
  `${folder}/onnx/model.onnx`,
  model({
    nodes: [
      node("Gather", ["table", "input_ids"], "embedded"),
      node("MatMul", ["embedded", "dense"], "mixed"),
      node("Softmax", ["mixed"], "last_hidden_state"),
    ],
    weights: [weight("table", "float32", [16, 32]), weight("dense", "float32", [32, 32])],
    inputs: [port("input_ids", "int64", [1, "tokens"])],
    outputs: [port("last_hidden_state", "float32", [1, "tokens", 32])],
  }),
);
