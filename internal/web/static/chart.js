// What every chart shares: size, theme, axes, legend, tooltip and keyboard.

import { el, empty } from "./dom.js";
import { fill } from "./fill.js";
import { watchGestures } from "./gestures.js";

// uPlot is a plain script that defines a global. It is loaded here, so that pages without charts need not wait for it.
await new Promise((onload, reject) => {
  const src = import.meta.resolve("./third_party/uplot/uPlot.iife.min.js");
  document.head.append(el("script", { src, onload, onerror: () => reject(new Error("the charts did not load")) }));
});

const darkMode = matchMedia("(prefers-color-scheme: dark)");

/** Returns a colour of the style sheet, for a canvas. Its colours are all "#rrggbb". */
export function colour(name, opacity = 1) {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  return hex + Math.round(opacity * 255).toString(16).padStart(2, "0");
}

export const line = (name, options) => ({ stroke: () => colour(name), width: 1.5, points: { show: false }, ...options });
export const dots = (name, size) => line(name, { paths: () => null, points: { show: true, size, width: 0, fill: () => colour(name) } });

/** An edge of a band: it has a path to fill from, and no line. */
export const edge = (options) => ({ stroke: "transparent", points: { show: false }, ...options });
export const band = (high, low, name) => ({ series: [high, low], fill: () => colour(name, 0.17) });

export const swatch = (name, shape = "dot") => el(`span.swatch.${shape}`, { style: { color: `var(--${name})` } });

/** Returns the y scale for values from low to high. */
export function scale(low, high, logarithmic) {
  return logarithmic ? { distr: 3, range: [low / 1.2, high * 1.2] } : { range: [low, high > low ? high + 0.06 * (high - low) : low + 1] };
}

/** Marks 1, 2 and 5 on a logarithmic axis, or only the powers of ten if it is long. */
function logSplits(_plot, _axis, low, high) {
  const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const multiples = high / low > 300 ? [1] : high / low > 6 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 7];
  const powers = Array.from({ length: last - first + 1 }, (_, i) => 10 ** (first + i));
  return powers.flatMap((power) => multiples.map((m) => m * power)).filter((v) => v >= low && v <= high);
}

// uPlot's table of time labels: the least step, the label, and what to add on a new year, month and day.
const timeLabels = [
  [86400, "{MMM} {D}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{MMM} {D}", null, "\n{MMM} {D}", null, null, null, 1],
  [0.001, "{HH}:{mm}:{ss}", "\n{MMM} {D}", null, "\n{MMM} {D}", null, null, null, 1],
];

function axis(label, options) {
  return {
    stroke: () => colour("muted"), font: "12px system-ui, sans-serif", ticks: { show: false },
    grid: { stroke: () => colour("grid"), width: 1 },
    values: label ? (_, splits) => splits.map(label) : timeLabels,
    ...options,
  };
}

/** Returns the width that the y axis needs for its longest label. */
const axisWidth = (_plot, labels) => Math.max(56, 14 + 7 * Math.max(0, ...(labels ?? []).map((label) => label?.length ?? 0)));

/**
 * A chart that fits its container. draw takes:
 *   data, series, bands, scales, hooks: as uPlot does, but series has no entry for x
 *   x, y: write an axis value; without x, that axis is time
 *   legend: [colour, shape, label] for each thing drawn
 *   describe(index): the tooltip
 *   zoom(range): if given, is called with [from, to] when the reader zooms, and with null to go back
 */
export class Chart {
  #plot;
  #spec;
  #closed = false;
  #area;
  #legend = el("div.legend");
  #message = el("div");
  #tip = el("div.tip", { "aria-live": "polite" });
  #resizes = new ResizeObserver(() => this.#plot?.setSize(this.#size()));
  #redraw = () => this.#plot?.redraw();

  constructor(label, height) {
    this.height = height;
    this.#area = el("div.plot", {
      tabindex: 0, role: "group", "aria-label": `${label}. Arrow keys read the values.`, style: { height: `${height}px` },
      onkeydown: (event) => this.#step(event),
      onblur: () => this.#plot?.setCursor({ left: -10, top: -10 }),
    }, this.#message, this.#tip);
    this.element = el("figure", null, this.#area, this.#legend);
    watchGestures(this.#area, {
      enabled: () => this.#plot && this.#spec.zoom,
      zoom: (place) => this.#zoom(place),
      point: (x) => this.#plot?.setCursor({ left: x - this.#plot.over.getBoundingClientRect().left, top: 10 }),
      reset: () => this.#spec?.zoom?.(null),
    });
    this.#resizes.observe(this.#area);
    darkMode.addEventListener("change", this.#redraw);
  }

  #size() {
    return { width: this.#area.clientWidth, height: this.height };
  }

  /** Shows a sentence in the place of the chart. A double click still calls zoom(null). */
  say(text, zoom) {
    this.#spec = { zoom };
    this.#plot?.destroy();
    this.#plot = null;
    this.#tip.hidden = true;
    fill(this.#message, empty(text));
    fill(this.#legend);
  }

  draw(spec) {
    if (this.#closed) return;
    const { left, top } = this.#plot?.cursor ?? { left: -10, top: -10 };
    const { data, series, bands, scales, hooks, x, y } = (this.#spec = spec);
    const logarithmic = scales.y.distr === 3 && { splits: logSplits, filter: (_, splits) => splits };
    this.#plot?.destroy();
    fill(this.#message);
    fill(this.#legend, (spec.legend ?? []).filter(Boolean).map(([name, shape, label]) => el("span", null, swatch(name, shape), label)));
    this.#plot = new uPlot({
      ...this.#size(), bands, scales, series: [{}, ...series], legend: { show: false }, padding: [8, 22, 0, 0],
      axes: [axis(x, { size: x ? 26 : 40, space: 80 }), axis(y, { size: axisWidth, space: 30, ...logarithmic })],
      cursor: { left, top, y: false, points: { show: false }, bind: { mousedown: () => null, dblclick: () => null } },
      hooks: { ...hooks, setCursor: [(plot) => plot === this.#plot && this.#showTip()] },
    }, data, this.#area);
  }

  #zoom(place) {
    if (!this.#plot) return;
    const { left, right } = this.#plot.over.getBoundingClientRect();
    const [from, to] = place(left, right).map((x) => this.#plot.posToVal(x - left, "x")).sort((a, b) => a - b);
    if (from < to) this.#spec.zoom([from, to]);
  }

  #showTip() {
    const { idx, left } = this.#plot.cursor;
    this.#tip.hidden = idx == null || left < 0;
    if (this.#tip.hidden) return;
    fill(this.#tip, this.#spec.describe(idx));
    const x = left + this.#plot.over.offsetLeft;
    this.#tip.style.left = `${Math.max(0, x > this.#area.clientWidth / 2 ? x - this.#tip.offsetWidth - 12 : x + 12)}px`;
  }

  #step(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const plot = this.#plot;
    if (!direction || !plot || event.altKey) return;
    event.preventDefault();
    const [first, last] = plot.series[0].idxs;
    const index = Math.min(last, Math.max(first, (plot.cursor.idx ?? last + 1) + direction * (event.shiftKey ? 10 : 1)));
    plot.setCursor({ left: plot.valToPos(plot.data[0][index], "x"), top: 10 });
  }

  close() {
    this.#closed = true;
    this.#resizes.disconnect();
    darkMode.removeEventListener("change", this.#redraw);
    this.#plot?.destroy();
    this.#plot = null;
  }
}

/** Makes a tooltip. A row is [colour, label, text], and one without a text is left out. */
export function tooltip(heading, rows) {
  const shown = rows.filter((row) => row?.[2]);
  return [el("b", null, heading), shown.map(([name, label, text]) => el("div", null, el("span", null, name && swatch(name), label), el("span", null, text)))];
}
