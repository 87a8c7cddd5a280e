// A service at another load or other limits: the controls, and the answer in figures.

import { positiveSetting, remember, serviceLink, setting } from "./address.js";
import { asker } from "./ask.js";
import { Chart } from "./chart.js";
import { curvePicture } from "./curve.js";
import { get, isReport, Refusal, report } from "./data.js";
import { badge, el, listed, muted, name, notes, stacked, table } from "./dom.js";
import { numberField } from "./field.js";
import { fill } from "./fill.js";
import * as format from "./format.js";
import { advisedSize, size, verdict } from "./sizing.js";

const MOST_MISSES = 3;
const rate = (v) => format.value("workload", v);

export function whatIfPanel(id) {
  const chart = new Chart("Response time against the load on this service", 340);
  const [limits, result, factorText] = [el("div.limits"), el("div.result", { "aria-live": "polite" }), el("output")];
  const step = report?.advice.load_step ?? 0.05;
  // Browsers limit how often the address may change, so it waits for the slider to be let go.
  const slider = el("input", { type: "range", name: "load", min: Math.max(step, 0.1), max: 5, step, oninput: question, onchange: () => remember({ load: slider.value }) });
  slider.value = positiveSetting("load") ?? 1;
  const fields = new Map(); // by series
  const form = el("form", { hidden: "", onsubmit: (event) => event.preventDefault() },
    el("label.slider", null, el("span", null, "Load on the whole VM"), factorText, slider),
    el("div.fields", null, limits, el("button", { type: "button", onclick: reset }, "Reset")));
  const curves = new Map(); // of this interval, by query, so that the slider alone fetches none
  const ask = asker(show, clear);
  let shown, target;
  let steal = {}; // it is no limit, but can be set to ask what moving a neighbour would bring

  function change(settings) {
    remember(settings);
    question();
  }

  function reset() {
    slider.value = 1;
    for (const { input } of fields.values()) input.value = "";
    change(Object.fromEntries(["load", ...fields.keys()].map((key) => [key, null])));
  }

  function curveOf(query) {
    if (!curves.has(String(query))) curves.set(String(query), get("curve", query));
    return curves.get(String(query));
  }

  function question() {
    fill(factorText, `${format.number(Number(slider.value))}× recent`);
    const values = [...fields].map(([series, field]) => ({ series, ...field.read() }));
    const problem = values.find((v) => v.problem)?.problem;
    if (problem) return ask.drop(problem);
    const query = [["service", id], ...values.filter((v) => v.value != null).map((v) => ["set", `${v.series}=${v.value}`])];
    const factor = Number(slider.value);
    return ask(String([query, factor]), async () => {
      const [present, curve, answer, advice] = await Promise.all([
        curveOf(query.slice(0, 1)), curveOf(query), get("whatif", [...query, ["workload_factor", factor]]), sizeFor(format.vmOf(id), factor),
      ]);
      return { present: query.length > 1 ? present : null, curve, answer, advice, factor };
    });
  }

  function show(latest) {
    [shown, form.hidden] = [latest, false];
    // A limit in the address can be read only once its field is there.
    if (!isReport && addFields({ ...latest.answer.limits, ...steal })) return void question();
    fill(result, comparison(latest.answer, format.vmOf(id)), sizeSentence(latest));
    plot(target);
  }

  function clear(text) {
    shown = null;
    curves.clear();
    fill(result, !form.hidden && el("p.text.bad", { role: "alert" }, text));
    chart.say(form.hidden ? text : "There is no answer to draw.");
  }

  function plot(chosen) {
    target = chosen;
    if (shown) chart.draw(curvePicture(shown, target));
  }

  /** Keeps a field for each limit, the VM's own first. It returns whether a new one has a value. */
  function addFields(present) {
    const place = ([series]) => 2 * (format.vmOf(series) !== format.vmOf(id)) + (format.metricOf(series) !== "cpu_limit");
    let filled = false;
    for (const [series, value] of Object.entries(present).sort((a, b) => place(a) - place(b))) {
      if (!fields.has(series)) {
        const metric = format.metricOf(series);
        const label = [metric === "cpu_limit" ? "vCPUs" : format.title(metric.replace(/_limit$/, "")), " of ", name(format.vmOf(series))];
        const field = numberField(label, { name: series, value: setting(series), oninput: () => change({ [series]: field.input.value }) });
        fields.set(series, field);
        limits.append(field.element);
        filled ||= field.input.value !== "";
      }
      fields.get(series).input.placeholder = `now ${Number(value.toPrecision(4))}`;
    }
    return filled;
  }

  return {
    element: el("div.whatif", null, chart.element, el("div", null, form, result)),
    plot,
    async load(detail) {
      curves.clear();
      const stolen = detail.primitives[`${detail.vm}/steal`];
      steal = stolen == null ? {} : { [`${detail.vm}/steal`]: Number(stolen.toFixed(2)) };
      form.hidden ||= !detail.what_if;
      await (detail.what_if ? question() : ask.drop("Still learning. What-if needs about ten intervals with traffic, and the VM's CPU use."));
    },
    failed: () => ask.drop("No answer: the daemon cannot be asked."),
    close() {
      ask.drop();
      chart.close();
    },
  };
}

/** Returns the advised size of a VM for a multiple of its load, if there is one. */
async function sizeFor(vm, factor) {
  try {
    return (await get("recommend", { vm, workload_factor: factor }))[0];
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}

function sizeSentence({ advice, factor }) {
  return advice?.feasible && el(
    "p.size", null, `For ${factor === 1 ? "" : `${format.number(factor)}× `}all the load in its history, peaks included, `, name(advice.vm), " needs ",
    el("b", null, advisedSize(advice)), ". ", muted(`It has ${size(advice.current)}. `), verdict(advice),
  );
}

function comparison(a, vm) {
  const estimate = (metric) => [format.title(metric), (p) => stacked(format.value(metric, p[metric]?.value), format.describe(metric).unit === "seconds" && format.band(metric, p[metric] ?? {}))];
  const rows = [
    ["Load on the whole VM", (p) => rate(p.vm_workload)],
    ["Load on this service", (p) => rate(p.workload)],
    ...Object.keys(a).filter((key) => a[key]?.value != null).map(estimate),
    ["Busiest resource", (p) => (p.bottleneck ? stacked(format.percent(p.utilisation), name(p.bottleneck)) : format.UNKNOWN)],
  ];
  return [
    el("p.badges", null,
      objectivesBadge(a.verdicts ?? []),
      a.saturated && badge("bad", "Saturated", "Requests arrive faster than the VM can serve them."),
      a.extrapolated && badge("warn", "Outside what was seen", "This load or these limits were never measured, so the queueing model extrapolates."),
    ),
    misses(a.verdicts ?? [], vm),
    table([
      { title: "", cell: ([label]) => label },
      { title: "Now", kind: "number", cell: ([, cell]) => cell(a.baseline) },
      { title: "What if", kind: "number strong", cell: ([, cell]) => cell(a) },
    ], rows, ([label]) => label),
    notes([...(a.notes ?? []), ...(isReport ? ["For other limits, run qosd whatif --trace."] : [])]),
  ];
}

/** The limits are the VM's, so every objective of every service on it counts. */
function objectivesBadge(verdicts) {
  if (verdicts.length === 0) return null;
  if (verdicts.some((v) => !v.met)) return badge("bad", "Objectives missed on this VM");
  return verdicts.every((v) => v.certain) ? badge("good", "Every objective on this VM met") : badge("warn", "Objectives on this VM probably met", "Part of a 90% band lies past an objective.");
}

function misses(verdicts, vm) {
  const missed = verdicts.filter((v) => !v.met);
  const item = (v) => [
    serviceLink(`${vm}/${v.service}`, name(v.service), { qos: v.metric }),
    ` (${format.describe(v.metric).title} ${format.value(v.metric, v.value)}, objective ${format.value(v.metric, v.threshold)})`,
  ];
  return missed.length > 0 && el("p.misses", null, "Missed by ", listed([...missed.slice(0, MOST_MISSES).map(item), ...(missed.length > MOST_MISSES ? ["others"] : [])]), ".");
}
