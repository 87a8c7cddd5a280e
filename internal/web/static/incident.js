// One incident: its cause, and charts of what suffered beside the evidence.

import { asker } from "./ask.js";
import { Chart } from "./chart.js";
import { get, isReport } from "./data.js";
import { badge, card, el, muted, name, stacked, table, tile } from "./dom.js";
import { fill } from "./fill.js";
import * as format from "./format.js";
import { causeText, lasted, otherCauses, sufferer } from "./incidents.js";
import { drawTrack } from "./track.js";
import { around, resetButton, spanOf, zoomed, zoomTo } from "./zoom.js";

const MOST_CHARTS = 4; // of symptoms and evidence together
const reasons = { outage: "Down", no_answer: "No answer", missed_objective: "Objective missed", anomaly: "Anomaly", starved: "Starved" };

export function incidentView(id) {
  let host, incident, closed;
  let panels = [];
  const [top, why, tiles, controls, charts, symptoms] = [el("div.heading"), el("section.card"), el("div.tiles"), el("div.controls"), el("div.pair.charts"), el("div")];
  const ask = asker(draw, (text) => panels.forEach((p) => p.chart.say(text, zoom)));

  /** Returns the incident with the time before and after it, which shows what is usual. */
  function whole() {
    const [from, to] = spanOf(incident, host);
    const margin = Math.max(to - from, 30 * host.interval_seconds);
    return [Math.floor(from - margin), Math.ceil(Math.min(host.now, to + margin / 2))];
  }

  function zoom(range) {
    zoomTo(range, host);
    load();
  }

  function load() {
    const [range, wanted] = [zoomed() ?? whole(), charted(incident)];
    fill(controls, el("div.zoom", null, resetButton(zoom) || muted("The incident is shaded. Drag across a chart to zoom.")));
    const query = [...wanted.map((s) => ["name", s.series]), ...Object.entries(around(range, host))];
    return wanted.length > 0 && ask(String(zoomed()), async () => ({ range, wanted, ...(await get("series", query)) }));
  }

  function draw({ range, wanted, series }) {
    if (String(panels.map((p) => p.series)) !== String(wanted.map((s) => s.series))) {
      for (const p of panels) p.chart.close();
      panels = wanted.map((s) => ({ series: s.series, title: el("div"), chart: new Chart(format.series(s.series), 200) }));
      charts.replaceChildren(...panels.map((p) => el("section.card", null, p.title, p.chart.element)));
    }
    for (const [i, s] of wanted.entries()) {
      const metric = format.metricOf(s.series);
      fill(panels[i].title, el("h2", null, el("span", null, `${format.title(metric)} of `, sufferer(format.ownerOf(s.series), linkTo(s, range))), s.reason ? badge("bad", reasons[s.reason] ?? s.reason) : badge("info", "Evidence")));
      drawTrack(panels[i].chart, series.find((t) => t.series === s.series), { metric, range, zoom, now: host.now, objective: s.objective, usual: s.usual, incidents: [spanOf(incident, host)] });
    }
  }

  const element = el("div", { hidden: "" }, top, el("div.stack", null, why, tiles, el("div", null, controls, charts), card("What suffered", null, symptoms)));
  return {
    page: "incidents",
    title: `Incident ${id}`,
    element,
    async load(latest) {
      const found = incident?.end ? incident : await get("incident", { id });
      if (closed) return;
      [host, incident, element.hidden] = [latest, found, false];
      const state = incident.end ? badge("quiet", "Ended") : badge("bad", isReport ? "Open at the end" : "Ongoing");
      fill(top, el("h1.summary", null, state, " ", name(incident.summary)));
      fill(why, causeText(incident.causes[0]), otherCauses(incident.causes));
      fill(tiles, figures(incident, host));
      fill(symptoms, symptomTable(incident, whole()));
      await load();
    },
    close() {
      closed = true;
      ask.drop();
      for (const p of panels) p.chart.close();
    },
  };
}

const linkTo = (s, [from, to]) => ({ qos: format.metricOf(s.series), from, to });

/** Picks the series to draw: the worst symptom, then the evidence, then symptoms in other metrics. */
function charted({ symptoms, causes }) {
  const distinct = (list, key) => list.filter((s, i) => list.findIndex((other) => key(other) === key(s)) === i);
  const [worst, ...others] = distinct(symptoms, (s) => format.metricOf(s.series));
  const evidence = (causes[0]?.evidence ?? []).map((e) => symptoms.find((s) => s.series === e.series) ?? e);
  return distinct([worst, ...evidence, ...others].filter(Boolean), (s) => s.series).slice(0, MOST_CHARTS);
}

function figures(incident, host) {
  const [start, end] = [format.unix(incident.start), incident.end && format.unix(incident.end)];
  const ago = (time) => (isReport ? format.day(time) : `${format.day(time)}, ${format.duration(host.now - time)} ago`);
  const { requests_affected: requests, requests_failed: failed } = incident;
  const [services, vms] = [incident.services.filter((id) => id.includes("/")), new Set(incident.services.map(format.vmOf))];
  return [
    tile("Began", format.clock(start), ago(start)),
    tile(end ? "Lasted" : "Has lasted", format.duration(lasted(incident, host)), end ? `until ${format.when(end, start)}` : "and goes on"),
    tile("Affected", format.count(services.length || vms.size, services.length ? "service" : "VM"), services.length > 0 && `on ${format.count(vms.size, "VM")}`),
    requests >= 1 && tile("Requests affected", format.whole(requests), failed >= 1 ? `${format.whole(failed)} failed` : "none failed"),
  ];
}

function symptomTable(incident, range) {
  const value = (key) => (s) => format.value(format.metricOf(s.series), s[key]);
  return table([
    { title: "Service or VM", cell: (s) => stacked(sufferer(format.ownerOf(s.series), linkTo(s, range)), format.describe(format.metricOf(s.series)).title) },
    { title: "Trouble", kind: "medium", cell: (s) => badge("bad", reasons[s.reason] ?? s.reason) },
    { title: "Since", kind: "number medium", cell: (s) => format.when(format.unix(s.since), format.unix(incident.start)) },
    { title: "Usual", kind: "number", cell: value("usual") },
    { title: "Worst", kind: "number strong", cell: value("worst") },
    { title: "Objective", kind: "number medium", cell: value("objective") },
  ], incident.symptoms, (s) => s.series);
}
