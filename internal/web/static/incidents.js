// Incidents in words: what happened, since when, and why. Also the list of all of them.

import { incidentLink, positiveSetting, remember, serviceLink } from "./address.js";
import { get, isReport } from "./data.js";
import { el, empty, event, heading, listed, muted, name, toned } from "./dom.js";
import { fill } from "./fill.js";
import * as format from "./format.js";

const kinds = {
  load: "More load on", cpu: "CPU trouble in", memory: "Memory trouble in", disk: "Disk trouble in", network: "Network trouble at",
  pool: "Full pool in", limit: "Limit reached in", neighbour: "Noisy neighbour:", dependency: "Trouble in a dependency:", outage: "Outage of",
  service: "Change inside",
};

/** Names a cause in a few words, as in "Noisy neighbour: batch". */
export const causeTitle = (cause) => [`${kinds[cause.kind] ?? cause.kind} `, name(format.vmName(cause.vm))];

/** Returns how long an incident has lasted. Its times are those at which intervals end. */
export const lasted = (incident, host) => format.unix(incident.end ?? host.time) - format.unix(incident.start) + host.interval_seconds;

/** Reports whether users may feel an incident, which they need not if a VM is only starved. */
export const hurts = (incident) => incident.symptoms.some((s) => s.reason !== "starved");

/** Says why, and what to do. */
export function causeText(cause) {
  if (!cause) return el("p", null, muted("No cause has been found."));
  const evidence = cause.next_step && cause.text.endsWith(cause.next_step) ? cause.text.slice(0, -cause.next_step.length) : cause.text;
  return el(
    "dl.why", null,
    el("dt", null, "Why"), el("dd", null, el("b", null, causeTitle(cause), "."), " ", name(evidence)),
    cause.next_step && [el("dt", null, "What to do"), el("dd", null, name(cause.next_step))],
  );
}

export function otherCauses(causes) {
  return causes.length > 1 && el(
    "details", null, el("summary", null, format.count(causes.length - 1, "less likely cause")),
    el("ul.notes", null, causes.slice(1).map((c) => el("li", null, el("b", null, causeTitle(c), "."), " ", name(c.text)))),
  );
}

/** Links a service, or names a VM. */
export const sufferer = (id, settings) => (id.includes("/") ? serviceLink(id, name(id), settings) : name(format.vmName(id)));

/** Makes the box of an open incident. */
export function openIncident(incident, host, picture) {
  return el(
    `section.card.alarm.${hurts(incident) ? "bad" : "warn"}`, { "data-key": incident.id },
    el("div", null,
      el("p.since", null, `Since ${format.when(format.unix(incident.start), host.now)}, for ${format.duration(lasted(incident, host))}`),
      el("h2", null, incidentLink(incident.id, name(incident.summary))),
      causeText(incident.causes[0]),
      el("p.subtitle", null, "Affects ", listed(incident.services.map((id) => sufferer(id)), 6), ".", !hurts(incident) && " No service stands out so far."),
    ),
    el("div.aside", null, picture, incidentLink(incident.id, "Charts and evidence →")),
  );
}

/** Lists incidents, latest first. */
export function incidentList(incidents, host) {
  const length = (incident) => (incident.end ? `for ${format.duration(lasted(incident, host))}` : toned("bad", isReport ? "Open at the end" : "Ongoing"));
  return el("ol.events", null, incidents.toReversed().map((incident) => event(
    incident.id, format.when(format.unix(incident.start), host.now), length(incident),
    incidentLink(incident.id, name(incident.summary)),
    el("small", null,
      incident.causes[0] && el("b", null, causeTitle(incident.causes[0]), ". "),
      incident.requests_affected >= 1 && [
        `${format.whole(incident.requests_affected)} requests affected`, incident.requests_failed >= 1 && `, ${format.whole(incident.requests_failed)} failed`, ".",
      ],
    ),
  )));
}

export function incidentsView() {
  const STEP = 100;
  const list = el("div");
  async function load(host) {
    const limit = Math.ceil(positiveSetting("latest") ?? STEP);
    const { incidents } = await get("incidents", { limit: limit + 1 });
    const more = () => (remember({ latest: limit + STEP }), load(host));
    fill(list,
      el("div.card", null, incidents.length > 0 ? incidentList(incidents.slice(-limit), host) : empty("There has been no incident.")),
      incidents.length > limit && el("button.more", { onclick: more }, "Show earlier incidents"),
    );
  }
  const subtitle = "Anomalies, missed objectives, outages and starved VMs, latest first. Services that suffer together share one incident.";
  return { page: "incidents", title: "Incidents", element: el("div", null, el("div.heading", null, heading("Incidents", subtitle)), list), load };
}
