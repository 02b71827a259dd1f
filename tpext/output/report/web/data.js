// The report's data, as tpext/output/report/ packs it.

/**
 * @typedef {Record<string, any>} Row a row of a query
 * @typedef {[ts: number, end: number, lead?: number]} Place a stretch, and how much before it belongs to it
 * @typedef {{rows: Row[], more: number, lacks: string | null, total?: Row}} Panel
 * @typedef {{name: string, overview: Row, faults: string, panels: Record<string, Panel>, timeline: Row}} Trace
 */

/**
 * @typedef {object} Report
 * @property {Trace[]} traces
 * @property {Record<string, {command: string | null, sql: string | null}>} queries
 * @property {Row[]} plans one for each job, and for each other trace
 * @property {Row[]} meetings the collectives, each with its ranks
 * @property {boolean} isAligned whether all timelines count from one moment of a job
 * @property {Record<string, Panel>} panels those about all traces at once
 * @property {Row | null} changes from the first of two traces to the second
 * @property {boolean} isAlike whether the traces ran the same work
 */

/**
 * @typedef {object} Edge
 * @property {Span | null} from null if that end is not drawn, or not known
 * @property {Span} to
 * @property {boolean} isKnown whether the trace names the signal
 * @property {string} kind launch, or the primitive of a wait
 * @property {string} method
 * @property {string} evidence
 * @property {number | null} stall
 */

/**
 * @typedef {object} Span a slice or a phase; times are nanoseconds from the trace's start
 * @property {string} name
 * @property {string | null} op
 * @property {number} ts
 * @property {number} end
 * @property {boolean} isOpen it never ended
 * @property {Track} track
 * @property {number} lane
 * @property {Edge[]} edges those that start or end here
 * @property {number} unlisted edges that end here and were left out
 * @property {Row} [latency]
 * @property {Span} [blocker]
 * @property {string} [location] the line of code that called it
 * @property {Row} [build] the pipeline that it built
 * @property {Row} [frame] its row of `frames`
 * @property {string} [colour] of report.css
 * @property {() => string[]} [about] a sentence and its parts, instead of the usual details
 */

/**
 * @typedef {object} Track
 * @property {string} name
 * @property {"phases" | "context" | "host" | "queue" | "rank"} kind
 * @property {Span[][]} lanes each in order of time
 * @property {number[][]} rest the start, length and fill of each stretch with slices that are not drawn
 * @property {number} top set by the layout
 * @property {number} laneHeight set by the layout
 */

/**
 * @typedef {object} Model
 * @property {Track[]} tracks
 * @property {Span[]} spans
 * @property {Span[]} phases
 * @property {number} start
 * @property {number} end
 * @property {boolean} [hasStacks]
 * @property {Row[]} [findings] those whose examples lie here
 */

/** The text that an element of the page holds as gzip in base64. @param {string} id */
export function unpackText(id) {
  const binary = atob(document.getElementById(id)?.textContent ?? "");
  const packed = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

/** @param {string} name @param {Track["kind"]} kind @returns {Track} */
export const newTrack = (name, kind) => ({ name, kind, lanes: [], rest: [], top: 0, laneHeight: 0 });

/** @param {Track} track @param {string} name @param {number} ts @param {number} dur @returns {Span} */
export function newSpan(track, name, ts, dur) {
  return {
    name,
    op: null,
    ts,
    end: ts + Math.max(dur, 0),
    isOpen: dur < 0,
    track,
    lane: 0,
    edges: [],
    unlisted: 0,
  };
}

const MOST_LANES = 64;

/** A stage or a phase lies in the first lane that is free, and anything else at its depth. @param {Span} span @param {number} depth */
export function place(span, depth) {
  const { lanes, kind } = span.track;
  const free =
    kind === "queue" || kind === "phases"
      ? lanes.findIndex((lane) => lane[lane.length - 1].end <= span.ts)
      : depth;
  span.lane = Math.min(free < 0 ? lanes.length : free, MOST_LANES - 1);
  while (lanes.length <= span.lane) lanes.push([]);
  lanes[span.lane].push(span);
}

/** Of tracks whose slices are placed. @param {Track[]} tracks @returns {Model} */
export function modelOf(tracks) {
  const spans = tracks.flatMap(({ lanes }) => lanes.flat()).sort((a, b) => a.ts - b.ts);
  let [start, end] = [Infinity, -Infinity];
  for (const span of spans) [start, end] = [Math.min(start, span.ts), Math.max(end, span.end)];
  for (const [from, dur] of tracks.flatMap(({ rest }) => rest))
    [start, end] = [Math.min(start, from), Math.max(end, from + dur)];
  return { tracks, spans, phases: [], start, end };
}

/** @param {Row} packed @param {Span[]} spans */
function connect(packed, spans) {
  const { texts } = packed;
  for (const [at, to] of spans.entries()) {
    for (const [distance, known, kind, method, evidence, stall] of packed.edges[at]) {
      const from = distance === null ? null : spans[at + distance];
      const edge = {
        from,
        to,
        isKnown: known === 1,
        kind: texts[kind],
        method: texts[method],
        evidence: texts[evidence],
        stall,
      };
      to.edges.push(edge);
      from?.edges.push(edge);
    }
    to.unlisted = packed.edgeCount[at] - packed.edges[at].length;
    if (packed.blocker[at] !== null) to.blocker = spans[at + packed.blocker[at]];
    if (packed.latency[at] === null) continue;
    to.latency = {
      total: packed.latency[at],
      least: packed.latency_min[at],
      most: packed.latency_max[at],
      host_call: packed.host_call_dur[at],
      queued: packed.queued_dur[at],
      sync_wait: packed.sync_wait_dur[at],
      residual: packed.residual_dur[at],
    };
  }
}

/** @param {Row} packed @returns {Model} */
export function unpackTimeline(packed) {
  /** @type {Track[]} */
  const tracks = packed.rows.map((/** @type {Row} */ row) => newTrack(row.name, row.kind));
  const phaseTrack = newTrack("Phases", "phases");
  /** @type {Span[]} */
  const phases = packed.phases.map((/** @type {Row} */ row) => ({
    ...newSpan(phaseTrack, row.name, row.ts, row.frame?.dur ?? row.dur),
    op: row.kind,
    frame: row.frame ? { ...row.frame, own_dur: row.dur } : undefined,
  }));
  const frames = new Map(phases.flatMap(({ ts, frame }) => (frame ? [[ts, frame]] : [])));
  let ts = 0;
  /** @type {Span[]} */
  const spans = packed.step.map((/** @type {number} */ step, /** @type {number} */ at) => {
    ts += step;
    const span = newSpan(tracks[packed.row[at]], packed.texts[packed.name[at]], ts, packed.dur[at]);
    span.op = packed.texts[packed.op[at]] ?? null;
    span.location = packed.texts[packed.location[at]];
    if (frames.get(ts)?.own_dur === packed.dur[at] && span.track.kind !== "queue")
      span.frame = frames.get(ts);
    return span;
  });
  for (const build of packed.builds)
    Object.assign(spans[build.at], { build, location: build.location ?? undefined });
  let [start, end] = [Infinity, -Infinity];
  for (const span of spans.length ? spans : phases)
    [start, end] = [Math.min(start, span.ts), Math.max(end, span.end)];
  for (const [row, from, dur, share] of packed.rest) {
    tracks[row].rest.push([from, dur, share]);
    [start, end] = [Math.min(start, from), Math.max(end, from + dur)];
  }
  for (const [at, span] of [...spans, ...phases].entries()) {
    if (span.isOpen) span.end = end;
    place(span, packed.depth[at]);
  }
  connect(packed, spans);
  return { tracks: phases.length ? [phaseTrack, ...tracks] : tracks, spans, phases, start, end };
}
