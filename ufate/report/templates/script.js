// The charts' tooltip
const tip = document.getElementById("tip");
let chosen = null;

// Anything but a chart's mark hides the tooltip.
function show(mark) {
  chosen?.classList.remove("chosen");
  chosen = mark?.dataset?.tip ? mark : null;
  tip.hidden = !chosen;
  if (!chosen) return;
  chosen.classList.add("chosen");
  const { right, bottom } = chosen.getBoundingClientRect();
  tip.textContent = chosen.dataset.tip;
  tip.style.left = "0"; // so that it has its full width when it is measured
  tip.style.left = `${Math.max(0, Math.min(right + 6, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(bottom + 6, innerHeight - tip.offsetHeight)}px`;
}

for (const type of ["pointermove", "pointerdown"]) {
  document.addEventListener(type, (event) => show(event.target));
}
document.addEventListener("scroll", () => show(null));
// A tap on one chart takes the focus from another, which must not hide the tap's own tooltip.
document.addEventListener("focusout", (event) => {
  if (event.target.contains(chosen)) show(null);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") show(null);
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (!step || !event.target.matches(".plot")) return;
  event.preventDefault();
  // Models come first, since there are few of them.
  const chart = event.target;
  const marks = [...chart.querySelectorAll(".model"), ...chart.querySelectorAll(".spot")];
  const place = marks.indexOf(chosen);
  if (place < 0) {
    show(marks.at(step > 0 ? 0 : -1));
  } else {
    show(marks.at((place + step) % marks.length));
  }
});

// Sorting the tables
const compareText = new Intl.Collator("en", { numeric: true }).compare;

function compareCells(a, b) {
  if ("value" in a.dataset) return a.dataset.value - b.dataset.value;
  return compareText(a.textContent, b.textContent);
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    const body = heading.closest("table").tBodies[0];
    const column = heading.cellIndex;
    const rows = [...body.rows];
    rows.sort((a, b) => sign * compareCells(a.cells[column], b.cells[column]));
    body.append(...rows);
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
  });
}

// Copying rows gives what a spreadsheet needs: headings, and each number in a cell of its own.
function textOf(cell) {
  return cell.firstChild?.textContent.trim().replace(/\s+/g, " ") ?? ""; // without any remark
}

function asText(text) {
  const inert = /^[=+\-@]/.test(text) ? `'${text}` : text; // or it would run as a formula
  return inert.includes('"') ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function asNumber(text = "") {
  return text === "–" ? "" : text.replaceAll(",", "").replace("−", "-");
}

function copiedColumns(heading, cells) {
  const name = textOf(heading);
  if (!("value" in cells[0].dataset)) return [[name, ...cells.map(textOf)].map(asText)];
  const columns = [[asText(name), ...cells.map((cell) => asNumber(textOf(cell)))]];
  const intervals = cells.map((cell) => cell.textContent.match(/\((\S+) to (\S+)\)/));
  if (intervals.some(Boolean)) {
    columns.push([asText(`${name}, low`), ...intervals.map((ends) => asNumber(ends?.[1]))]);
    columns.push([asText(`${name}, high`), ...intervals.map((ends) => asNumber(ends?.[2]))]);
  }
  return columns;
}

function selected(parent, selector) {
  const all = [...parent.querySelectorAll(selector)];
  return all.filter((each) => getSelection().containsNode(each, true));
}

document.addEventListener("copy", (event) => {
  const [table, ...others] = selected(document, "table");
  if (!table || others.length || selected(document, "p, h2").length > 1) return;
  const rows = selected(table, "tbody tr");
  if (!rows.length || selected(table, "th, td").length < 2) return;
  const columns = [...table.querySelectorAll("th")].flatMap((heading, place) =>
    copiedColumns(heading, rows.map((row) => row.cells[place])),
  );
  const lines = columns[0].map((_, line) => columns.map((column) => column[line]).join("\t"));
  event.clipboardData.setData("text/plain", lines.join("\n"));
  event.preventDefault();
});
