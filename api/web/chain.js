/** Chains of operations, to and from their text form. */

/**
 * @typedef {Record<string, string>} Values As chain text has them. One left out is at its default.
 * @typedef {{key: number, op: import("./client.js").Op, values: Values, enabled: boolean}} Step
 */

let stepsMade = 0;

/**
 * Reads one call that the page or the daemon wrote, such as "affine(matrix=1,0,5,0,1,0,width=9)".
 * @param {string} call
 * @param {import("./client.js").Op[]} ops
 * @returns {Step}
 */
export function readStep(call, ops) {
  const [, name, list = ""] = call.match(/^(\w+)(?:\((.*)\))?$/s) ?? [];
  const op = ops.find((known) => known.name === name);
  if (!op) throw new Error(`The daemon has no operation for ${call}`);
  const pairs = [...list.matchAll(/(\w+)=(.*?)(?=,\s*\w+=|$)/gs)];
  const values = Object.fromEntries(pairs.map(([, key, value]) => [key, value]));
  return { key: ++stepsMade, op, values, enabled: true };
}

/** @param {Step} step */
function writeStep({ op, values }) {
  const given = op.params.filter(
    (param) => values[param.name] && values[param.name] !== String(param.default),
  );
  const list = given.map(({ name }) => `${name}=${values[name]}`).join(",");
  return list ? `${op.name}(${list})` : op.name;
}

/** @param {Step[]} steps */
export const writeChain = (steps) => steps.map(writeStep).join(",");

/**
 * The names of the second images that the steps use.
 * @param {Step[]} steps
 */
export function imagesNamed(steps) {
  return steps.flatMap(({ op, values }) =>
    op.params.filter((param) => param.type === "image").map((param) => values[param.name]),
  );
}
