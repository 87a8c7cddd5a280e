// One QoS over time: measured against expected and forecast, with anomalies.

import { band, Chart, colour, dots, edge, line, scale, tooltip } from "./chart.js";
import { choice, el, fill } from "./dom.js";
import * as format from "./format.js";
import { isReport } from "./data.js";

const SPANS = [[1800, "30 min"], [7200, "2 h"], [21600, "6 h"], [Infinity, "All"]];
const COLUMNS = ["measured", "expected", "expected_low", "expected_high", "forecast", "forecast_low", "forecast_high", "workload", "anomaly"];

/** Makes the chart with its controls. onRange(from, to) is told what time it shows. */
export function timeline(onRange) {
  const chart = new Chart("Measured, expected and forecast values over time", 320);
  const controls = el("div.controls");
  const state = { span: isReport ? Infinity : 7200, zoom: null, past: "expected", scale: null };
  let target, track;

  function change(to) {
    Object.assign(state, to);
    const rows = toRows(track);
    if (!rows.some((row) => row.measured != null)) {
      fill(controls);
      chart.say("Nothing has been measured yet.");
      return;
    }
    const now = rows.at(-1).time;
    const from = state.zoom?.[0] ?? Math.min(now - 60, Math.max(rows[0].time, now - state.span));
    // The future takes at most a third of the width.
    const ahead = target.outlook.filter((o, i) => o.value != null && (i === 0 || o.ahead_seconds <= (now - from) * 0.55));
    rows.push(...ahead.map((o) => ({ time: now + o.ahead_seconds, ahead: o })).filter((row, i, all) => !(row.time <= all[i - 1]?.time)));
    const range = [from, state.zoom?.[1] ?? rows.at(-1).time];
    const y = yScale(rows.filter((row) => row.time >= range[0] && row.time <= range[1]), target, state);
    fill(controls, buttons(state, y.distr === 3, target, change));
    chart.draw({ ...picture(rows, target, state.past, now), scales: { x: { range }, y }, zoom: (...zoom) => change({ zoom }) });
    onRange(range[0], Math.min(now, range[1]));
  }

  return {
    element: el("div", { ondblclick: (event) => chart.element.contains(event.target) && change({ zoom: null }) }, controls, chart.element),
    show(newTarget, newTrack) {
      const sameMetric = newTarget.metric === target?.metric;
      [target, track] = [newTarget, newTrack];
      change(sameMetric ? {} : { scale: null });
    },
    zoom: (from, to) => change({ zoom: [from, to] }),
    close: () => chart.close(),
  };
}

function buttons(state, logarithmic, target, change) {
  return [
    choice("Time range", SPANS, state.zoom ? null : state.span, (span) => change({ span, zoom: null })),
    choice("Compare with", [["expected", "Expected"], ["forecast", "Past forecasts"]], state.past, (past) => change({ past })),
    target.metric !== "availability" && choice("Scale", [["linear", "Linear"], ["log", "Log"]], logarithmic ? "log" : "linear", (scale) => change({ scale })),
  ];
}

/** Turns columns into rows, with an empty row in each long gap so that no line crosses it. */
function toRows(track) {
  const times = track?.time ?? [];
  return times.flatMap((time, i) => {
    const row = Object.fromEntries([["time", time], ...COLUMNS.map((column) => [column, track[column][i]])]);
    const steps = [times[i - 1] - times[i - 2], times[i - 2] - times[i - 3], times[i + 1] - time].filter((step) => step > 0);
    return steps.length > 0 && time - times[i - 1] > 5 * Math.max(...steps) ? [{ time: (time + times[i - 1]) / 2 }, row] : [row];
  });
}

/** Fits the lines. A band or an objective far beyond them is cut off rather than flattening them. */
function yScale(rows, target, state) {
  const known = (pick) => rows.flatMap(pick).filter((v) => v != null).sort((a, b) => a - b);
  const values = known((row) => [row.measured, row[state.past], row.ahead?.value]);
  const [low, middle, high] = [values[0] ?? 0, values[values.length >> 1], values.at(-1) ?? 1];
  if (target.metric === "availability") return scale(Math.max(0, Math.min(low, target.objective ?? 1, 0.99) - 0.002), 1, false);
  const bandTop = known((row) => [row[`${state.past}_high`], row.ahead?.high]).at(-1) ?? high;
  const top = Math.max(high, Math.min(bandTop, 1.5 * high), target.objective <= 1.7 * high ? target.objective : 0);
  const positive = values.find((v) => v > 0);
  const logarithmic = positive && (state.scale ? state.scale === "log" : low > 0 && high > 12 * middle);
  return logarithmic ? scale(positive / 1.3, top, true) : scale(Math.min(0, low), top, false);
}

function picture(rows, target, past, now) {
  const column = (pick) => rows.map((row) => pick(row) ?? null);
  // The forecast fans out from the last measurement.
  const outlook = (key) => column((row) => (row.time === now ? row.measured : row.ahead?.[key]));
  const alone = (row, i) => (rows[i - 1]?.measured == null && rows[i + 1]?.measured == null ? row.measured : null);
  const layers = [
    [column((row) => row[`${past}_high`]), edge()],
    [column((row) => row[`${past}_low`]), edge()],
    [outlook("high"), edge()],
    [outlook("low"), edge()],
    [column(() => target.objective), line("bad", { width: 1, dash: [6, 5] })],
    [column((row) => row.measured), line("ink", { width: 1.1 })],
    [rows.map((row, i) => alone(row, i) ?? null), dots("ink", 4)],
    [column((row) => row[past]), line(past, { width: 1.7 })],
    [outlook("value"), line("forecast", { width: 2, dash: [5, 4] })],
    [column((row) => row.ahead?.value), dots("forecast", 7)],
    [column((row) => (row.anomaly ? row.measured : null)), dots("bad", 8)],
  ];
  return {
    data: [column((row) => row.time), ...layers.map(([values]) => values)],
    series: layers.map(([, series]) => series),
    bands: [band(1, 2, past), band(3, 4, "forecast")],
    hooks: { drawClear: [(plot) => shadeFuture(plot, now)] },
    y: (v) => format.value(target.metric, v),
    describe: (index) => describe(rows[index], target.metric),
    legend: [
      ["ink", "line", "Measured"],
      past === "expected" && ["expected", "band", "Expected, with its 90% band"],
      ["forecast", "band", "Forecast, with its 90% band"],
      ["bad", "dot", "Anomaly"],
      target.objective != null && ["bad", "dashed", `Objective, ${format.value(target.metric, target.objective)}`],
    ],
  };
}

function shadeFuture(plot, now) {
  const { left, top, width, height } = plot.bbox;
  const x = plot.valToPos(now, "x", true);
  plot.ctx.save();
  plot.ctx.fillStyle = colour("muted", 0.07);
  plot.ctx.fillRect(x, top, Math.max(0, left + width - x), height);
  plot.ctx.restore();
}

function describe(row, metric) {
  const banded = (e) => e.value != null && `${format.value(metric, e.value)}${e.low == null ? "" : ` (${format.band(metric, e)})`}`;
  const past = (answer) => banded({ value: row[answer], low: row[`${answer}_low`], high: row[`${answer}_high`] });
  return tooltip(format.moment(row.time), [
    ["ink", "Measured", !row.ahead && format.value(metric, row.measured)],
    ["expected", "Expected", past("expected")],
    ["forecast", "Forecast", row.ahead ? banded(row.ahead) : past("forecast")],
    [null, "Load", row.workload != null && format.value("workload", row.workload)],
    ["bad", "Anomaly", row.anomaly && "yes"],
    [null, "Objective missed", row.ahead?.miss_probability != null && `${format.percent(row.ahead.miss_probability)} likely`],
  ]);
}
