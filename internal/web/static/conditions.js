// How each condition of a service is named and explained, worst first.

import { badge } from "./dom.js";

export const conditions = {
  down: { label: "Down", tone: "bad", help: "No request succeeded in the last interval." },
  missed: { label: "Objective missed", tone: "bad", help: "An objective was missed in the last interval." },
  anomaly: { label: "Anomaly", tone: "bad", help: "It is worse than its load and resources explain." },
  at_risk: { label: "At risk", tone: "warn", help: "An objective is forecast to be missed, more likely than not, within the hour." },
  no_data: { label: "No data", tone: "warn", help: "Nothing was measured, and a source of its VM is down. See Sources." },
  ok: { label: "OK", tone: "good", help: "It behaves as its load and resources explain." },
  learning: { label: "Still learning", tone: "info", help: "Its models are young: bands are wide or absent, and no anomalies are flagged yet." },
  idle: { label: "No traffic", tone: "quiet", help: "It had no requests in the last interval, so there is no response time to judge." },
};

export function conditionBadge(condition) {
  const { tone, label, help } = conditions[condition];
  return badge(tone, label, help);
}
