// Zooming a chart with a mouse or with fingers.

import { el } from "./dom.js";

const LEAST_DRAG = 8; // pixels

/**
 * Watches an area for a drag across it, a pinch, a tap and a double click. Positions are the window's.
 *   enabled(): whether it can be zoomed
 *   zoom(place): place(left, right) turns the plot's edges into the positions that should become them
 *   point(x): a finger touched here
 *   reset(): a double click
 */
export function watchGestures(area, { enabled, zoom, point, reset }) {
  const pointers = new Map(); // those that are down, each with where it began and where it is
  const marker = area.appendChild(el("div.marker", { hidden: "" }));

  function cancel() {
    pointers.clear();
    marker.hidden = true;
  }

  area.addEventListener("pointerdown", (event) => {
    if (event.pointerType === "touch") point(event.clientX);
    if (event.button !== 0 || !enabled()) return;
    pointers.set(event.pointerId, { from: event.clientX, to: event.clientX });
    // The area outlives the plot in it, which a new sample may replace half-way through.
    area.setPointerCapture(event.pointerId);
  });
  area.addEventListener("pointermove", (event) => {
    const p = pointers.get(event.pointerId);
    if (!p) return;
    p.to = event.clientX;
    marker.hidden = pointers.size > 1;
    Object.assign(marker.style, { left: `${Math.min(p.from, p.to) - area.getBoundingClientRect().left}px`, width: `${Math.abs(p.to - p.from)}px` });
  });
  area.addEventListener("pointerup", () => {
    const [a, b] = pointers.values();
    cancel();
    if (b) {
      if (Math.min(Math.abs(b.from - a.from), Math.abs(b.to - a.to)) < LEAST_DRAG) return;
      const before = (x) => a.from + ((x - a.to) * (b.from - a.from)) / (b.to - a.to);
      zoom((left, right) => [before(left), before(right)]);
    } else if (a && Math.abs(a.to - a.from) >= LEAST_DRAG) {
      zoom((left, right) => [a.from, a.to].map((x) => Math.min(right, Math.max(left, x))));
    }
  });
  area.addEventListener("pointercancel", cancel);
  area.addEventListener("dblclick", reset);
}
