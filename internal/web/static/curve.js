// The chart of response time against load.

import { band, dots, edge, line, scale, tooltip } from "./chart.js";
import * as format from "./format.js";

const rate = (v) => format.value("workload", v);

/**
 * Draws a curve, the answer on it, and the present curve if the limits differ.
 * It is of the target if that is a percentile that is predicted, and otherwise of the mean.
 */
export function curvePicture({ curve, answer, present }, target) {
  const percentile = target && format.describe(target.metric).quantile && answer[target.metric];
  const [metric, objective] = percentile ? [target.metric, target.objective] : ["response_time", curve.objective];
  const time = (v) => format.value(metric, v);
  const columns = (points, ...picks) => [points.map((p) => p.workload), ...picks.map((pick) => points.map((p) => pick(p) || null))];
  const [value, low, high] = ["value", "low", "high"].map((key) => (p) => p[metric]?.[key]);
  const points = [...curve.points.filter((p) => p.workload !== answer.workload), answer].sort((p, q) => p.workload - q.workload);
  const measured = percentile ? [] : (curve.measured ?? []).toSorted((p, q) => p.workload - q.workload);
  const data = uPlot.join([
    columns(points, high, low, value, () => objective),
    columns(present?.points ?? [], value),
    columns(measured, (m) => m.response_time),
    columns([answer.baseline], value),
    columns([answer], value),
  ]);
  const times = [...points.map(value), ...measured.map((m) => m.response_time), value(answer.baseline), objective];
  const spanGaps = true;
  return {
    data,
    series: [
      edge({ spanGaps }), edge({ spanGaps }), line("expected", { width: 2.2, spanGaps }), line("bad", { width: 1, dash: [6, 5], spanGaps }),
      line("muted", { dash: [3, 3], spanGaps }), dots("ink", 5), dots("expected", 11), dots("forecast", 13),
    ],
    bands: [band(1, 2, "expected")],
    scales: { x: { time: false, range: [0, data[0].at(-1) * 1.02 || 1] }, y: timeScale(times, value(answer)) },
    x: rate,
    y: time,
    legend: [
      ["expected", "band", `${format.title(metric)} against the load on this service, with its 90% band`], present && ["muted", "dashed", "With the present limits"],
      measured.length > 0 && ["ink", "dot", "Measured, under the limits and steal of its time"],
      ["expected", "dot", "Now"], ["forecast", "dot", "What if"], objective && ["bad", "dashed", "Objective"],
    ],
    describe: (i) => tooltip(`At ${rate(data[0][i])} on this service`, [
      ["expected", "Predicted", data[3][i] && `${time(data[3][i])} (${format.band(metric, { high: data[1][i], low: data[2][i] })})`],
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
