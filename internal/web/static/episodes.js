// Why intervals were bad: anomalies, and the inputs that moved the prediction.

import { badge, el, empty, muted, name } from "./dom.js";
import { origin } from "./drivers.js";
import * as format from "./format.js";

/** Lists a track's episodes, latest first. zoom(from, to) shows one on the chart. */
export function episodeList(detail, target, track, zoom) {
  const episodes = (track?.episodes ?? []).toReversed();
  if (episodes.length === 0) {
    return empty(target.state === "learning" ? "Still learning: intervals are not judged yet." : "No interval has stood out.");
  }
  return el("ol", null, episodes.map((e) => episode(e, detail, target.metric, zoom)));
}

function episode(e, detail, metric, zoom) {
  const interval = detail.host.interval_seconds;
  const length = e.end - e.start + interval;
  const margin = Math.max(length, 20 * interval);
  const ongoing = e.end >= Math.floor(format.unix(detail.host.time));
  const show = () => zoom(e.start - margin, e.end + margin);
  return el(
    "li", null,
    el("div", null,
      el("button.link", { "data-key": `episode ${e.start}`, title: "Show it on the chart", onclick: show }, format.moment(e.start)),
      muted(` for ${format.duration(length)}${ongoing ? " so far" : ""} `),
      e.anomaly && badge("bad", "Anomaly"),
    ),
    el("div", null,
      "At worst ", el("b", null, format.value(metric, e.measured)), `, where ${format.value(metric, e.expected)} was expected.`,
      e.causes.length === 0 && " No input accounts for it.",
    ),
    e.causes.map((c) => cause(c, detail)),
  );
}

function cause(c, detail) {
  const metric = format.metricOf(c.primitive);
  return el(
    "div.cause", null,
    el("span.factor", { title: "The expected value, over what it would be with this input at its usual level" }, `×${format.number(c.factor)}`),
    el("span", null,
      name(format.input(c.primitive, detail.id)), origin(c.primitive, detail),
      ` at ${format.value(metric, c.value)}`, muted(`, usually ${format.value(metric, c.usual)}`),
    ),
  );
}
