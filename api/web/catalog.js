/** The dialog for finding an operation. */

import { ARROWS, byId, find, make } from "./dom.js";

/**
 * @param {import("./client.js").Op[]} ops
 * @param {(op: import("./client.js").Op) => void} take
 */
export function chooseOperation(ops, take) {
  const dialog = find("catalog", HTMLDialogElement);
  const search = find("catalog-search", HTMLInputElement);
  const list = byId("catalog-list");

  /** @param {import("./client.js").Op} op */
  function entry(op) {
    const help = make("span", { class: "muted" }, op.help);
    const button = make("button", {}, make("code", {}, op.name), help);
    button.onclick = () => {
      dialog.close();
      take(op);
    };
    return button;
  }

  function filter() {
    const words = search.value.trim().toLowerCase();
    const found = new Set([
      ...ops.filter((op) => op.name.startsWith(words)),
      ...ops.filter((op) => `${op.name} ${op.help}`.toLowerCase().includes(words)),
    ]);
    list.replaceChildren(...[...found].map(entry));
    if (!found.size) list.append(make("p", { class: "empty" }, "No operation matches."));
  }

  dialog.onkeydown = (event) => {
    const stops = [search, ...list.querySelectorAll("button")];
    const place = stops.findIndex((stop) => stop.matches(":focus"));
    const down = ARROWS[event.key]?.[1];
    if (down) stops[place + down]?.focus();
    else if (event.key === "Enter" && place === 0) stops[1]?.click();
    else return;
    event.preventDefault();
  };
  dialog.onclick = (event) => event.target === dialog && dialog.close();
  byId("catalog-close").onclick = () => dialog.close();
  search.oninput = filter;
  search.value = "";
  filter();
  dialog.showModal();
}
