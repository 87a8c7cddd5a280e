// Headroom and sizing: for every VM as a page, and for one service as a card.

import { get, Refusal } from "./data.js";
import { badge, el, empty, fill, muted, name, notes, serviceLink, table } from "./dom.js";
import * as format from "./format.js";

const LOW = 1.2; // times the recent load, as in the shipped alert

/** Writes headroom as the growth of load that it allows. */
export function headroomText(h) {
  if (!h?.known) return format.UNKNOWN;
  if (h.factor < 1) return el("span.text.bad", null, "none");
  const text = h.factor < 2 ? `+${format.percent(h.factor - 1)}` : `${format.number(Number(h.factor.toFixed(1)))}×`;
  return h.factor < LOW ? el("span.text.warn", null, text) : text;
}

function headroomSentence(h) {
  if (!h?.known) return `Headroom is not known. ${h?.note ?? "The VM has no queueing model yet."}`;
  const end = h.limit === "saturation" ? "The VM saturates" : `The ${h.limit.replaceAll("_", " ")} objective is missed`;
  return [
    `${end} from `, el("b", null, format.value("workload", h.max_workload)), `; the recent load is ${format.value("workload", h.workload)}.`,
    h.resource && [" ", el("b", null, name(h.resource)), " runs out first."],
    h.extrapolated && " That load lies outside what was seen.",
    h.note && muted(` ${h.note}`),
  ];
}

const size = (s) => [s.vcpus && format.count(Number(s.vcpus.toFixed(2)), "vCPU"), s.threads && format.count(s.threads, "thread")].filter(Boolean).join(", ") || format.UNKNOWN;

function verdict(r) {
  if (!r.feasible) return badge("quiet", "No advice");
  const [vcpus, threads] = ["vcpus", "threads"].map((key) => (r.recommended[key] ?? 0) - (r.current[key] ?? 0));
  if (vcpus > 0 || threads > 0) return badge("warn", vcpus > 0 ? "Needs more vCPUs" : "Needs more threads");
  if (vcpus < 0) return badge("info", "vCPUs to spare");
  return badge("good", threads < 0 ? "Threads to spare" : "Right size");
}

function sizing(r, services) {
  const time = (prediction) => format.value("response_time", prediction.response_time.value);
  const columns = [
    { title: "Service at peak load", cell: (c) => serviceLink(`${r.vm}/${c.service}`, name(c.service)) },
    { title: "Objective", kind: "number", cell: (c) => format.value("response_time", c.objective) },
    { title: "Present size", kind: "number", cell: (c) => time(c.before) },
    r.feasible && { title: "Advised size", kind: "number", cell: (c) => time(c.after) },
  ];
  return [services.length > 0 && table(columns, services), notes(r.notes)];
}

/** Returns the sizing of one VM, or of all, or why there is none. */
export async function recommendations(vm) {
  try {
    return { list: (await get("recommend", vm ? { vm } : {})) ?? [] };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { list: [], why: error.message };
  }
}

/** Returns the content of a service's card. */
export function serviceCapacity(detail, { list, why }) {
  const r = list.find((r) => r.vm === detail.vm);
  return [
    el("p", null, headroomSentence(detail.headroom)),
    r ? [
      el("p", null, verdict(r), " At the VM's peak of ", format.value("workload", r.peak_workload), ", ", name(r.vm),
        r.feasible ? [" needs ", el("b", null, size(r.recommended)), `. It has ${size(r.current)}.`] : ` has ${size(r.current)}.`),
      sizing(r, (r.services ?? []).filter((c) => c.service === detail.service)),
    ] : el("p", null, muted(`There is no sizing advice${why ? `: ${why}` : " yet"}.`)),
  ];
}

export function capacityView() {
  const list = el("div.stack");
  const open = new Set();
  const subtitle = "How far each VM's load can grow at its recent mix of requests and steal, and the fewest vCPUs and threads that meet its objectives at peak load. qosd only advises: it never changes a VM.";
  return {
    page: "capacity",
    title: "Capacity",
    element: el("div", null, el("div.heading", null, el("div", null, el("h1", null, "Capacity"), el("p.subtitle", null, subtitle))), list),
    async load() {
      const [headroom, advice] = await Promise.all([get("headroom"), recommendations()]);
      const tightness = (h) => (h.known ? h.factor : Number.MAX_VALUE);
      const vms = headroom.filter((h) => !h.service).sort((a, b) => tightness(a) - tightness(b));
      const cards = vms.map((h) => vmCard(h, advice.list.find((r) => r.vm === h.vm), open));
      fill(list, cards.length ? cards : empty("Still learning. A VM needs about ten intervals with traffic before its capacity is known."));
    },
  };
}

function vmCard(h, r, open) {
  const fact = (label, content) => el("div", null, el("small", null, label), el("b", null, content));
  const details = r && el("details", { open: open.has(h.vm) ? "" : null, ontoggle: () => (details.open ? open.add(h.vm) : open.delete(h.vm)) },
    el("summary", { "data-key": `vm ${h.vm}` }, "Predicted response times"), sizing(r, r.services ?? []));
  return el(
    "section.card", null,
    el("div.facts", null,
      el("h2", null, name(h.vm), r && verdict(r)),
      fact("Headroom", headroomText(h)),
      fact("Peak load", format.value("workload", r?.peak_workload)),
      fact("Present size", size(r?.current ?? {})),
      fact("Advised size", r?.feasible ? size(r.recommended) : format.UNKNOWN),
    ),
    el("p.subtitle", null, headroomSentence(h)),
    details,
  );
}
