// Error budgets: how much is left, and how fast it is being spent.

import { bar, stacked, table, toned } from "./dom.js";
import * as format from "./format.js";

const tone = (b) => b.at_risk && (b.remaining < 0 || b.burn === "fast" ? "bad" : "warn");

export const budgetLeft = (b) => (b ? toned(tone(b), b.remaining < 0 ? "spent" : format.percent(b.remaining)) : format.UNKNOWN);

/** Says what is wrong with a budget that is at risk. */
export function budgetTrouble(b, host) {
  const burn = b.burn_rates["1h"] > 1 && `burning at ${format.number(b.burn_rates["1h"])}× the allowed rate`;
  const end = b.runs_out && `runs out in ${format.duration(Math.max(0, format.unix(b.runs_out) - host.now))}`;
  const spent = b.remaining < 0 && `${format.whole(b.bad)} bad requests, where ${format.whole(b.allowed)} are allowed`;
  return `${[spent, burn, end].filter(Boolean).join("; ") || "burning faster than allowed"}.`;
}

/** Says over what time a budget was counted, which is less than its window while the history is short. */
export function budgetWindow(b, host) {
  const since = format.unix(b.since);
  return host.now - since < 0.95 * b.window_seconds ? `since ${format.moment(since)}` : `over ${format.duration(b.window_seconds)}`;
}

export function budgetTable(budgets, host) {
  const share = (b) => format.units.ratio(b.target);
  const burn = (window) => ({
    title: `Burn, ${window}`, kind: "number medium", help: "At 1×, the budget lasts for exactly its window",
    cell: (b) => (b.burn_rates[window] == null ? format.UNKNOWN : `${format.number(b.burn_rates[window])}×`),
  });
  return table([
    { title: "Objective", cell: (b) => stacked(`${format.title(b.metric)} ${format.bound(b.metric, b.threshold)}`, `${share(b)} of requests good in ${format.duration(b.window_seconds)}`) },
    { title: "Left", kind: "number strong", cell: (b) => [budgetLeft(b), bar(b.remaining)] },
    { title: "Bad requests", kind: "number", cell: (b) => stacked(`${format.whole(b.bad)} (${format.whole(b.allowed)} allowed)`, budgetWindow(b, host)) },
    burn("1h"), burn("6h"), burn("3d"),
    { title: "Runs out", kind: "number medium", help: "If the present burn goes on", cell: (b) => (b.runs_out ? format.moment(format.unix(b.runs_out)) : format.UNKNOWN) },
  ], budgets, (b) => b.metric);
}
