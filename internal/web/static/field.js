// Fields for numbers. A browser's own reads "1,5" as 15 and "4-" as nothing, so these are text.

import { el } from "./dom.js";

/** Returns {value} or {problem}. A decimal comma is read unless it could separate thousands. */
export function parseNumber(text) {
  const trimmed = text.trim();
  if (/^[1-9]\d{0,2},\d{3}$/.test(trimmed)) return { problem: `“${trimmed}” could be ${trimmed.replace(",", "")} or ${Number(trimmed.replace(",", "."))}. Write it without the comma.` };
  if (!/^(\d+[.,]?\d*|[.,]\d+)$/.test(trimmed)) return { problem: `“${trimmed}” is not a number. Write it as 4 or 1.5.` };
  return { value: Number(trimmed.replace(",", ".")) };
}

/** Makes a labelled field. read() returns {value}, {problem}, or {} if it is empty. */
export function numberField(label, attributes) {
  const input = el("input", { type: "text", inputmode: "decimal", autocomplete: "off", ...attributes });
  return {
    input,
    element: el("label.field", null, el("span", null, label), input),
    read() {
      const result = input.value.trim() === "" ? {} : parseNumber(input.value);
      input.ariaInvalid = Boolean(result.problem);
      return result;
    },
  };
}
