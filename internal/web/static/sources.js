// Where the measurements come from, why one source is failing, and what to do.

import { get } from "./data.js";
import { badge, el, empty, heading, name, table } from "./dom.js";
import { fill } from "./fill.js";
import * as format from "./format.js";

export function sourcesView() {
  const list = el("div.stack");
  const subtitle = ["What qosd read in the last interval. ", el("code", null, "qosd check"), " tries each source on demand."];
  return {
    page: "sources",
    title: "Sources",
    element: el("div", null, el("div.heading", null, heading("Sources", subtitle)), list),
    async load() {
      const { sources } = await get("sources");
      const troubled = sources.filter((s) => !s.up || s.problem);
      fill(list, troubled.map(problem), sources.length ? el("div.card.flush", null, table(columns, sources)) : empty("There are no sources."));
    },
  };
}

function state(source) {
  if (!source.up) return badge("bad", "Down");
  return source.problem ? badge("warn", "Incomplete") : badge("good", "Up");
}

function problem(source) {
  const what = [source.kind, source.name, source.vm ? `of ${source.vm}` : "of the host"].filter(Boolean).join(" ");
  return el(
    "section.card", { "data-key": what },
    el("h2", null, state(source), name(what)),
    el("dl.why", null,
      el("dt", null, "Why"), el("dd", null, source.problem || "It did not answer."),
      el("dt", null, "What to do"), el("dd", null, source.advice || "Run qosd check on this host."),
    ),
  );
}

const columns = [
  { title: "VM", cell: (s) => name(s.vm || "(host)") },
  { title: "Source", cell: (s) => name(`${s.kind} ${s.name}`) },
  { title: "State", cell: state },
  { title: "Took", kind: "number", cell: (s) => format.units.seconds(s.duration_seconds) },
  { title: "Services left out", kind: "number medium", help: "Kept out by a filter or the cap", cell: (s) => String(s.services_left_out) },
];
