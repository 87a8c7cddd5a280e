// Response time against load, with controls for the load and the limits.

import { band, Chart, dots, edge, line, scale, tooltip } from "./chart.js";
import { get, isReport } from "./data.js";
import { badge, el, fill, name, notes, table } from "./dom.js";
import * as format from "./format.js";

const time = (v) => format.value("response_time", v);
const load = (v) => format.value("workload", v);

export function whatIfPanel(id) {
  const chart = new Chart("Response time against load", 340);
  const [limits, result, factorText] = [el("div.limits"), el("div.result", { "aria-live": "polite" }), el("output")];
  const slider = el("input", { type: "range", name: "load", min: 0.1, max: 5, step: 0.05, value: 1, oninput: ask });
  const reset = el("button", { type: "reset" }, "Reset");
  const form = el("form", { hidden: "", onsubmit: (event) => event.preventDefault(), onreset: () => setTimeout(ask) },
    el("label.slider", null, el("span", null, "Load on the VM"), factorText, slider), el("div.fields", null, limits, reset));
  const curves = new Map(); // of this interval, by query, so that the slider alone fetches none
  let [busy, again] = [false, false];

  /** Keeps one question in flight, and asks again if the controls moved meanwhile. */
  async function ask() {
    again = busy;
    if (busy) return;
    busy = true;
    try {
      await answer();
    } catch (error) {
      fill(result, el("p.text.bad", null, `No answer: ${error.message}.`));
      curves.clear();
      if (form.hidden) chart.say("There is no curve for this service.");
    }
    busy = false;
    if (again) await ask();
  }

  function curveOf(query) {
    if (!curves.has(String(query))) curves.set(String(query), get("curve", query));
    return curves.get(String(query));
  }

  async function answer() {
    const edited = [...limits.querySelectorAll("input")].filter((input) => input.value !== "" && input.value !== input.defaultValue);
    const query = [["service", id], ...edited.map((input) => ["set", `${input.name}=${input.value}`])];
    const [present, changed, a] = await Promise.all([
      curveOf(query.slice(0, 1)), curveOf(query), get("whatif", [...query, ["workload_factor", slider.value]]),
    ]);
    form.hidden = false;
    if (!isReport) showLimits(limits, a.limits ?? {}, format.vmOf(id), ask);
    fill(factorText, `${format.number(a.workload / a.baseline.workload || Number(slider.value))}× recent`);
    fill(result, comparison(a));
    chart.draw(picture(changed, a, edited.length > 0 ? present : null));
  }

  return {
    element: el("div.whatif", null, chart.element, el("div", null, form, result)),
    async load(detail) {
      curves.clear();
      if (detail.what_if) await ask();
      else chart.say("Still learning. What-if needs about ten intervals with traffic, and the VM's CPU use.");
    },
    close: () => chart.close(),
  };
}

/** Keeps a field for each limit, the VM's own first. One that was not edited follows the present value. */
function showLimits(container, present, vm, ask) {
  const foreign = ([series]) => format.vmOf(series) !== vm;
  for (const [series, value] of Object.entries(present).sort((a, b) => foreign(a) - foreign(b))) {
    const metric = format.metricOf(series);
    let input = [...container.querySelectorAll("input")].find((input) => input.name === series);
    if (!input) {
      const label = { cpu_limit: "vCPUs", threads_limit: "Threads", connections_limit: "Connections" }[metric] ?? metric;
      input = el("input", { type: "number", name: series, min: Number.isInteger(value) ? 1 : 0, step: Number.isInteger(value) ? 1 : "any", oninput: ask });
      container.append(el("label", null, el("span", null, `${label} of `, name(format.vmOf(series))), input));
    }
    input.defaultValue = value;
  }
}

function comparison(a) {
  const rows = [
    ["Load", (p) => load(p.workload)],
    ["Response time", (p) => [el("div", null, time(p.response_time.value)), el("small", null, format.band("response_time", p.response_time))]],
    ["Throughput", (p) => load(p.throughput.value)],
    ["Availability", (p) => format.value("availability", p.availability.value)],
    ["Busiest resource", (p) => (p.bottleneck ? [name(p.bottleneck), ` ${format.percent(p.utilisation)}`] : format.UNKNOWN)],
  ];
  return [
    table([
      { title: "", cell: ([label]) => label },
      { title: "Now", kind: "number", cell: ([, cell]) => cell(a.baseline) },
      { title: "What if", kind: "number strong", cell: ([, cell]) => cell(a) },
    ], rows),
    el("p.badges", null,
      a.saturated && badge("bad", "Saturated", "Requests arrive faster than the VM can serve them."),
      a.objective && (a.response_time.value > a.objective ? badge("bad", "Objective missed") : badge("good", "Objective met")),
      a.extrapolated && badge("warn", "Outside what was seen", "This load or these limits were never measured, so the queueing model extrapolates."),
    ),
    notes([...(a.notes ?? []), ...(isReport ? ["For other limits, run qosd whatif --trace."] : [])]),
  ];
}

/** Draws a curve, the answer on it, and the present curve if the limits differ. */
function picture(curve, a, present) {
  const columns = (points, ...picks) => [points.map((p) => p.workload), ...picks.map((pick) => points.map(pick))];
  const [value, low, high] = ["value", "low", "high"].map((key) => (p) => p.response_time[key]);
  const points = [...curve.points.filter((p) => p.workload !== a.workload), a].sort((p, q) => p.workload - q.workload);
  const measured = (curve.measured ?? []).toSorted((p, q) => p.workload - q.workload);
  const data = uPlot.join([
    columns(points, high, low, value, () => curve.objective ?? null),
    columns(present?.points ?? [], value),
    columns(measured, (m) => m.response_time),
    columns([a.baseline], value),
    columns([a], value),
  ]);
  const times = [...points.map(value), ...measured.map((m) => m.response_time), value(a.baseline), curve.objective];
  const spanGaps = true;
  return {
    data,
    series: [
      edge({ spanGaps }), edge({ spanGaps }), line("expected", { width: 2.2, spanGaps }), line("bad", { width: 1, dash: [6, 5], spanGaps }),
      line("muted", { dash: [3, 3], spanGaps }), dots("ink", 5), dots("expected", 11), dots("forecast", 13),
    ],
    bands: [band(1, 2, "expected")],
    scales: { x: { time: false, range: [0, data[0].at(-1) * 1.02 || 1] }, y: timeScale(times, value(a)) },
    x: load,
    y: time,
    legend: [
      ["expected", "band", "Predicted, with its 90% band"], present && ["muted", "dashed", "With the present limits"],
      ["ink", "dot", "Measured, under the limits and steal of its time"], ["expected", "dot", "Now"], ["forecast", "dot", "What if"], curve.objective && ["bad", "dashed", "Objective"],
    ],
    describe: (i) => tooltip(`At ${load(data[0][i])}`, [
      ["expected", "Predicted", data[3][i] && `${time(data[3][i])} (${format.band("response_time", { high: data[1][i], low: data[2][i] })})`],
      ["muted", "With the present limits", data[5][i] && time(data[5][i])],
      ["ink", "Measured", data[6][i] && time(data[6][i])],
      ["expected", "Now", data[7][i] && time(data[7][i])],
    ]),
  };
}

/** Fits some times, but cuts off the climb into overload unless the answer lies there. */
function timeScale(times, answer) {
  const sorted = times.filter((v) => v > 0).sort((p, q) => p - q);
  const [bottom, middle, top] = [sorted[0] ?? 0.001, sorted[sorted.length >> 1] ?? 0, sorted.at(-1) ?? 0];
  return scale(bottom / 1.1, Math.max(Math.min(top, middle * 100), answer, bottom * 2), true);
}
