// The charts, by plotly.js. Traces that stand side by side share their axes' ranges.

import { unpackText } from "./data.js";
import {
  allowed,
  bytes,
  CAUSES,
  count,
  duration,
  element,
  LATENCY_CAUSES,
  legendItem,
  note,
  onThemeChange,
  themed,
} from "./text.js";
import { goTo } from "./viewer.js";

/** @import { Row, Trace } from "./data.js" */
/** @typedef {{data: Row[], xaxis: Row, yaxis: Row}} Figure */

const BINS_PER_DECADE = 10;
const FIRST_BIN = 20;
const IDLE_CAUSES = ["host", "host_call", "sync_wait", "residual", "unknown"];
/** @type {Record<string, string>} */
const ROLES = {
  weights: "host_call",
  intermediates: "queued",
  staging: "sync_wait",
  textures: "residual",
  other: "unknown",
};

/** @type {Map<Element, () => Promise<unknown>>} */
const drawings = new Map();

/** plotly reads tags in its labels. @param {string} text */
export const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** @param {number[]} values */
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** An axis from 0, with round ticks in a unit. @param {number} most @param {(value: number) => string} format */
function axisTo(most, format) {
  const decade = 10 ** Math.max(Math.floor(Math.log10(most / 5)), 0);
  const step = decade * ([1, 2, 5].find((factor) => decade * factor * 5 >= most) ?? 10);
  const tickvals = Array.from({ length: 6 }, (_, index) => index * step);
  return { range: [0, most * 1.04 || 1], tickvals, ticktext: tickvals.map(format) };
}

/** @param {() => Figure} make called again when the colours change @param {(point: number) => void} [onClick] */
export function chart(make, onClick) {
  /** @type {any} plotly makes it a source of events */
  const node = element("div", { className: onClick ? "chart leads" : "chart" });
  const draw = async () => {
    const { data, xaxis, yaxis } = make();
    const axis = {
      gridcolor: themed("line"),
      zeroline: false,
      automargin: true,
      fixedrange: true,
      tickangle: 0,
    };
    const layout = {
      width: node.clientWidth,
      height: node.clientHeight,
      // With a margin that fitted its own labels, each side would have another scale.
      margin: { l: data[0]?.orientation === "h" ? 120 : 60, r: 28, t: 8, b: 4 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      font: { family: "system-ui, sans-serif", size: 11, color: themed("faint") },
      barmode: "stack",
      showlegend: false,
      xaxis: { ...axis, ticklabelstandoff: 4, ...xaxis },
      yaxis: { ...axis, ticklabelstandoff: 4, ...yaxis },
    };
    await /** @type {any} */ (globalThis).Plotly.react(node, data, layout, { displayModeBar: false });
    node.removeAllListeners("plotly_click");
    node.on("plotly_click", (/** @type {Row} */ { points }) => onClick?.(points[0].pointIndex));
  };
  drawings.set(node, draw);
  return node;
}

/** Loads the library, which takes a moment, once the rest of the page shows. Then draws every chart. */
export async function drawCharts() {
  if (!drawings.size) return;
  document.head.append(element("script", { text: await unpackText("charts") }));
  const drawAll = () => Promise.all([...drawings.values()].map((draw) => draw()));
  await drawAll();
  onThemeChange(drawAll);
  addEventListener("resize", drawAll);
}

/** @param {string[]} causes */
export const causeLegend = (causes) =>
  element("p", { className: "legend" }, ...causes.map((cause) => legendItem(cause, CAUSES[cause])));

/** @param {Trace[]} traces @param {string} panel */
export const rowsOfAll = (traces, panel) => traces.flatMap((trace) => trace.panels[panel].rows);

/** @param {Row[]} rows @param {Trace[]} traces @param {Trace} trace */
export function frameChart(rows, traces, trace) {
  const most = Math.max(...rowsOfAll(traces, "frames").map((row) => row.dur));
  const widest = Math.max(...traces.map((one) => one.panels.frames.rows.length));
  const tickvals = [...new Set([0, 0.25, 0.5, 0.75].map((share) => Math.floor(share * widest)))].filter(
    (at) => rows[at],
  );
  const figure = () => ({
    data: [
      {
        type: "bar",
        y: rows.map((row) => row.dur),
        marker: { color: rows.map((row) => themed(row.is_hitch ? "sync_wait" : "host_call")) },
        hovertext: rows.map((row) => plain(`${row.frame}: ${duration(row.dur)}`)),
        hoverinfo: "text",
      },
    ],
    xaxis: {
      range: [-0.6, widest - 0.4],
      tickvals,
      ticktext: tickvals.map((at) => plain(rows[at].frame.slice(-14))),
      showgrid: false,
    },
    yaxis: axisTo(most, duration),
  });
  const total = trace.panels.frames.total ?? {};
  const node = chart(figure, (at) => goTo(trace, rows[at].place, rows[at].frame));
  node.classList.add("low");
  return [
    node,
    element(
      "p",
      { className: "legend" },
      legendItem("host_call", `${count(total.count)} in all, median ${duration(total.median)}`),
      legendItem("sync_wait", `${count(total.hitches)} ${total.hitches === 1 ? "hitch" : "hitches"}`),
      total.every > 1 && element("span", {}, `A bar is the longest of ${total.every} in a row.`),
    ),
  ];
}

/** @param {Row[]} rows @param {Trace[]} traces @param {Trace} trace */
export function latencyChart(rows, traces, { overview }) {
  const bins = rowsOfAll(traces, "latency_histogram").map((row) => row.bin / BINS_PER_DECADE);
  const [low, high] = [Math.floor(Math.min(...bins)), Math.floor(Math.max(...bins)) + 1];
  const tallest = Math.max(
    ...traces.flatMap((trace) => {
      const own = trace.panels.latency_histogram.rows;
      return own.map(({ bin }) => sum(own.filter((row) => row.bin === bin).map((row) => row.count)));
    }),
  );
  const range = allowed(overview.latency_min, overview.latency_max);
  const every = Math.ceil((high - low) / 5);
  const tickvals = Array.from({ length: high - low + 1 }, (_, index) => low + index * every);
  const edge = (/** @type {number} */ bin) => duration(bin === FIRST_BIN ? 0 : 10 ** (bin / BINS_PER_DECADE));
  const bars = (/** @type {string} */ cause) => {
    const own = rows.filter((row) => row.cause === cause);
    return {
      type: "bar",
      x: own.map((row) => (row.bin + 0.5) / BINS_PER_DECADE),
      y: own.map((row) => row.count),
      width: 0.9 / BINS_PER_DECADE,
      marker: { color: themed(cause) },
      hovertext: own.map(
        (row) => `${edge(row.bin)} to ${edge(row.bin + 1)}: ${row.count}, mostly ${CAUSES[cause]}`,
      ),
      hoverinfo: "text",
    };
  };
  const xaxis = {
    range: [low - 0.05, high + 0.05],
    tickvals,
    ticktext: tickvals.map((power) => duration(10 ** power)),
  };
  return [
    chart(() => ({ data: LATENCY_CAUSES.map(bars), xaxis, yaxis: axisTo(tallest, count) })),
    causeLegend(LATENCY_CAUSES),
    range !== "" && note(`The clocks leave the true latencies open: their median is ${range}.`),
  ];
}

/** @param {Row[]} rows @param {Trace[]} traces */
export function idleChart(rows, traces) {
  const most = Math.max(
    ...rowsOfAll(traces, "idle_causes").map((row) => sum(IDLE_CAUSES.map((cause) => row[cause] ?? 0))),
  );
  const places = rows.map((_, index) => -index);
  const bars = (/** @type {string} */ cause) => ({
    type: "bar",
    orientation: "h",
    x: rows.map((row) => row[cause] ?? 0),
    y: places,
    width: Math.min(0.18 * rows.length, 0.7),
    marker: { color: themed(cause) },
    hovertext: rows.map((row) => `${CAUSES[cause]}: ${duration(row[cause] ?? 0)}`),
    hoverinfo: "text",
  });
  const ticktext = rows.map((row) => plain((row.queue ?? "queue").slice(0, 24)));
  const yaxis = { range: [0.5 - rows.length, 0.5], tickvals: places, ticktext, showgrid: false };
  const present = IDLE_CAUSES.filter((cause) => rows.some((row) => row[cause]));
  const totals = present.map((cause) =>
    legendItem(cause, `${CAUSES[cause]} ${duration(sum(rows.map((row) => row[cause] ?? 0)))}`),
  );
  return [
    chart(() => ({ data: present.map(bars), xaxis: axisTo(most, duration), yaxis })),
    element("p", { className: "legend" }, ...totals),
  ];
}

/** @param {Row[]} rows @param {Trace[]} traces @param {Trace} trace */
export function memoryChart(rows, traces, trace) {
  const most = Math.max(...rowsOfAll(traces, "memory_timeline").map((row) => row.peak_bytes));
  const times = rows.map((row) => row.place[0]);
  const roles = Object.entries(ROLES).filter(([role]) => rows.some((row) => row[role]));
  const held = [...rows, rows[rows.length - 1]]; // the last level lasts to the trace's end
  const area = (/** @type {string[]} */ [role, colour]) => ({
    x: [...times, trace.overview.dur],
    y: held.map((row) => row[role]),
    hovertext: held.map((row) => `${role}: ${bytes(row[role])}`),
    stackgroup: "live",
    fillcolor: themed(colour),
    line: { shape: "hv", width: 0, color: themed(colour) },
  });
  // A row's peak lay within its own short stretch, so it is a spike. Only what was live is held until the next row.
  const levels = [
    ...rows.flatMap((row) => [row.peak_bytes, row.live_bytes]),
    rows[rows.length - 1].live_bytes,
  ];
  const line = () => ({
    x: [...times.flatMap((ts) => [ts, ts]), trace.overview.dur],
    y: levels,
    hovertext: levels.map((level) => `live: ${bytes(level)}`),
    line: { shape: "hv", width: 1, color: themed("ink"), simplify: false },
  });
  const figure = () => ({
    data: [...roles.map(area), line()].map((one) => ({
      type: "scatter",
      mode: "lines",
      hoverinfo: "text",
      ...one,
    })),
    xaxis: axisTo(Math.max(...traces.map(({ overview }) => overview.dur)), duration),
    yaxis: axisTo(most, bytes),
  });
  const peak = legendItem("ink", `peak ${bytes(Math.max(...rows.map((row) => row.peak_bytes)))}`);
  return [
    chart(figure),
    element("p", { className: "legend" }, ...roles.map(([role, colour]) => legendItem(colour, role)), peak),
  ];
}

/** @param {Row[]} rows @param {Trace[]} traces @param {Trace} trace */
export function peakChart(rows, traces, trace) {
  const places = rows.map((_, index) => -index);
  const colourOf = (/** @type {string} */ role) => ROLES[role] ?? ROLES.other;
  const figure = () => ({
    data: [
      {
        type: "bar",
        orientation: "h",
        x: rows.map((row) => row.bytes),
        y: places,
        width: Math.min(0.18 * rows.length, 0.75),
        marker: { color: rows.map((row) => themed(colourOf(row.role))) },
        hovertext: rows.map((row) =>
          plain(
            [bytes(row.bytes), row.role, row.usage, row.made_by, row.location].filter(Boolean).join(", "),
          ),
        ),
        hoverinfo: "text",
      },
    ],
    xaxis: axisTo(Math.max(...rowsOfAll(traces, "memory_peak").map((row) => row.bytes)), bytes),
    yaxis: {
      range: [0.5 - rows.length, 0.5],
      tickvals: places,
      ticktext: rows.map((row) => `${row.buffers} × ${bytes(row.size)}`),
      showgrid: false,
    },
  });
  const roles = [...new Set(rows.map((row) => row.role))];
  const title = (/** @type {Row} */ { buffers, size, location }) =>
    `the peak of GPU memory, with ${buffers} × ${bytes(size)}${location ? ` made at ${location}` : ""}`;
  return [
    chart(figure, (at) => goTo(trace, rows[at].place, title(rows[at]))),
    element("p", { className: "legend" }, ...roles.map((role) => legendItem(colourOf(role), role))),
  ];
}
