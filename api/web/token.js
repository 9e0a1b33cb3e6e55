/** The bearer token: kept for the life of the tab, and asked for when the daemon wants one. */

import { byId, find } from "./dom.js";
import { tabStorage } from "./storage.js";

const KEY = "rasterd-token";

/** @type {Promise<boolean> | undefined} */
let asking;

export const savedToken = () => tabStorage.get(KEY);

/** Resolves to whether a token was entered. Requests refused together share one dialog. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    const dialog = find("token-dialog", HTMLDialogElement);
    const input = find("token", HTMLInputElement);
    byId("token-refused").hidden = savedToken() === null;
    byId("token-cancel").onclick = () => dialog.close();
    byId("token-form").onsubmit = (event) => {
      event.preventDefault();
      tabStorage.set(KEY, input.value.trim());
      dialog.close("entered");
    };
    dialog.onclose = () => {
      asking = undefined;
      input.value = "";
      resolve(dialog.returnValue === "entered");
    };
    dialog.returnValue = "";
    dialog.showModal();
  });
  return asking;
}
