// Where a page gives work to a worker. A library that runs in a worker of its own shows no other line of the user's.

import { now, scope } from "./environment.mjs";
import { emit } from "./log.mjs";
import { framesOf, stackText } from "./stacks.mjs";
import { finishing, replace } from "./wrap.mjs";

const MOST_MESSAGES = 256;
let messages = 0;
let lastSender = "";

// These lines count their ids down from -1, so each has its own time.
replace(scope.Worker?.prototype, "postMessage", (worker, args, original) => {
  if (!finishing && ++messages <= MOST_MESSAGES && scope.tpextRecorderOptions?.stacks !== false) {
    const sender = messages < MOST_MESSAGES && "captureStackTrace" in Error ? stackText() : "";
    if (sender !== lastSender) emit("stack", now(), { id: -messages, frames: framesOf(sender) });
    lastSender = sender;
  }
  return original.apply(worker, args);
});
