/** Pictures that the daemon reads from its own sources, and the dialog that opens one. */

import { requestJson } from "./client.js";
import { buttonById, byId, find, showText } from "./dom.js";

/** The page never holds its file: each job is a request to /img/. */
export class SourcePicture {
  /** @param {string} name The source, a slash, and the path in it, without any escapes. */
  constructor(name) {
    this.name = name;
    this.path = `img/${name.split("/").map(encodeURIComponent).join("/")}`;
  }
}

/**
 * Shows the button, if the daemon has any source.
 * @param {(picture: SourcePicture) => void} take
 */
export async function offerSources(take) {
  /** @type {{sources: {name: string}[], signed: boolean} | undefined} */
  const found = await requestJson("v1/sources", { unattended: true }).catch(() => undefined);
  if (!found?.sources.length) return;
  const dialog = find("source-dialog", HTMLDialogElement);
  const menu = find("source-menu", HTMLSelectElement);
  const path = find("source-path", HTMLInputElement);
  menu.replaceChildren(...found.sources.map(({ name }) => new Option(name)));
  showText(
    byId("source-refusal"),
    found.signed ? "This daemon takes only signed URLs, and the page does not have the key." : "",
  );
  buttonById("source-open").disabled = found.signed;
  byId("source-cancel").onclick = () => dialog.close();
  byId("source-form").onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    take(new SourcePicture(`${menu.value}/${path.value.trim().replace(/^\/+/, "")}`));
  };
  byId("open-source").onclick = () => dialog.showModal();
  byId("open-source").hidden = false;
}
