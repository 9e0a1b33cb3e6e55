/** A job as a command for a POSIX shell. */

import { writeQuery } from "./address.js";
import { writeChain } from "./chain.js";
import { ROOT } from "./client.js";
import { BundledFile } from "./files.js";
import { partsOf, queryOf, resultName } from "./job.js";
import { SourcePicture } from "./sources.js";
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
  const { source } = job;
  const chain = writeChain(job.steps);
  const parts = partsOf(job);
  const words = savedToken() ? ['-H "Authorization: Bearer $RASTERD_TOKEN"'] : [];
  const isByUrl = source instanceof SourcePicture;
  const isInQuery = isByUrl || (parts.length === 1 && PLAIN_CHAIN.test(chain));
  const isNegotiated = (job.options.format ?? (isByUrl ? "auto" : "")) === "auto";
  if (isNegotiated && mediaType.startsWith("image/")) words.push(`-H 'Accept: ${mediaType}'`);
  if (!isInQuery) {
    for (const [name, file] of parts) words.push("-F", quote(`${name}=@${pathOf(file, true)}`));
    words.push("--form-string", quote(`ops=${chain}`));
  } else if (!isByUrl) {
    words.push("--data-binary", quote(`@${pathOf(source)}`));
  }
  if (mediaType !== "application/json") words.push("-o", quote(resultName(job, mediaType)));
  const query = writeQuery(isInQuery ? queryOf(job) : job.options);
  const url = `${ROOT}${isByUrl ? source.path : "v1/process"}${query && "?"}${query}`;
  const fetches = parts.flatMap(([, file]) =>
    file instanceof BundledFile ? [`curl -s -o ${file.name} ${quote(ROOT + file.path)}`] : [],
  );
  const call = words.length ? `curl ${words.join(" ")} \\\n  ${quote(url)}` : `curl ${quote(url)}`;
  return [...fetches, call].join("\n");
}

/** @param {import("./job.js").Job} job */
export function curlNote(job) {
  const own = partsOf(job).flatMap(([, file]) => (file instanceof BundledFile ? [] : [file.name]));
  return own.length ? `Run it in the folder of ${own.join(" and ")}` : "";
}
