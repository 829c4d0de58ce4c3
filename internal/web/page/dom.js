// The only ways in which data reaches the page. Both write text, never markup.

export const byId = (id) => document.getElementById(id);

// fill sets the text of the elements that the selectors name. Text that has not
// changed is left alone, so that a reader's selection survives.
export function fill(root, texts) {
  for (const [selector, text] of Object.entries(texts)) {
    const element = root.querySelector(selector);
    if (element.textContent !== text) element.textContent = text;
  }
}

// fillList gives a list one copy of its template for each item, reusing those it has.
export function fillList(id, items, show) {
  const list = byId(id);
  const template = byId(`${id}-template`).content.firstElementChild;
  const rows = [...list.children];
  items.forEach((item, i) => show(rows[i] ?? list.appendChild(template.cloneNode(true)), item));
  for (const spare of rows.slice(items.length)) spare.remove();
}
