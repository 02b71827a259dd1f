// What onnxruntime-web shows of itself.

import { now, scope } from "./environment.mjs";
import { emit } from "./log.mjs";

/** @type {string | undefined} */
let onnxruntimeVersion;
/** @type {Function | undefined} */
let ondataCopier;

/** Notes the version of a global `ort`, and gives `tpext record` the kernel records that it hands to the page. */
export function watchOnnxruntime() {
  const version = scope.ort.env?.versions?.web;
  if (typeof version === "string" && version !== onnxruntimeVersion) {
    onnxruntimeVersion = version;
    emit("library", now(), { onnxruntime: version });
  }
  const profiling = scope.__tpextSink && scope.ort?.env?.webgpu?.profiling;
  const ondata = profiling?.ondata;
  if (!ondata || ondata === ondataCopier) return;
  ondataCopier = (/** @type {object} */ record) => {
    emit("onnxruntime", now(), { record: structuredClone(record) });
    ondata.call(profiling, record);
  };
  profiling.ondata = ondataCopier;
}
