/** Calls to the daemon, and the shapes of its answers. */

import { askForToken, savedToken } from "./token.js";

/**
 * @typedef {{width: number, height: number}} Size
 *
 * @typedef {object} Param
 * @property {string} name
 * @property {string} type
 * @property {string | number | boolean | null} [default]
 * @property {boolean} [required]
 * @property {number | null} [min]
 * @property {number | null} [max]
 * @property {boolean} [odd]
 * @property {string[] | null} [choices]
 * @property {string} [help]
 * @property {string} [unset] What to call a choice that is left out, in place of "auto".
 *
 * @typedef {{name: string, help: string, example: string, ends_chain: boolean, params: Param[]}} Op
 * @typedef {{ops: Op[], brushes: string[]}} Abilities
 *
 * @typedef {object} Device
 * @property {string} id
 * @property {string} executor
 * @property {string} name
 * @property {string} type
 * @property {string} state
 * @property {string} [why]
 * @property {string} platform
 * @property {string} driver
 * @property {number} compute_units
 * @property {number} memory
 * @property {number} memory_used
 * @property {string} takes
 * @property {number} jobs
 *
 * @typedef {{devices: Device[], missing: {executor: string, why: string}[]}} Devices
 * @typedef {RequestInit & {query?: Record<string, string>, unattended?: boolean}} Options
 */

const BUSY_RETRIES = 2;

/** Relative to this file, so that the page also works behind a proxy's path prefix. */
export const ROOT = new URL("..", import.meta.url).href;

/** An error answer; the code "unreachable" stands for no answer at all. */
export class Problem extends Error {
  /**
   * @param {string} code
   * @param {string} detail
   */
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @param {string[]} codes
 */
export const hasCode = (error, codes) => error instanceof Problem && codes.includes(error.code);

export const unreachable = () =>
  new Problem("unreachable", "The daemon does not answer. Is it still running?");

/** @param {Response} response */
async function readProblem(response) {
  // A proxy's error is no problem+json.
  const guess = response.status === 502 || response.status === 503 ? "unreachable" : "unknown";
  const { code = guess, detail } = await response.json().catch(() => ({}));
  return new Problem(code, detail ?? `The server answered with status ${response.status}.`);
}

/**
 * @param {string} url
 * @param {RequestInit} init
 * @param {string | null} token
 */
async function send(url, init, token) {
  const headers = new Headers(init.headers);
  if (token) headers.set("Authorization", `Bearer ${token}`);
  try {
    return await fetch(url, { ...init, headers });
  } catch (error) {
    if (init.signal?.aborted) throw error;
    throw unreachable();
  }
}

/**
 * Gives a successful response or throws a Problem. Unless it is `unattended`, it asks for the token
 * and waits out a full queue; repeating is safe, since a request that got an error changed nothing.
 * @param {string} path
 * @param {Options} options
 */
export async function request(path, { query, unattended, ...init } = {}) {
  const url = ROOT + path + (query ? `?${new URLSearchParams(query)}` : "");
  for (let retries = 0; ; ) {
    const token = savedToken();
    const response = await send(url, init, token);
    if (response.ok) return response;
    const problem = await readProblem(response);
    if (unattended) throw problem;
    if (problem.code === "unauthorized") {
      if (savedToken() === token && !(await askForToken())) {
        throw new Problem(problem.code, "This daemon needs a token.");
      }
    } else if (problem.code === "overloaded" && retries++ < BUSY_RETRIES) {
      const seconds = Number(response.headers.get("Retry-After")) || 1;
      await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    } else {
      throw problem;
    }
  }
}

/**
 * @param {string} path
 * @param {Options} [options]
 */
export const requestJson = async (path, options) => (await request(path, options)).json();

/**
 * @param {{headers: Headers}} response
 * @returns {Size}
 */
export const sizeOf = ({ headers }) => ({
  width: Number(headers.get("Rasterd-Width")),
  height: Number(headers.get("Rasterd-Height")),
});

/**
 * Milliseconds by stage.
 * @param {Response} response
 */
export function stagesOf({ headers }) {
  const entries = (headers.get("Server-Timing") ?? "").matchAll(/(\w+);dur=([\d.]+)/g);
  return new Map([...entries].map(([, stage, ms]) => [stage, Number(ms)]));
}

/** @param {Response} response */
export const totalTime = (response) => [...stagesOf(response).values()].reduce((a, b) => a + b, 0);
