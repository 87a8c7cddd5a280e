// The main chart of a service, with its controls. It fetches what it shows, so zooming in brings detail.

import { positiveSetting, remember, setting } from "./address.js";
import { asker } from "./ask.js";
import { Chart } from "./chart.js";
import { get, isReport } from "./data.js";
import { choice, el, muted, name } from "./dom.js";
import { fill } from "./fill.js";
import * as format from "./format.js";
import { causeText, otherCauses } from "./incidents.js";
import { drawTrack } from "./track.js";
import { around, resetButton, spanOf, zoomed, zoomTo } from "./zoom.js";

const SPANS = [[1800, "30 min"], [7200, "2 h"], [21600, "6 h"], [86400, "24 h"], [604800, "7 d"], ["all", "All"]];

const chosenSpan = () => positiveSetting("span") ?? (isReport || setting("span") === "all" ? "all" : 7200);
const span = () => Number(chosenSpan()) || Infinity;

/** Makes the chart of a service. onChange is called when it has other data or shows another time. */
export function timeline(id, onChange) {
  const chart = new Chart("Measured, expected and forecast values over time", 320);
  const [controls, explanation] = [el("div.controls"), el("div.explanation", { "aria-live": "polite" })];
  let host, fetched, problem;
  const ask = asker((answer) => arrive(answer, null), (text) => arrive(null, text));
  const explain = asker(
    (e) => fill(explanation, el("p", null, el("b", null, name(e.summary)), e.trouble > 0 && muted(` The worst of it was from ${format.when(format.unix(e.from), host.now)} to ${format.when(format.unix(e.to), host.now)}.`)), e.causes.length > 0 && causeText(e.causes[0]), otherCauses(e.causes)),
    (text) => fill(explanation, el("p", null, muted(text))),
  );

  function arrive(...outcome) {
    [fetched, problem] = outcome;
    onChange();
  }

  function load() {
    const [key, now] = [String(zoomed() ?? span()), host.now];
    const [from, to] = zoomed() ?? [Math.max(1, now - span()), now];
    // A long history is dear to read, and a new sample moves it by less than a pixel.
    const shown = to - Math.max(from, fetched?.start);
    if (key === fetched?.key && now >= fetched.now && (to < fetched.now || (shown > 86400 && now - fetched.now < shown / 1000))) return ask(key, async () => fetched);
    const query = { service: id, ...around([from, to], host) };
    return ask(key, async () => {
      const [{ qos }, { incidents }] = await Promise.all([get("history", query), get("incidents", { ...query, limit: 1000 })]);
      return { key, now, qos, incidents, start: Math.min(now, ...qos.map((t) => t.time[0] ?? now)) };
    });
  }

  function change(settings) {
    remember(settings);
    onChange();
  }

  function zoom(range, settings = {}) {
    zoomTo(range, host);
    explain.drop();
    fill(explanation);
    change(settings);
    load();
  }

  /** Draws a QoS, and returns its track and the past that is shown. */
  function show(target) {
    const { metric } = target;
    const track = fetched?.qos.find((t) => t.metric === metric);
    const from = zoomed()?.[0] ?? Math.min(host.now - 60, Math.max(fetched?.start ?? 0, host.now - span()));
    // Unless it is zoomed in on, the future takes at most a third of the width.
    const outlook = target.outlook.filter((o, i) => o.value != null && !isReport && (zoomed() || i === 0 || o.ahead_seconds <= (host.now - from) * 0.55));
    const range = zoomed() ?? [from, host.now + (outlook.at(-1)?.ahead_seconds ?? 0)];
    const past = setting("past") === "forecast" ? "forecast" : "expected";
    if (problem) chart.say(problem, zoom);
    const logarithmic = fetched && drawTrack(chart, track, {
      metric, range, outlook, past, zoom, now: host.now, scale: setting("scale"), objective: target.objective,
      incidents: fetched.incidents.map((incident) => spanOf(incident, host)), changed: target.changed && format.unix(target.changed.time),
    });
    const why = () => explain(String(range), () => get("explain", { service: id, from: range[0], to: range[1] }));
    fill(controls,
      choice("Time range", SPANS, zoomed() ? null : chosenSpan(), (chosen) => zoom(null, { span: chosen })),
      el("div.zoom", null,
        resetButton(zoom) || el("span.muted.medium", null, "Drag across the chart to zoom."),
        zoomed() && !isReport && range[0] < host.now && el("button", { "data-key": "explain", onclick: why }, "What changed here?"),
      ),
      choice("Compare with", [["expected", "Expected"], ["forecast", "Past forecasts"]], past, (chosen) => change({ past: chosen })),
      !format.describe(metric).linear && choice("Scale", [["linear", "Linear"], ["log", "Log"]], logarithmic ? "log" : "linear", (scale) => change({ scale })),
    );
    return { track, range: [Math.min(range[0], host.now - 1), Math.min(host.now, range[1])] };
  }

  return {
    element: el("section.card.timeline", null, controls, chart.element, explanation),
    show,
    metrics: () => fetched?.qos.map((t) => t.metric) ?? [],
    load(latest) {
      host = latest;
      return load();
    },
    close() {
      ask.drop();
      chart.close();
    },
  };
}
