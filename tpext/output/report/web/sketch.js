// One step as it was recorded, above the same step as the ticked changes would leave it.

import { listenTo } from "./controls.js";
import { modelOf, newSpan, newTrack, place } from "./data.js";
import { count, note } from "./text.js";
import { Timeline } from "./timeline.js";

/** @import { Row, Track } from "./data.js" */

/** A bar as long as the step, and its rows. @param {Row[]} rows @param {string} title @param {Row} times @param {string} colour @returns {Track[]} */
function stripOf(rows, title, times, colour) {
  const bar = newTrack("", "phases");
  place({ ...newSpan(bar, title, 0, times.length), colour }, 0);
  let [at, joined, ts] = [0, 0, 0];
  const tracks = rows.map(({ name, is_host, parts }) => {
    const track = newTrack(is_host ? "Host" : name, is_host ? "context" : "queue");
    const spans = [];
    for (const [label, stages, isWait] of parts) {
      ts += times.step[at];
      const dur = times.dur[at++];
      if (stages > 1) track.rest.push([ts, dur, times.share[joined++]]);
      else spans.push({ ...newSpan(track, label, ts, dur), colour: isWait ? "waiting" : undefined });
    }
    for (const span of spans.sort((a, b) => a.ts - b.ts)) place(span, span.colour ? 1 : 0);
    return track;
  });
  return [
    bar,
    ...tracks.filter(({ kind }) => kind !== "queue"),
    ...tracks.filter(({ kind }) => kind === "queue"),
  ];
}

/** @param {Row} drawing */
export function sketchOf({ rows, real, plain, step, steps, rank }) {
  const fixed = [
    ...stripOf(rows, "As recorded", real, "slice"),
    ...(plain ? stripOf(rows, "Without the profiler, replayed", plain, "slice") : []),
  ];
  const timeline = new Timeline(modelOf(fixed), "sketch");
  const longest = Math.max(real.length, plain?.length ?? 0);
  let isNew = true;
  listenTo(timeline, timeline.node);
  /** @param {Row | undefined} times */
  const show = (times) => {
    const title = times ? "Predicted, with the ticked changes" : "With no change";
    timeline.draw(modelOf([...fixed, ...stripOf(rows, title, times ?? plain ?? real, "transfer")]));
    // The host may run steps ahead of the GPU.
    if (isNew) timeline.show(Math.max(timeline.model.start, -longest), longest, 0.01);
    isNew = false;
  };
  const isJoined = real.share.length > 0;
  const about = note(
    `This is ${step}${rank ? ` on ${rank}` : ""}, from when the work before it was done. `,
    steps > 1 && `The figures above are those of all ${count(steps)} that count. `,
    isJoined && "Grey bars stand for several stages. ",
    "Red slices are the host's waits. Ctrl + wheel zooms.",
  );
  return { show, nodes: [timeline.node, about] };
}
