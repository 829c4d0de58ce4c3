// The table of rules, with its filter and sorting.

import { byId, fill, fillList } from "./dom.js";
import { count } from "./format.js";

let rules = [];
let neverRemoved = new Set();
let sortBy = null;

export function showRules(status) {
  rules = status.rules ?? [];
  neverRemoved = new Set(status.never_removed);
  draw();
}

function compare(a, b) {
  if (sortBy === null) return neverRemoved.has(b.label) - neverRemoved.has(a.label);
  return sortBy === "label" ? a.label.localeCompare(b.label) : b[sortBy] - a[sortBy];
}

function draw() {
  const wanted = byId("filter").value.trim().toLowerCase();
  const shown = rules.filter((rule) => rule.label.toLowerCase().includes(wanted)).sort(compare);
  fill(document, {
    "#rule-count": wanted ? `${shown.length} of ${rules.length}` : `${rules.length}`,
    "#rule-warning": warning(neverRemoved.size),
  });
  fillList("rules", shown, (row, rule) => {
    row.classList.toggle("suspect", neverRemoved.has(rule.label));
    fill(row, {
      ".label": rule.label,
      mark: neverRemoved.has(rule.label) ? "never removed a key" : "",
      ".rows": count(rule.rows),
      ".keys": count(rule.keys),
      ".removed": count(rule.removed),
      ".repeat": count(rule.removed_by_repeat),
    });
  });
}

function warning(suspects) {
  if (suspects === 0) return "";
  const subject = suspects === 1 ? "One rule has" : `${suspects} rules have`;
  return `${subject} sent keys but never found one cached. Run “unstale check” to compare the templates with the keys in Redis.`;
}

byId("filter").addEventListener("input", draw);

const sortButtons = document.querySelectorAll("[data-sort]");
for (const button of sortButtons) {
  button.addEventListener("click", () => {
    sortBy = sortBy === button.dataset.sort ? null : button.dataset.sort;
    const direction = sortBy === "label" ? "ascending" : "descending";
    for (const other of sortButtons) other.parentElement.ariaSort = other.dataset.sort === sortBy ? direction : null;
    draw();
  });
}
