// Takes the queries, fragments and credentials out of URLs, as they often hold tokens. ../redact.py explains
// the patterns.

import { scope } from "./environment.mjs";

const CREDENTIALS = /(?<=:\/\/)([^\s/?#"]+@)/g;
const QUERY =
  /(:\/\/[^\s?#"<>]*(?=[?#])|[\w/](?=\?[\w%.~-]+=))([^\s"<>]+?)(?=(?::\d+:\d+)?[)',.:]*(?:[\s"<>]|$))/g;

/** `tpext record` needs whole URLs to fetch source maps, and redacts what it writes by itself.
 * @param {object[]} lines */
export function redactedJson(lines) {
  const json = JSON.stringify(lines);
  if (scope.tpextRecorderOptions?.driverRedacts || !(json.includes("://") || json.includes("?"))) return json;
  return JSON.stringify(lines, (_key, value) =>
    typeof value === "string" ? value.replace(CREDENTIALS, "").replace(QUERY, "$1") : value,
  );
}
