// Finds phases and slices by name.

import { count, element } from "./text.js";

/** @import { Model, Span } from "./data.js" */
/** @import { Timeline } from "./timeline.js" */

/** @param {string} name */
const folded = (name) => name.toLowerCase().replaceAll(/\s+/g, " ").trim();

/** Tables and labels print a C++ name without these parts. @param {string} name */
const bare = (name) => folded(name).replaceAll(/^void |(\w+|\(anonymous namespace\))::/g, "");

/** By the whole name; failing that, by the name as it is printed; failing that, by operator. @param {Model} model @param {string} typed */
function matching({ phases, spans }, typed) {
  const text = folded(typed).replace(/(\.\.\.|…)$/, "");
  const all = [...phases, ...spans];
  const whole = phases.filter((phase) => folded(phase.name) === text && /\d$/.test(text));
  if (whole.length) return whole; // frame#1 is not frame#10
  /** @type {[(span: Span) => string, (name: string) => string][]} */
  const ways = [
    [(span) => span.name, folded],
    [(span) => span.name, bare],
    [(span) => span.op ?? "", folded],
  ];
  for (const [nameOf, form] of ways) {
    const pieces = form(text).split("..."); // a table may leave out the middle of a name
    const has = (/** @type {string} */ name) => pieces.every((piece) => name.includes(piece));
    const names = new Set(
      [...new Set(all.map(nameOf))].filter((name) => pieces.some(Boolean) && has(form(name))),
    );
    if (names.size) return all.filter((span) => names.has(nameOf(span)));
  }
  return [];
}

/** The box, and the count of its matches. Enter goes to the next, and with Shift to the one before. @param {Timeline} timeline */
export function searchBox(timeline) {
  const box = element("input", {
    type: "search",
    placeholder: "Find by name",
    ariaLabel: "Find a slice or a phase by name",
  });
  const status = element("span", { className: "note matches", role: "status" });
  /** @type {Span[]} */
  let found = [];
  let at = -1;
  box.oninput = () => {
    at = -1;
    found = matching(timeline.model, box.value);
    const matches = `${count(found.length)} ${found.length === 1 ? "match" : "matches"}; Enter goes there`;
    status.textContent = found.length ? matches : box.value.trim() && "No match among what is drawn";
    status.classList.toggle("warning", !found.length);
  };
  box.onkeydown = (event) => {
    if (event.key === "Escape") timeline.node.focus();
    if (event.key !== "Enter" || !found.length) return;
    at = (event.shiftKey ? Math.max(at, 0) + found.length - 1 : at + 1) % found.length;
    timeline.unmark();
    timeline.jump(found[at]);
    status.textContent = `${count(at + 1)} of ${count(found.length)}`;
  };
  return [box, status];
}
