// One step as it was recorded, above the same step as the ticked changes would leave it.

import { listenTo } from "./controls.js";
import { modelOf, newSpan, newTrack, place } from "./data.js";
import { count, duration, note } from "./text.js";
import { Timeline } from "./timeline.js";

/** @import { Row, Track } from "./data.js" */

const MOST_QUEUES = 2; // more share one row

/** A bar as long as the step, and its rows. @param {Row} drawing @param {string} title @param {Row} times @param {string} colour @returns {Track[]} */
function stripOf(drawing, title, times, colour) {
  /** @type {Row[]} */
  const rows = drawing.rows;
  const [bar, host] = [newTrack(title, "phases"), newTrack("Host", "context")];
  const queues = rows.filter((row) => !row.is_host).length;
  const shared = queues > MOST_QUEUES ? newTrack(`${queues} queues`, "queue") : null;
  const spans = [{ ...newSpan(bar, drawing.step, 0, times.length), colour }];
  let [at, joined, ts] = [0, 0, 0];
  const tracks = rows.map(({ name, is_host, parts }) => {
    const track = is_host ? host : (shared ?? newTrack(name, "queue"));
    for (const [label, stages, isWait] of parts) {
      ts += times.step[at];
      const dur = times.dur[at++];
      if (stages > 1) track.rest.push([ts, dur, times.share[joined++]]);
      else spans.push({ ...newSpan(track, label, ts, dur), colour: isWait ? "waiting" : "" });
    }
    return track;
  });
  for (const span of spans.sort((a, b) => a.ts - b.ts)) place(span, span.colour === "waiting" ? 1 : 0);
  const done = Math.max(...host.lanes.flat().map((span) => span.end));
  if (done < 0) host.name = `Host · done ${duration(-done)} earlier, as it runs ahead of the GPU`;
  return [...new Set([bar, ...(host.lanes.length ? [host] : []), ...tracks])];
}

/** @param {Row} drawing */
export function sketchOf(drawing) {
  const { real, plain, step, steps, rank } = drawing;
  const fixed = [
    ...stripOf(drawing, "As recorded", real, "slice"),
    ...(plain ? stripOf(drawing, "Without the profiler, replayed", plain, "slice") : []),
  ];
  const timeline = new Timeline(modelOf(fixed), "sketch");
  const longest = Math.max(real.length, plain?.length ?? 0);
  let isNew = true;
  listenTo(timeline, timeline.node);
  /** @param {Row | undefined} times */
  const show = (times) => {
    const title = times ? "Predicted, with the ticked changes" : "With no change";
    timeline.draw(modelOf([...fixed, ...stripOf(drawing, title, times ?? plain ?? real, "transfer")]));
    if (isNew) timeline.show(0, longest, 0.02);
    isNew = false;
  };
  const isJoined = real.share.length > 0;
  const about = note(
    `This is ${step}${rank ? ` on ${rank}` : ""}, from when the work before it was done. `,
    steps > 1 && `The figures above are those of all ${count(steps)} that count. `,
    rank && "The job gains what the rank that gains least does. ",
    isJoined && "Grey bars stand for several stages. ",
    "Red slices are the host's waits. Ctrl + wheel zooms.",
  );
  return { show, nodes: [timeline.node, about] };
}
