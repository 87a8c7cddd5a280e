// Turns numbers and names into words. An unknown number is null.

export const UNKNOWN = "–";

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const nines = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 2 });
let dayAndTime; // slow to make, and the overview does without it

export const number = (v) => (v == null ? UNKNOWN : threeDigits.format(v));
export const percent = (v, decimals = 0) => (v == null ? UNKNOWN : `${(100 * v).toFixed(decimals)}%`);
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
export const clock = (seconds) => new Date(seconds * 1000).toTimeString().slice(0, 8);
export const unix = (text) => Date.parse(text) / 1000;

export function moment(seconds) {
  dayAndTime ??= new Intl.DateTimeFormat(undefined, {
    month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23",
  });
  return dayAndTime.format(seconds * 1000);
}

export function duration(seconds) {
  if (seconds < 120) return `${number(seconds)} s`;
  if (seconds < 3600) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${number(Math.round(seconds / 360) / 10)} h` : `${Math.round(seconds / 86400)} days`;
}

function bytes(v) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, v)) / 10));
  return `${number(v / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** Writes a value of a metric with its unit. */
export function value(metric, v) {
  if (v == null) return UNKNOWN;
  switch (metric.replace(/_limit$/, "")) {
    case "response_time":
    case "queue_wait":
      return Math.abs(v) < 0.9995 ? `${number(v * 1000)} ms` : `${number(v)} s`;
    case "throughput":
    case "workload":
      return `${number(v)}/s`;
    case "availability":
    case "gc_time":
      return nines.format(v);
    case "cpu":
    case "steal":
      return `${number(v)} ${v === 1 ? "core" : "cores"}`;
    case "memory":
    case "rss":
    case "heap":
      return bytes(v);
    case "disk_read":
    case "disk_write":
    case "net_rx":
    case "net_tx":
      return `${bytes(v)}/s`;
    default:
      return number(v);
  }
}

/** Writes a band, with the unit once if both edges have the same. */
export function band(metric, { low, high }) {
  if (low == null || high == null) return "";
  const [from, to] = [value(metric, low), value(metric, high)];
  const unit = (text) => text.replace(/^[-\d.,]+/, "");
  return `${unit(from) === unit(to) ? from.slice(0, from.length - unit(from).length) : from} – ${to}`;
}

export const metricOf = (series) => series.slice(series.lastIndexOf("/") + 1);
export const vmOf = (series) => series.split("/", 1)[0];

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Writes "response_time" as "Response time". */
export const title = (metric) => capital(metric.replaceAll("_", " "));

/** Shortens the name of an input as seen from a service: its own have no prefix. */
export const input = (series, id) => (series === `${id}/${metricOf(series)}` ? `own ${metricOf(series)}` : series);
