// Gets documents from the daemon's API or, in a report, from the file itself.

const embedded = document.getElementById("report");
const report = embedded && JSON.parse(embedded.textContent);

export const isReport = report !== null;

/** An answer other than 200. Any other error of get means that no answer came. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// What the overview needs is asked for at once, so that the daemon works while the other modules load.
const early = new Map();
if (!report && ["", "#/"].includes(location.hash)) {
  for (const endpoint of ["status", "sources"]) early.set(endpoint, fromDaemon(endpoint, "").catch(() => null));
}

/** Returns the document of an endpoint. The query is anything that URLSearchParams takes. */
export async function get(endpoint, query = {}) {
  const parameters = new URLSearchParams(query);
  if (report) return fromReport(endpoint, parameters);
  const asked = early.get(endpoint);
  early.delete(endpoint);
  return (await asked) ?? fromDaemon(endpoint, parameters);
}

async function fromDaemon(endpoint, parameters) {
  const response = await fetch(`api/v1/${endpoint}?${parameters}`, { signal: AbortSignal.timeout(20000) });
  if (response.ok) return response.json();
  const body = await response.json().catch(() => null);
  throw body?.error ? new Refusal(response.status, body.error) : new Error(`HTTP status ${response.status}`);
}

function fromReport(endpoint, parameters) {
  const service = report.services[parameters.get("service")];
  const found = parameters.has("service") ? service?.[endpoint] : report[endpoint];
  if (!found) throw new Refusal(404, "the trace does not have enough data for this");
  if (endpoint !== "whatif") return found;
  // A report has no model to ask, so the nearest point of the curve answers.
  const factor = Number(parameters.get("workload_factor"));
  const distance = (point) => Math.abs(point.workload_factor - factor);
  const points = [{ ...found.baseline, workload_factor: 1 }, ...(service.curve?.points ?? [])];
  return { ...found, ...points.reduce((best, point) => (distance(point) < distance(best) ? point : best)) };
}
