// Draws the columns and sample rows from the data of data.rs. All text enters the page as text nodes.

const PAGE_SIZE = 100;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const fields = data.levels.flatMap((level) => level.fields);
const [search, hide, dialog] = ["search", "hide", "sample"].map(byId);
const differs = (field) => field.counts.some((count) => count > 0);
const spell = (count) => count.toLocaleString("en-US");

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function table(className, headings, rows) {
  const head = element("tr", "", ...headings.map((heading) => element("th", "", heading)));
  const body = element("tbody");
  rows.forEach((row) => body.append(row));
  return element("table", className, element("thead", "", head), body);
}

function valueCell(value, side) {
  if (value === null) return element("td", side, element("em", "", "NULL"));
  if (value === false) return element("td", side, element("em", "", "(absent)"));
  const runs = [value].flat().map((run, index) => (index % 2 && run ? element("mark", "", run) : run));
  return element("td", side, ...runs);
}

function pairCells([left, right, note]) {
  const cells = [valueCell(left, "old"), valueCell(right, "new")];
  if (note) cells[1].append(element("small", "note", note));
  return cells;
}

function showSample(sample, path) {
  const paired = sample.side === null;
  const changed = new Set(sample.changed);
  const rows = sample.cells.map((cell, column) => {
    const cells = paired ? pairCells(Array.isArray(cell) ? cell : [cell, cell]) : [valueCell(cell)];
    const name = element("th", "", data.columns[column]);
    name.scope = "row";
    return element("tr", !paired ? "" : changed.has(column) ? "differs" : "agrees", name, ...cells);
  });
  const aliases = paired ? data.aliases : [data.aliases[sample.side]];
  byId("sample-title").textContent = paired ? "A changed row" : `A row only in ${aliases[0]}`;
  byId("sample-key").textContent = sample.key;
  byId("sample-hide").parentElement.hidden = !paired;
  byId("sample-body").replaceChildren(table("values", ["Column", ...aliases], rows));
  dialog.showModal();
  const body = byId("sample-body");
  const target = rows[data.columns.indexOf(path)] ?? rows[sample.changed[0]];
  body.focus({ preventScroll: true });
  body.scrollTop = target ? target.offsetTop - body.clientHeight / 2 : 0;
}

function frequentTable(caption, aliases, entries, path, open) {
  const rows = entries.map(([values, count, position]) => {
    const sample = data.samples[position];
    const cells = values.length > 1 ? pairCells(values) : [valueCell(values[0])];
    const action = element("td", "", sample && element("button", "", "View row"));
    const row = element("tr", sample && "linked", ...cells, element("td", "", count), action);
    // Selecting a value to copy it also ends in a click.
    const wanted = (event) => event.target.matches("button") || getSelection().isCollapsed;
    if (sample) row.addEventListener("click", (event) => wanted(event) && showSample(sample, path));
    return row;
  });
  const content = table("values frequent", [...aliases, "Count", ""], rows);
  return Object.assign(element("details", "", element("summary", "", caption), content), { open });
}

function fieldDetail(field, level) {
  const [changes, ...sides] = field.lists;
  const oneSided = sides.map((entries, side) => {
    const caption = `Values in the ${level.oneSided[side]} only in ${data.aliases[side]}`;
    return entries.length && frequentTable(caption, ["Value"], entries, field.path, !changes.length);
  });
  return element(
    "div",
    "detail",
    field.counts[1] && element("p", "", `${field.texts[2]} of ${level.pairedText} differ only within the tolerance.`),
    !differs(field) && element("p", "", `No change in ${level.pairedText}.`),
    changes.length && frequentTable("Frequent changes", data.aliases, changes, field.path, true),
    oneSided.some(Boolean) && element("div", "sides", ...oneSided),
  );
}

function fieldBar(field, level) {
  const [changed, tolerated] = field.counts;
  const bar = element("span", "bar");
  for (const [name, count] of Object.entries({ changed, tolerated, same: level.paired - changed - tolerated })) {
    if (count > 0) bar.appendChild(element("i", name)).style.flexGrow = count;
  }
  return bar;
}

// Made once for each field, so that it stays open or closed while the list is filtered.
function fieldRow(field, level) {
  if (field.row) return field.row;
  const tags = field.tags.map((tag) => element("span", "tag", tag));
  const summary = element(
    "summary",
    "",
    element("span", "label", element("code", "", field.path), element("small", "", field.type), ...tags),
    fieldBar(field, level),
    element("span", "count", field.texts[0]),
    element("span", "share", field.texts[1]),
  );
  const row = element("details", field.counts[0] ? "field" : "field zero", summary);
  const fill = () => row.childElementCount > 1 || row.append(fieldDetail(field, level));
  summary.addEventListener("click", fill);
  field.open = () => {
    fill();
    row.open = true;
  };
  return (field.row = row);
}

function matches(field, query) {
  if (!query) return true;
  const text = (value) => (value === null ? "NULL" : [value || ""].flat().join(""));
  field.searchText ??= [field.path, ...field.lists.flat().flatMap(([values]) => values.slice(0, 2).map(text))]
    .join("\n")
    .toLowerCase();
  return field.searchText.includes(query);
}

function levelCard(level, listed) {
  const title = data.levels.length > 1 ? level.title : "Most changed first";
  const heading = element("div", "heading", element("h3", "", title), element("span", "", `of ${level.pairedText}`));
  const more = element("button", "more");
  const card = element("div", "card", heading, more);
  let shown = 0;
  const showUpTo = (end) => {
    more.before(...listed.slice(shown, end).map((field) => fieldRow(field, level)));
    shown = Math.min(end, listed.length);
    more.hidden = shown === listed.length;
    more.textContent = `Show more (${spell(listed.length - shown)} left)`;
  };
  more.addEventListener("click", () => {
    const next = listed[shown];
    showUpTo(shown + 5 * PAGE_SIZE);
    next.row.firstChild.focus();
  });
  showUpTo(PAGE_SIZE);
  return card;
}

// A search looks through hidden columns too: not finding a column would suggest that it was not compared.
function drawColumns() {
  const query = search.value.trim().toLowerCase();
  const wanted = (field) => (query ? matches(field, query) : !hide.checked || differs(field));
  const named = (field) => field.path.toLowerCase() === query;
  const lists = data.levels.map((level) => level.fields.filter(wanted).sort((a, b) => named(b) - named(a)));
  const cards = lists.flatMap((listed, index) => (listed.length ? [levelCard(data.levels[index], listed)] : []));
  byId("levels").replaceChildren(...cards);
  const [count, total] = [lists.flat().length, fields.length];
  const columns = `${spell(total)} ${total === 1 ? "column" : "columns"}`;
  const hidden = count < total ? `Hidden as unchanged: ${spell(total - count)} of ${columns}` : columns;
  byId("status").textContent = query ? `Found in ${spell(count)} of ${columns}` : hidden;
  hide.disabled = Boolean(query);
}

function revealColumn(path) {
  const field = fields.find((each) => each.path === path);
  if (!field.row?.isConnected) {
    search.value = path;
    drawColumns();
  }
  field.open();
  field.row.firstChild.focus({ preventScroll: true });
  field.row.scrollIntoView({ block: "nearest" });
}

for (const part of document.querySelectorAll("[data-count]")) part.style.flexGrow = part.dataset.count;
for (const link of document.querySelectorAll("button.name")) {
  link.addEventListener("click", () => revealColumn(link.textContent));
}
search.addEventListener("input", drawColumns);
hide.addEventListener("change", drawColumns);
byId("sample-hide").addEventListener("change", (event) => dialog.classList.toggle("brief", event.target.checked));
byId("sample-close").addEventListener("click", () => dialog.close());
dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());

// With no changed column, the values of the one-sided rows are all there is to see.
const hasValues = (field) => field.lists.some((list) => list.length);
hide.checked = fields.some(differs) || !fields.some(hasValues);
drawColumns();
fields.find((field) => field.row && field.lists[0].length)?.open();
byId("fallback").remove();
byId("columns").hidden = false;
