/** Files in and out of the page. */

import { request } from "./client.js";
import { byId, make } from "./dom.js";
import { complain } from "./notices.js";

const MOST_BYTES_HELD = 256 * 2 ** 20;

/**
 * A browser stops sending a file that has since changed on disk, so the page keeps its bytes.
 * @param {File} file
 * @param {(file: File) => void} take
 */
function hold(file, take) {
  if (file.size > MOST_BYTES_HELD) return take(file);
  file.arrayBuffer().then(
    (bytes) => take(new File([bytes], file.name)),
    (error) => complain(`Cannot open ${file.name}`, error),
  );
}

/** @param {(file: File) => void} take */
export function chooseFile(take) {
  // No `accept`: the daemon reads formats that browsers do not count as pictures.
  const input = make("input", { type: "file" });
  input.onchange = () => input.files?.[0] && hold(input.files[0], take);
  input.click();
}

/**
 * Takes a file that is dropped or pasted anywhere on the page.
 * @param {(file: File) => void} take
 */
export function receiveFiles(take) {
  const veil = byId("drop-veil");
  /** @param {DragEvent} event */
  const holdsFiles = (event) => event.dataTransfer?.types.includes("Files");
  /**
   * @param {Event} event
   * @param {DataTransfer | null} transfer
   */
  function receive(event, transfer) {
    veil.hidden = true;
    if (!transfer?.files.length) return;
    event.preventDefault();
    hold(transfer.files[0], take);
  }
  addEventListener("dragover", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    veil.hidden = false;
  });
  addEventListener("dragleave", (event) => {
    if (!event.relatedTarget) veil.hidden = true;
  });
  addEventListener("drop", (event) => receive(event, event.dataTransfer));
  document.addEventListener("paste", (event) => receive(event, event.clipboardData));
}

/**
 * @param {Blob} blob
 * @param {string} name
 */
export function saveFile(blob, name) {
  const link = make("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** A picture that comes with the page. */
export class BundledFile extends File {
  /**
   * @param {Blob} blob
   * @param {string} name
   */
  constructor(blob, name) {
    super([blob], `rasterd-${name}`, { type: blob.type });
    this.path = `web/${name}`;
  }

  /** @param {string} name */
  static async load(name) {
    return new BundledFile(await (await request(`web/${name}`)).blob(), name);
  }
}
