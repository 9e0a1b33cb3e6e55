/** Chains of operations, to and from their text form. */

/**
 * @typedef {Record<string, string>} Values As chain text has them. One left out is at its default.
 * @typedef {{key: number, op: import("./client.js").Op, values: Values, enabled: boolean}} Step
 */

let stepsMade = 0;

/**
 * Cuts text at the commas that lie outside brackets and quotes.
 * @param {string} text
 */
function splitAtCommas(text) {
  const pieces = [""];
  let depth = 0;
  for (const [token] of text.matchAll(/"(?:\\.|[^"\\])*"|./gs)) {
    depth += Number("([{".includes(token)) - Number(")]}".includes(token));
    if (token === "," && depth === 0) pieces.push("");
    else pieces[pieces.length - 1] += token;
  }
  return pieces.map((piece) => piece.trim()).filter(Boolean);
}

/**
 * Reads one call, such as "affine(matrix=1,0,5,0,1,0,width=9)".
 * @param {string} call
 * @param {import("./client.js").Op[]} ops
 * @returns {Step}
 */
export function readStep(call, ops) {
  const [, name, list = ""] = call.match(/^(\w+)\s*(?:\((.*)\))?$/s) ?? [];
  const op = ops.find((known) => known.name === name);
  if (!op) throw new Error(`The daemon has no operation for ${call}`);
  /** @type {Values} */
  const values = {};
  let last = "";
  for (const piece of splitAtCommas(list)) {
    // A piece without a name goes on with the list before it.
    const [, key = last, value = `${values[last]},${piece}`] =
      piece.match(/^(\w+)\s*=\s*(.*)$/s) ?? [];
    if (!op.params.some((param) => param.name === key)) {
      throw new Error(`${name} has no parameter for ${piece}`);
    }
    values[key] = value;
    last = key;
  }
  return { key: ++stepsMade, op, values, enabled: true };
}

/**
 * @param {string} text
 * @param {import("./client.js").Op[]} ops
 */
export const readChain = (text, ops) => splitAtCommas(text).map((call) => readStep(call, ops));

/**
 * A step that the page adds for its own ends, and that gets no controls.
 * @param {string} name
 * @param {Values} values
 * @returns {Step}
 */
export function hiddenStep(name, values = {}) {
  const params = Object.keys(values).map((key) => ({ name: key, type: "" }));
  const op = { name, help: "", example: "", ends_chain: false, params };
  return { key: 0, op, values, enabled: true };
}

/**
 * The names and values of the parameters that are not at their defaults.
 * @param {Step} step
 */
export const givenValues = ({ op, values }) =>
  op.params
    .filter((param) => values[param.name] && values[param.name] !== String(param.default))
    .map(({ name }) => [name, values[name]]);

/** @param {Step} step */
function writeStep(step) {
  const list = givenValues(step).map((pair) => pair.join("="));
  return list.length ? `${step.op.name}(${list})` : step.op.name;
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
