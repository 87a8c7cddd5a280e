// The address holds all that the reader chose, so that a link or a reload shows the same: #/PAGE/ID?SETTING=VALUE.

import { el } from "./dom.js";
import { releaseSelected } from "./fill.js";

/** Returns the page, the ID and the settings of the present address. */
export function address() {
  const [, page = "", id = "", query = ""] = location.hash.match(/^#\/([^/?]*)\/?([^?]*)\??(.*)/) ?? [];
  return { page, id: new URLSearchParams(`id=${id}`).get("id"), settings: new URLSearchParams(query) };
}

export const setting = (name) => address().settings.get(name);

/** Returns a setting if it is a number above zero, and otherwise null. */
export function positiveSetting(name) {
  const v = Number(setting(name));
  return v > 0 && Number.isFinite(v) ? v : null;
}

/** Writes an address. Settings that are null or empty are left out. */
export function href(page, id, settings = {}) {
  const query = String(new URLSearchParams(Object.entries(settings).filter(([, v]) => v != null && v !== "")));
  return `#/${page}${id ? `/${encodeURIComponent(id)}` : ""}${query && `?${query}`}`;
}

/** Changes some settings of the present address, without a new entry in the browser's history. */
export function remember(changes) {
  const { page, id, settings } = address();
  history.replaceState(history.state, "", href(page, id, { ...Object.fromEntries(settings), ...changes }));
  releaseSelected();
  if (!document.activeElement.matches("input")) getSelection().removeAllRanges();
}

export const serviceLink = (id, content, settings) => el("a", { href: href("service", id, settings), "data-key": id }, content);
export const incidentLink = (id, ...content) => el("a", { href: href("incident", id), "data-key": `incident ${id}` }, content);
