// The plan of a trace or a job, as the terminal words it. Its steps can be ticked.

import { changed, keep } from "./history.js";
import { goToMeeting, meetingAt } from "./ranks.js";
import { sketchOf } from "./sketch.js";
import { leading } from "./tables.js";
import { copyable, count, element, NO_STACKS, note, shareBar } from "./text.js";
import { goTo } from "./viewer.js";

/** @import { Row, Trace } from "./data.js" */

/** @param {Row} row @param {Trace[]} traces @param {boolean} isJob @param {HTMLElement} head */
function entryOf(row, traces, isJob, head) {
  const trace = traces[row.side];
  const fact = (/** @type {string} */ label, /** @type {(Node | string)[]} */ ...content) =>
    element(
      "p",
      { className: label.toLowerCase() },
      element("span", { className: "label" }, label),
      ...content,
    );
  const others = row.others ? `, and ${count(row.others)} more with this finding` : "";
  const item = element(
    "li",
    {},
    element("p", { className: "head" }, head, row.facts && `: ${row.facts}`),
    element(
      "p",
      {},
      `${row.summary ?? ""} `,
      row.place && element("button", { className: "link" }, "Show in the timeline"),
    ),
    row.location && fact("Where", element("code", {}, row.location)),
    row.evidence && fact("Why", row.evidence),
    row.risk && fact("Risk", row.risk),
    isJob && fact("Trace", trace.name + others),
    row.command && fact("Next", copyable(row.command, "code")),
    row.assumes && element("details", {}, element("summary", {}, "What this assumes"), note(row.assumes)),
  );
  const lead = () => {
    const meeting = meetingAt(trace, row.place);
    if (meeting < 0) goTo(trace, row.place, `${row.name}. ${row.summary ?? ""}`);
    else goToMeeting(meeting);
  };
  return leading(item, row.place && lead);
}

/**
 * A box for each step, and what the ticked ones save together. That was replayed ahead for each set that can be ticked.
 * @param {Row} choices
 */
function choiceOf({ needs, free, sets, step_dur, drawing }) {
  /** @type {HTMLInputElement[]} */
  const boxes = needs.map(() => element("input", { type: "checkbox", checked: true }));
  const outcome = element("div", { className: "outcome", role: "status" });
  const sketch = drawing && sketchOf(drawing);
  const show = () => {
    const ticked = boxes.flatMap((box, at) => (box.checked ? at + 1 : []));
    const set = sets.find((/** @type {Row} */ { steps }) => `${steps}` === `${ticked}`);
    outcome.replaceChildren(
      element(
        "b",
        {},
        set ? `The ticked changes save ${set.saving}.` : "Tick changes to see what they save together.",
      ),
      element("p", {}, set?.outcome ?? "\u00a0"),
      shareBar([["residual", (set?.planned_dur ?? step_dur) / step_dur]]),
    );
    sketch?.show(set?.times);
    changed();
  };
  /** A step comes with those that it needs, and goes with them. @param {number} number @param {boolean} isTicked */
  const tick = (number, isTicked) => {
    boxes[number - 1].checked = isTicked;
    for (const [at, box] of boxes.entries()) {
      const isTied = isTicked ? needs[number - 1].includes(at + 1) : needs[at].includes(number);
      if (isTied && box.checked !== isTicked) tick(at + 1, isTicked);
    }
  };
  for (const [at, box] of boxes.entries())
    box.onchange = () => {
      tick(at + 1, box.checked);
      show();
    };
  keep({
    save: () => boxes.map((box) => box.checked),
    load: (ticks) => {
      for (const [at, box] of boxes.entries()) box.checked = ticks[at];
      show();
    },
  });
  show();
  const ties = needs.flatMap((/** @type {number[]} */ own, /** @type {number} */ at) =>
    at < free && own.length ? `Change ${at + 1} needs change ${own[0]}.` : [],
  );
  if (needs.length > free)
    ties.push(`From change ${free + 1} on, each was priced only on top of all above it.`);
  const remark =
    needs.length > 1 && note(["Savings do not add up, so each set was replayed.", ...ties].join(" "));
  const drawn = sketch?.nodes ?? [
    note("A step has too many stages to draw here. tpext export --fix writes them all."),
  ];
  return { boxes, outcome, view: element("div", { className: "prediction" }, remark, ...drawn) };
}

/** @param {Row} plan @param {Trace[]} traces @returns {(HTMLElement | false)[]} */
export function planOf({ sides, opening, hints, sections, choices }, traces) {
  const choice = choices && choiceOf(choices);
  /** @param {string} name */
  const listOf = (name) => {
    const { rows, heading, more } = sections[name];
    const head = (/** @type {Row} */ row, /** @type {number} */ at) =>
      name === "steps"
        ? element("label", {}, choice.boxes[at], element("b", {}, `${at + 1}. ${row.name}`))
        : element(
            "b",
            { className: name === "faults" ? "warning" : "" },
            name === "faults" && "Fault: ",
            row.name,
          );
    const item = (/** @type {Row} */ row, /** @type {number} */ at) =>
      entryOf(row, traces, sides.length > 1, head(row, at));
    if (!rows.length) return [];
    return [
      heading && element("h4", {}, heading),
      element("ol", { className: `findings ${name}` }, ...rows.map(item)),
      more > 0 && note(`and ${count(more)} more`),
    ];
  };
  const others = Object.keys(sections)
    .filter((name) => !["faults", "steps"].includes(name))
    .flatMap(listOf);
  /** @type {Row[]} */
  const changes = [...sections.steps.rows, ...sections.unpriced.rows];
  const { lacks } = traces[sides[0]].panels.kernels; // how to capture the GPU's times
  const lacksStacks = changes.every((row) => !row.location && !traces[row.side].overview.has_stacks);
  return [
    ...listOf("faults"),
    ...opening.map((/** @type {string} */ line) => element("p", { className: "opening" }, line)),
    ...hints.map((/** @type {string[]} */ [words, command]) =>
      element("div", {}, words, copyable(command, "code")),
    ),
    lacks && note(lacks),
    changes.length > 0 && lacksStacks && note(NO_STACKS),
    choice &&
      element(
        "div",
        { className: "plan" },
        element("div", {}, ...listOf("steps")),
        element("div", { className: "ticked" }, choice.outcome, choice.view),
        element("div", {}, ...others),
      ),
    ...(choice ? [] : others),
  ].map((node) => node ?? false);
}
