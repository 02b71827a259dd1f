// How near operators come to what the GPU can do: a roofline chart, and those that lose most time.

import { chart, plain, rowsOfAll } from "./charts.js";
import { cellOf, table } from "./tables.js";
import { bytes, count, duration, element, legendItem, note, percent, themed } from "./text.js";
import { goTo } from "./viewer.js";

/** @import { Row, Trace } from "./data.js" */

const ROOF_COLOURS = ["host_call", "queued", "residual", "host", "sync_wait"];
const MOST_OPERATORS = 8;

/** @param {Row} row */
const hasPoint = (row) => row.tflops > 0 && row.bytes > 0 && row.peak_tflops > 0 && row.peak_bytes_per_s > 0;

/** @param {Row} row */
const intensityOf = (row) => row.flops / row.bytes;

/** The intensity from which the peak rate of its type, and not that of memory, is the limit. @param {Row} row */
const ridgeOf = (row) => (row.peak_tflops * 1e12) / row.peak_bytes_per_s;

/** @param {number} value */
const rounded = (value) => `${Number(value.toPrecision(3))}`;

/** @param {number[]} values @param {string} text */
function logAxis(values, text) {
  const [low, high] = [Math.log10(Math.min(...values)) - 0.4, Math.log10(Math.max(...values)) + 0.4];
  const every = Math.ceil((high - low) / 6);
  const powers = Array.from({ length: 8 }, (_, at) => 10 ** (Math.floor(low) + at * every));
  const tickvals = high - low < 2.5 ? powers.flatMap((power) => [power, 2 * power, 5 * power]) : powers;
  return {
    type: "log",
    range: [low, high],
    tickvals,
    ticktext: tickvals.map(rounded),
    title: { text, standoff: 6 },
  };
}

/** @param {Row[]} points @param {Trace[]} traces @param {(row: Row) => void} lead */
function rooflineOf(points, traces, lead) {
  const all = rowsOfAll(traces, "efficiency").filter(hasPoint);
  const types = [...new Set(all.map((row) => row.type))];
  const colourOf = (/** @type {Row} */ row) => ROOF_COLOURS[types.indexOf(row.type) % ROOF_COLOURS.length];
  const roofs = [...new Map(points.map((row) => [`${row.type} ${row.peak_tflops}`, row])).values()];
  const xaxis = logAxis([...all.map(intensityOf), ...all.map(ridgeOf)], "operations for each byte");
  const yaxis = logAxis(
    all.flatMap((row) => [row.tflops, row.peak_tflops]),
    "TFLOP/s",
  );
  const longest = Math.max(...all.map((row) => row.dur));
  const roof = (/** @type {Row} */ row) => {
    const x = [10 ** xaxis.range[0], ridgeOf(row), 10 ** xaxis.range[1]];
    const y = x.map((intensity) => Math.min(intensity / ridgeOf(row), 1) * row.peak_tflops);
    return {
      type: "scatter",
      mode: "lines",
      x,
      y,
      line: { color: themed(colourOf(row)), width: 2 },
      hoverinfo: "skip",
    };
  };
  const dots = () => ({
    type: "scatter",
    mode: "markers",
    x: points.map(intensityOf),
    y: points.map((row) => row.tflops),
    marker: {
      size: points.map((row) => 6 + 18 * Math.sqrt(row.dur / longest)),
      color: points.map((row) => themed(colourOf(row))),
      line: { color: themed("card"), width: 1 },
    },
    hovertext: points.map((row) =>
      [row.label, row.shape.slice(0, 70), `${rounded(row.tflops)} TFLOP/s, ${duration(row.dur)} in all`]
        .map(plain)
        .join("<br>"),
    ),
    hoverinfo: "text",
  });
  const node = chart(
    () => ({ data: [...roofs.map(roof), dots()], xaxis, yaxis }),
    (at) => lead(points[at]),
  );
  node.classList.add("tall");
  const peaks = roofs.map((row) =>
    legendItem(colourOf(row), `${row.type}: peak ${rounded(row.peak_tflops)} TFLOP/s`),
  );
  const bases = [...new Set(points.map((row) => row.basis))].join(", and from ");
  return [
    node,
    element("p", { className: "legend" }, ...peaks, `memory: peak ${bytes(points[0].peak_bytes_per_s)}/s`),
    note(
      "A dot is a product, a convolution or attention of one shape, and larger for more time. Its line is the GPU's limit: ",
      `memory where it slopes, and arithmetic where it is flat. The peaks come from ${bases}.`,
    ),
  ];
}

/** @param {Row[]} rows @param {Trace[]} traces @param {Trace} trace */
export function efficiencyOf(rows, traces, trace) {
  const lead = (/** @type {Row} */ row) =>
    row.place && goTo(trace, row.place, `the longest stage of ${row.label} ${row.shape}`);
  const points = rows.filter(hasPoint);
  const columns = {
    "Most time above its floor": (/** @type {Row} */ row) => `${row.label} ${row.shape}`,
    Calls: cellOf("calls", count),
    Bound: cellOf("bound"),
    GPU: cellOf("dur", duration),
    Floor: cellOf("floor_dur", duration),
    Efficiency: cellOf("efficiency", percent),
  };
  const drawn = points.length
    ? rooflineOf(points, traces, lead)
    : [note("There is no roofline to draw, as none of these is a product, a convolution or attention.")];
  const listed = table(rows.slice(0, MOST_OPERATORS), columns, (row) => row.place && (() => lead(row)));
  const { more } = trace.panels.efficiency;
  const rest =
    more > 0 &&
    note(`These are the ${rows.length} of ${count(rows.length + more)} with most time above their floor.`);
  return [
    element("div", { className: "sides" }, element("div", { className: "side" }, ...drawn, rest), listed),
  ];
}
