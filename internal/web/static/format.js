// Turns numbers and names into words. An unknown number is null, and a time is in Unix seconds.

export const UNKNOWN = "–";

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const nines = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 3 });
const share = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });

export const number = (v) => (v == null ? UNKNOWN : threeDigits.format(v));
export const whole = (v) => Math.round(v).toLocaleString("en");
export const percent = (v, decimals = 0) => (v == null ? UNKNOWN : `${(100 * v).toFixed(decimals)}%`);
export const chance = (p) => (p != null && p < 0.01 ? "<1%" : p > 0.99 ? ">99%" : percent(p));
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const unix = (text) => Date.parse(text) / 1000;
export const clock = (time) => new Date(time * 1000).toTimeString().slice(0, 8);
export const day = (time) => new Date(time * 1000).toDateString().slice(4, 10).replace(" 0", " ");
export const moment = (time) => `${day(time)}, ${clock(time)}`;

/** Writes a time, without the day if that is the same as now. */
export const when = (time, now) => (day(time) === day(now) ? clock(time) : moment(time));

export function duration(seconds) {
  if (seconds < 120) return `${number(seconds)} s`;
  if (seconds < 3600) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${number(Math.round(seconds / 360) / 10)} h` : `${Math.round(seconds / 86400)} days`;
}

function bytes(v) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, v)) / 10));
  return `${number(v / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** Writes a value in each unit that a descriptor can have. */
export const units = {
  seconds: (v) => (Math.abs(v) < 0.9995 ? `${number(v * 1000)} ms` : `${number(v)} s`),
  ratio: (v) => (v > 0.99 || v < 0.01 ? nines : share).format(v),
  per_second: (v) => `${number(v)}/s`,
  cores: (v) => `${number(v)} ${v === 1 ? "core" : "cores"}`,
  bytes,
  bytes_per_second: (v) => `${bytes(v)}/s`,
};

let descriptors = new Map();
let complete = false;

/** Takes the document of the endpoint "descriptors". */
export function describeWith(document) {
  descriptors = new Map(Object.entries(document));
  complete = true;
}

/** Reports whether every metric so far had a descriptor. A reload of the daemon can add metrics. */
export const described = () => complete;

export function describe(metric) {
  complete &&= descriptors.has(metric);
  return descriptors.get(metric) ?? { title: metric.replaceAll("_", " ") };
}

export const title = (metric) => (describe(metric).quantile ? describe(metric).title : capital(describe(metric).title));

/** Is like title, but writes a percentile as "p99". */
export const shortTitle = (metric) => (describe(metric).quantile ? `p${number(100 * describe(metric).quantile)}` : title(metric));

/** Writes a value of a metric with its unit. */
export const value = (metric, v) => (v == null ? UNKNOWN : (units[describe(metric).unit] ?? number)(v));

/** Writes the measurement of a QoS, which may be known only as a lower bound. */
export const measured = (q) => (q?.at_least ? `≥ ${value(q.metric, q.at_least)}` : value(q?.metric, q?.measured));

/** Writes a band, with the unit once if both edges have the same. */
export function band(metric, { low, high }) {
  if (low == null || high == null) return "";
  const [from, to] = [value(metric, low), value(metric, high)];
  const unit = (text) => text.replace(/^[-\d.,]+/, "");
  return `${unit(from) === unit(to) ? from.slice(0, from.length - unit(from).length) : from} – ${to}`;
}

/** Writes an objective, as in "≤ 300 ms". */
export const bound = (metric, threshold) => `${describe(metric).lower_is_worse ? "≥" : "≤"} ${value(metric, threshold)}`;

export const metricOf = (series) => series.slice(series.lastIndexOf("/") + 1);
export const ownerOf = (series) => series.slice(0, series.lastIndexOf("/"));
export const vmOf = (series) => series.split("/", 1)[0];
export const vmName = (vm) => (vm === "@host" ? "the host" : vm);

/** Writes "shop/cpu" as "CPU of shop". */
export const series = (name) => `${describe(metricOf(name)).title} of ${vmName(ownerOf(name))}`;

/** Names what a VM runs short of: a series, or "unmeasured" if it slows with load while every series has room. */
export const resource = (name) => (name.includes("/") ? series(name) : "something that is not measured");

/** Shortens the name of an input as seen from a service: its own have no prefix. */
export const input = (name, id) => (ownerOf(name) === id ? `own ${metricOf(name)}` : name);

/** Says what an accepted step in a QoS was. */
export function change({ metric, changed }) {
  return `${describe(metric).title} went from ${value(metric, changed.from)} to ${value(metric, changed.to)}, which is now its baseline.`;
}
