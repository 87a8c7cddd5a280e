// The stretch of time that the reader has zoomed in on. It is kept in the address.

import { positiveSetting, remember } from "./address.js";
import { el } from "./dom.js";
import * as format from "./format.js";

const FEWEST_INTERVALS = 4;

/** Returns [from, to], or null. */
export function zoomed() {
  const [from, to] = [positiveSetting("from"), positiveSetting("to")];
  return from && to > from ? [from, to] : null;
}

/** Keeps a range, widened if it has too few intervals to draw. Null goes back. */
export function zoomTo(range, host) {
  const lack = range ? Math.max(0, FEWEST_INTERVALS * host.interval_seconds - (range[1] - range[0])) / 2 : 0;
  remember({ from: range && Math.floor(range[0] - lack), to: range && Math.ceil(range[1] + lack) });
}

export const resetButton = (zoom) => zoomed() && el("button", { "data-key": "reset zoom", onclick: () => zoom(null) }, "Reset zoom");

/** Returns the query for a range, with enough around it for lines to reach its edges and for the forecast to start. */
export function around([from, to], host) {
  const margin = Math.ceil(2 * host.interval_seconds);
  return { from: Math.max(1, Math.floor(Math.min(from, host.now)) - margin), to: Math.ceil(to) + margin };
}

/** Returns [from, to] of an incident. Its times are those at which intervals end. */
export const spanOf = (incident, host) => [format.unix(incident.start) - host.interval_seconds, format.unix(incident.end ?? host.time)];
