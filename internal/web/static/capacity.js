// The size of every VM for a chosen load and date, and what runs out in the next weeks.

import { positiveSetting, remember, setting } from "./address.js";
import { asker } from "./ask.js";
import { get, isReport, report } from "./data.js";
import { card, choice, el, empty, heading, muted, name, notes } from "./dom.js";
import { numberField } from "./field.js";
import { fill } from "./fill.js";
import * as format from "./format.js";
import { advisedSize, basis, differing, growthText, headroomSentence, headroomText, peakTable, shortageItem, size, verdict } from "./sizing.js";

export function capacityView() {
  let host;
  const [list, shortages, loads] = [el("div.stack.sizes"), el("div"), el("div")];
  const load = numberField("Load, as a multiple of that seen", { name: "load", value: setting("load"), placeholder: "1", oninput: () => change({ load: load.input.value }) });
  const date = el("input", { type: "date", name: "date", value: setting("date"), oninput: () => change({ date: date.value }) });
  const ask = asker(([headroom, advice]) => fill(list, cards(headroom, advice)), (text) => fill(list, empty(text)));

  function change(settings) {
    remember(settings);
    if (host) advise();
  }

  function advise() {
    if (isReport) {
      const factors = Object.keys(report.advice.recommend).map(Number).sort((a, b) => a - b);
      fill(loads, choice("Load", factors.map((f) => [f, `${f}×`]), positiveSetting("load") ?? 1, (factor) => change({ load: factor })));
    }
    const { value = 1, problem } = isReport ? { value: positiveSetting("load") ?? 1 } : load.read();
    if (problem || date.validity.badInput) return ask.drop(problem ?? "The date is incomplete.");
    const query = new URLSearchParams({ workload_factor: value, ...(date.value && { date: date.value }) });
    return ask(String(query), () => Promise.all([get("headroom"), get("recommend", query).catch((error) => (error.status === 409 ? [] : Promise.reject(error)))]));
  }

  const subtitle = "The smallest size that is safe for all of each VM's history. qosd only advises: it never changes a VM.";
  const fields = isReport ? loads : [load.element, el("label.field", null, el("span", null, "With its trend until"), date)];
  return {
    page: "capacity",
    title: "Capacity",
    element: el("div", null, el("div.heading", null, heading("Capacity", subtitle), el("div.fields", null, fields)), el("div.stack", null, card("Running out", null, shortages), list)),
    async load(latest) {
      host = latest;
      const [found] = await Promise.all([get("shortages"), advise()]);
      fill(shortages, found.length > 0
        ? el("ol.events", null, found.map((s) => shortageItem(s, host)))
        : el("p", null, muted("No trend has been found that exhausts a VM or the host. Finding one takes a few weeks of history.")));
    },
    failed: () => ask.drop("There is no advice while the daemon cannot be asked."),
  };
}

/** Makes a card for each VM: those that need more first, and then by headroom. */
function cards(headroom, advice) {
  const vms = [...new Set([...advice, ...headroom].map(({ vm }) => vm))].map((vm) => ({
    vm, h: headroom.find((h) => h.vm === vm && !h.service), r: advice.find((r) => r.vm === vm),
  }));
  const short = ({ r }) => Boolean(r && differing(r, 1).length);
  const room = ({ h }) => (h?.known ? h.factor : Number.MAX_VALUE);
  vms.sort((a, b) => short(b) - short(a) || room(a) - room(b));
  return vms.length > 0 ? vms.map(vmCard) : empty("Still learning. A VM needs about ten intervals before its capacity is known.");
}

function vmCard({ vm, h, r }) {
  const fact = (label, content) => el("div", null, el("small", null, label), el("b", null, content));
  const services = r?.services ?? [];
  return el(
    "section.card", { "data-key": vm },
    el("div.facts", null,
      el("h2", null, name(vm), r && verdict(r)),
      fact("Present size", size(r?.current)),
      fact(r && r.workload_factor !== 1 ? `Advised size, at ${format.number(r.workload_factor)}× the load` : "Advised size", r ? advisedSize(r) : format.UNKNOWN),
      (h?.known || services.length > 0) && fact("Headroom now", headroomText(h)),
      h?.peak && fact("At the weekly peak", growthText(h.peak.factor)),
    ),
    notes([(h?.known || services.length > 0) && headroomSentence(h), r && basis(r), ...(r?.notes ?? [])].filter(Boolean)),
    services.length > 0 && el("details", null, el("summary", null, "Predicted response times"), peakTable(r, services)),
  );
}
