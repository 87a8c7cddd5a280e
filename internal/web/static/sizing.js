// Headroom, sizes and shortages in words.

import { href, serviceLink } from "./address.js";
import { badge, el, event, muted, name, table, toned } from "./dom.js";
import * as format from "./format.js";

const LOW = 1.2; // times the recent load, as in the shipped alert
const rate = (v) => format.value("workload", v);

/** Writes a multiple of the load as the growth that it allows. */
export function growthText(factor) {
  if (factor < 1) return toned("bad", "none");
  return toned(factor < LOW && "warn", factor < 2 ? `+${format.percent(factor - 1)}` : `${format.number(Number(factor.toFixed(1)))}×`);
}

export const headroomText = (h) => (h?.known ? growthText(h.factor) : format.UNKNOWN);

/** Explains the headroom of a VM, or of one service. Each has its own load. */
export function headroomSentence(h) {
  const peak = h?.peak && [` At the usual weekly peak of ${rate(h.peak.workload)}, the headroom is `, el("b", null, growthText(h.peak.factor)), "."];
  if (!h?.known) return [`Headroom at the present load is not known. ${h?.note ?? "The VM has no queueing model yet."}`, peak];
  const end = h.limit === "saturation" ? "The VM saturates" : `The objective for ${format.describe(h.limit).title} is missed`;
  return [
    `${end} once ${h.service ? "this service gets" : "the VM's services together get"} `, el("b", null, rate(h.max_workload)), `; the recent load is ${rate(h.workload)}.`,
    h.resource && [" ", el("b", null, name(format.capital(format.resource(h.resource)))), " runs out first."],
    peak,
    h.extrapolated && " That load lies outside what was seen.",
    h.note && muted(` ${h.note}`),
  ];
}

const parts = [
  { key: "vcpus", noun: "vCPUs", write: (v) => format.count(Number(v.toFixed(2)), "vCPU") },
  { key: "memory", noun: "memory", write: format.units.bytes },
  { key: "threads", noun: "threads", write: (v) => format.count(v, "thread") },
];

export const size = (s) => parts.filter((p) => s?.[p.key]).map((p) => p.write(s[p.key])).join(", ") || format.UNKNOWN;

export function advisedSize(r) {
  // The advice on memory holds even where no number of vCPUs meets the objectives.
  return r.feasible ? `${r.at_least ? "at least " : ""}${size(r.recommended)}` : size({ memory: r.recommended.memory });
}

/** Returns the parts of a size that should grow (sign 1) or can shrink (sign -1). Both values must be known. */
export const differing = (r, sign) => parts.filter(({ key }) => r.current[key] && r.recommended[key] && Math.sign(r.recommended[key] - r.current[key]) === sign);

export function verdict(r) {
  const nouns = (sign) => differing(r, sign).map((p) => p.noun).join(" and ");
  if (nouns(1)) return badge("warn", `Needs more ${nouns(1)}`);
  if (!r.feasible) return badge("quiet", "No advice");
  if (r.at_least) return badge("warn", "May need more", "Saturation hid part of the demand.");
  return nouns(-1) ? badge("info", `Can give up ${nouns(-1)}`) : badge("good", "Right size");
}

/** Says which period and peak the advice rests on. */
export function basis({ basis: b, peak_workload: load }) {
  return b && [
    `The advice rests on ${format.duration(format.unix(b.to) - format.unix(b.from))} of history`,
    b.peak && `, with a peak of ${format.value("cpu", b.peak_cpu)} on ${format.moment(format.unix(b.peak))}`,
    load > 0 && `, and is for ${rate(load)} on the whole VM`, ".",
  ];
}

/** Lists some services' response times at the peak. */
export function peakTable(r, services) {
  const time = (prediction) => format.value("response_time", prediction.response_time.value);
  const columns = [
    { title: "Response time at the peak", cell: (c) => serviceLink(`${r.vm}/${c.service}`, name(c.service)) },
    { title: "Objective", kind: "number", cell: (c) => format.value("response_time", c.objective) },
    { title: "Present size", kind: "number", cell: (c) => time(c.before) },
    r.feasible && { title: r.at_least ? "Advised size, at best" : "Advised size", kind: "number", cell: (c) => time(c.after) },
  ];
  return services.length > 0 && table(columns, services, (c) => c.service);
}

/** Makes a line of a list of events. Its link leads to the sizes for that date. */
export function shortageItem(s, host) {
  const [date, id] = [format.unix(s.date), `${s.vm}/${s.service}`];
  const who = el("a", { href: href("capacity", "", { date: s.date.slice(0, 10) }) }, name(s.vm === "@host" ? "The host" : s.vm));
  const what = s.service
    ? [serviceLink(id, name(id)), ` misses its objective for ${format.describe(s.metric).title}.`]
    : [who, s.what === "objective" ? " misses an objective." : ` runs out of ${format.describe(s.what).title}.`];
  const band = s.latest ? `Between ${format.day(format.unix(s.earliest))} and ${format.day(format.unix(s.latest))}` : `${format.day(format.unix(s.earliest))} at the earliest`;
  const growth = el("small", null, `${band}, growing by ${format.percent(s.weekly_growth, 1)} a week.`);
  return event(`${s.vm} ${s.what}`, format.day(date), date > host.now ? `in ${format.duration(date - host.now)}` : "already", what, growth);
}
