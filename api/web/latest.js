/** Keeping a result up to date with controls that change faster than the daemon answers. */

const WORTH_FINISHING_MS = 250;

/**
 * Gives a function to call after each change; its promise settles when the result is current.
 * One run goes at a time, so results never arrive out of order, and changes made meanwhile cost one
 * more run. An outdated run may finish if it is quick, which keeps a dragged slider live; a slow
 * one is aborted, and the daemon drops its job.
 * @param {(signal: AbortSignal) => Promise<void>} run
 * @param {(error: unknown) => void} fail Hears only of a run that is current.
 */
export function keepLatest(run, fail) {
  /** @type {Promise<void> | undefined} */
  let running;
  let outdated = false;
  let abortSoon = () => {};

  async function catchUp() {
    while (outdated) {
      outdated = false;
      const controller = new AbortController();
      const deadline = performance.now() + WORTH_FINISHING_MS;
      abortSoon = () => setTimeout(() => controller.abort(), deadline - performance.now());
      await run(controller.signal).catch((error) => outdated || fail(error));
    }
    running = undefined;
  }

  return () => {
    if (running && !outdated) abortSoon();
    outdated = true;
    running ??= catchUp();
    return running;
  };
}
