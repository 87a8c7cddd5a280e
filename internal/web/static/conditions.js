// How each condition of a service is named and explained, worst first.

import { isReport } from "./data.js";
import { badge } from "./dom.js";

const live = {
  down: { label: "Down", tone: "bad", help: "No request succeeded in the last interval." },
  no_data: { label: "No answer", tone: "bad", help: "Its endpoint does not answer, so nothing was measured. See Sources." },
  missed: { label: "Objective missed", tone: "bad", help: "An objective was missed in the last interval." },
  anomaly: { label: "Anomaly", tone: "bad", help: "It is worse than its load and resources explain." },
  incident: { label: "In an incident", tone: "warn", help: "The last interval did not stand out, but its incident is still open." },
  at_risk: { label: "At risk", tone: "warn", help: "An objective is forecast to be missed, more likely than not, within the hour." },
  ok: { label: "OK", tone: "good", help: "It behaves as its load and resources explain." },
  learning: { label: "Still learning", tone: "info", help: "Its models are young: bands are wide or absent, and no anomalies are flagged yet." },
  idle: { label: "No traffic", tone: "quiet", help: "It had no requests in the last interval, so there is no response time to judge." },
};

// In a report, a service has its worst condition of the whole period.
const past = {
  ...live,
  down: { label: "Was down", tone: "bad", help: "In some interval no request succeeded." },
  missed: { label: "Missed an objective", tone: "bad", help: "In some interval an objective was missed." },
  anomaly: { label: "Had anomalies", tone: "bad", help: "In some interval it was worse than its load and resources explain." },
  incident: { label: "Was in an incident", tone: "warn", help: "It was part of an incident." },
  ok: { label: "OK", tone: "good", help: "No interval was flagged, and none missed an objective." },
  idle: { label: "No traffic", tone: "quiet", help: "It had no requests." },
};

export const conditions = isReport ? past : live;

export function conditionBadge(condition) {
  const { tone, label, help } = conditions[condition];
  return badge(tone, label, help);
}
