/** A job as a command for a POSIX shell. */

import { writeChain } from "./chain.js";
import { ROOT } from "./client.js";
import { BundledFile } from "./files.js";
import { partsOf, resultName } from "./job.js";
import { savedToken } from "./token.js";

/** What needs no escaping in a URL, and means nothing to curl. */
const PLAIN_CHAIN = /^[\w(),=./-]{0,1000}$/;

/** @param {string} word */
const quote = (word) => (/^[\w@=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/**
 * To curl, "-" is standard input; and in a form, commas and semicolons have meanings.
 * @param {File} file
 */
function pathOf({ name }, inForm = false) {
  const path = name === "-" ? "./-" : name;
  return inForm && /[,;"\\]|^\s|\s$/.test(path) ? `"${path.replace(/["\\]/g, "\\$&")}"` : path;
}

/**
 * The page's own pictures are fetched first, so that the command works in any folder. The token is
 * left to a variable, so that the command can be shared.
 * @param {import("./job.js").Job} job
 * @param {string} mediaType Of the answer.
 */
export function curlCommand(job, mediaType) {
  const chain = writeChain(job.steps);
  const parts = partsOf(job);
  const query = Object.entries(job.options).map(([name, value]) => `${name}=${value}`);
  const words = savedToken() ? ['-H "Authorization: Bearer $RASTERD_TOKEN"'] : [];
  if (parts.length === 1 && PLAIN_CHAIN.test(chain)) {
    words.push("--data-binary", quote(`@${pathOf(job.source)}`));
    if (chain) query.unshift(`ops=${chain}`);
  } else {
    for (const [name, file] of parts) words.push("-F", quote(`${name}=@${pathOf(file, true)}`));
    words.push("--form-string", quote(`ops=${chain}`));
  }
  if (mediaType !== "application/json") words.push("-o", quote(resultName(job, mediaType)));
  const url = `${ROOT}v1/process${query.length ? "?" : ""}${query.join("&")}`;
  const fetches = parts.flatMap(([, file]) =>
    file instanceof BundledFile ? [`curl -s -o ${file.name} ${quote(ROOT + file.path)}`] : [],
  );
  return [...fetches, `curl ${words.join(" ")} \\\n  ${quote(url)}`].join("\n");
}

/** @param {import("./job.js").Job} job */
export function curlNote(job) {
  const own = partsOf(job).flatMap(([, file]) => (file instanceof BundledFile ? [] : [file.name]));
  return own.length ? `Run it in the folder of ${own.join(" and ")}` : "";
}
