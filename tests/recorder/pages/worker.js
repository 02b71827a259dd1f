import { run } from "./compute.js";
import { answerOf } from "./workers.js";

await run(1);
if (location.search === "?nest") await answerOf("worker.js", { type: "module" });
postMessage("done");
