"use strict";
// Users' text is only ever set as textContent.
const made = (tag, text, properties) => Object.assign(document.createElement(tag), { textContent: text }, properties);

// `rows` by the text in one column: as numbers where every cell starts with one. Blanks go last.
function sorted(rows, column, sign) {
  const isBlank = (row) => /^(|–|undefined)$/.test(row.cells[column]);
  const keyed = rows.filter((row) => !isBlank(row)).map((row) => {
    const text = row.cells[column];
    return { row, text, number: parseFloat(text.replace(/[,<≤]/g, "").replace("−", "-")) };
  });
  const collator = new Intl.Collator("en", { numeric: true });
  const isText = keyed.some((key) => isNaN(key.number));
  keyed.sort((a, b) => sign * (isText ? collator.compare(a.text, b.text) : a.number - b.number));
  return keyed.map((key) => key.row).concat(rows.filter(isBlank));
}

// A click on a heading sorts up, the next down, and the third restores the order.
function sortable(table, rows, show) {
  const heads = [...table.tHead.rows[0].cells];
  heads.forEach((head, column) => {
    head.replaceChildren(made("button", head.textContent));
    head.onclick = () => {
      const order = { null: "ascending", ascending: "descending" }[head.getAttribute("aria-sort")];
      heads.forEach((each) => each.removeAttribute("aria-sort"));
      if (order) head.setAttribute("aria-sort", order);
      show(order ? sorted(rows, column, order === "ascending" ? 1 : -1) : rows);
    };
  });
}

// For each region, whether it has every word of the query. A number must be whole, and a short word start a word.
function matching(regions, query) {
  const words = (text) => text.toLowerCase().match(/[\p{L}\p{M}]+|\p{N}+/gu) ?? [];
  const fits = (word, own) => (/\d/.test(word) ? own === word : word.length < 3 ? own.startsWith(word) : own.includes(word));
  return regions.map(({ label, network }) =>
    words(query).every((word) => words(`${label} ${network}`).some((own) => fits(word, own))));
}

function searchable(box) {
  const data = JSON.parse(box.querySelector("script").textContent);
  const [form, status, table, more] = ["form", "[role=status]", "table", ".more"].map((name) => box.querySelector(name));
  const regions = data.regions;
  let rows = data.rows.trim().split("\n").map((text) => {
    const [significant, a, b, ...others] = text.split(",");
    const cells = [regions[a].label, regions[b].label, ...others];
    return { a: +a, b: +b, significant: significant === "1", cells };
  });
  let most;
  function show(count = 20) {
    const [one, other] = [form.one, form.other].map((input) => matching(regions, input.value));
    const found = rows.filter(({ a, b, significant }) =>
      (significant || !form.significant.checked) && ((one[a] && other[b]) || (one[b] && other[a])));
    most = Math.min(count, found.length);
    table.tBodies[0].replaceChildren(...found.slice(0, most).map(({ cells, significant }) => {
      const line = made("tr", "", { className: significant ? "significant" : "" });
      line.append(...cells.map((cell) => made("td", cell)));
      return line;
    }));
    const asked = [form.one.value, form.other.value].filter(Boolean).map((text) => ` “${text}”`).join(" and");
    status.textContent = one.includes(true) && other.includes(true)
      ? `Showing ${most.toLocaleString("en")} of ${found.length.toLocaleString("en")}`
        + `${form.significant.checked ? " significant" : ""} connections${asked && " for" + asked}.`
      : "No region or network has such a name. regions.csv lists the names.";
    more.hidden = most === found.length;
  }
  form.oninput = () => show();
  form.onsubmit = () => false;
  more.onclick = () => show(most + 200);
  sortable(table, rows, (ordered) => { rows = ordered; show(Math.max(most, 20)); });
  show();
}

for (const table of document.querySelectorAll("table:not(#edges table)")) {
  const rows = [...table.tBodies[0].rows].map((line) => ({ line, cells: [...line.cells].map((cell) => cell.textContent.trim()) }));
  sortable(table, rows, (ordered) => ordered.forEach(({ line }) => table.tBodies[0].append(line)));
}
document.querySelectorAll("#edges").forEach(searchable);
document.querySelectorAll("h2").forEach((heading) => {
  heading.id ||= "section-" + heading.textContent.toLowerCase().replace(/\W+/g, "-");
  document.querySelector("nav").append(made("a", heading.textContent, { href: "#" + heading.id }));
});
