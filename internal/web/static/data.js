// Gets documents from the daemon's API or, in a report, from the file itself.

const embedded = document.getElementById("report");

/** The data of a report, or null. */
export const report = embedded && JSON.parse(embedded.textContent);
export const isReport = report !== null;

/** No answer came from the daemon. */
export class Unreachable extends Error {}

/** An answer other than 200. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// What the overview needs is asked for at once, so that the daemon works while the other modules load.
const early = new Map();
if (!report && /^(#\/(\?.*)?)?$/.test(location.hash)) {
  for (const endpoint of ["status", "sources", "descriptors"]) early.set(endpoint, fromDaemon(endpoint, "").catch(() => null));
}

/** Returns the document of an endpoint. The query is anything that URLSearchParams takes. */
export async function get(endpoint, query = {}) {
  const parameters = new URLSearchParams(query);
  if (report) return fromReport(endpoint, parameters);
  const asked = early.get(endpoint);
  early.delete(endpoint);
  return (await asked) ?? fromDaemon(endpoint, parameters);
}

/** Is like get, but returns null if there is no such thing. */
export const find = (endpoint, query) => get(endpoint, query).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

const unreachable = (error) => Promise.reject(new Unreachable(error.message));

async function fromDaemon(endpoint, parameters) {
  const response = await fetch(`api/v1/${endpoint}?${parameters}`, { signal: AbortSignal.timeout(20000) }).catch(unreachable);
  if (response.ok) return response.json().catch(unreachable);
  const body = await response.json().catch(() => null);
  throw body?.error ? new Refusal(response.status, body.error) : new Unreachable(`HTTP status ${response.status}`);
}

function fromReport(endpoint, parameters) {
  const [service, vm, factor] = [parameters.get("service"), parameters.get("vm"), Number(parameters.get("workload_factor") ?? 1)];
  const { advice, incidents, tracks } = report;
  const curve = advice.curves[service];
  const affected = (incident) => !service || incident.services.some((id) => id === service || id === service.split("/", 1)[0]);
  const found = {
    service: () => report.services[service],
    history: () => report.services[service] && { qos: Object.values(tracks).filter((t) => t.series === `${service}/${t.metric}` && t.expected) },
    series: () => ({ series: parameters.getAll("name").map((name) => tracks[name] ?? { series: name, time: [] }) }),
    incidents: () => ({ incidents: incidents.filter(affected) }),
    incident: () => incidents.find((incident) => incident.id === parameters.get("id")),
    whatif: () => advice.whatif[service]?.[factor],
    curve: () => curve && { ...curve, points: curve.points.map(({ workload, times }) => ({ workload, ...times })) },
    recommend: () => advice.recommend[factor]?.filter((r) => !vm || r.vm === vm),
  }[endpoint] ?? (() => advice[endpoint] ?? report[endpoint]);
  if (!found()) throw new Refusal(404, "the report does not hold this");
  return found();
}
