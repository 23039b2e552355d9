"use strict";

const FIRST_ROWS = 15;
const CHART_STYLE = {
  background: "transparent",
  font: "system-ui, sans-serif",
  view: { stroke: null },
  axis: {
    domain: false, ticks: false, labelPadding: 8, labelFontSize: 12, labelOverlap: true, labelSeparation: 12,
    titleFontSize: 12, titleFontWeight: 400, gridColor: "var(--line)", labelColor: "var(--quiet)", titleColor: "var(--quiet)",
  },
  axisQuantitative: { tickCount: 4 },
  axisBand: { labelOverlap: false },
  legend: { orient: "top", labelColor: "var(--quiet)", labelFontSize: 12 },
};

// A chart is drawn when it first has a width, and again whenever that changes.
const chartSizes = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) {
    const width = Math.floor(contentRect.width);
    if (width && width !== target.drawnAt) {
      target.drawnAt = width;
      requestAnimationFrame(() => draw(target, width));
    }
  }
});

async function draw(place, width) {
  const spec = { ...JSON.parse(place.dataset.chart), width, autosize: { type: "fit", contains: "padding" }, config: CHART_STYLE };
  place.chart?.finalize();
  // `ast` has Vega interpret its expressions, as the page's policy allows no eval.
  place.chart = await vegaEmbed(place, spec, { renderer: "svg", actions: false, ast: true, defaultStyle: false });
}

function watchCharts(root) {
  root.querySelectorAll("[data-chart]").forEach((place) => chartSizes.observe(place));
}

function setUpTable(table) {
  const [search, kind, segment, more, shown, download] = ["search", "kind", "segment", "more", "shown", "download"].map((id) => document.getElementById(id));
  const topics = [...table.tBodies[0].rows].map((row) => ({ row, ...JSON.parse(row.dataset.topic) }));
  let showsAll = false;

  const chosen = () => topics.filter((topic) =>
    `${topic.label} ${topic.words}`.toLowerCase().includes(search.value.trim().toLowerCase())
    && (!kind.value || topic.kind === kind.value)
    && (!segment?.value || topic.segments.includes(segment.value)));

  function refresh() {
    const matches = chosen();
    const visible = new Set(showsAll ? matches : matches.slice(0, FIRST_ROWS));
    for (const topic of topics) topic.row.hidden = !visible.has(topic);
    more.hidden = visible.size === matches.length;
    shown.textContent = matches.length ? `Showing ${visible.size} of ${matches.length}.` : "No topic matches.";
  }

  function sortBy(button) {
    const key = button.dataset.sort;
    const heading = button.parentElement;
    const ascending = heading.ariaSort ? heading.ariaSort === "descending" : key === "label";
    const compare = (a, b) => (key === "label" ? a.label.localeCompare(b.label) : a[key] - b[key]);
    for (const cell of heading.parentElement.cells) cell.ariaSort = null;
    heading.ariaSort = ascending ? "ascending" : "descending";
    topics.sort((a, b) => (ascending ? compare(a, b) : compare(b, a)));
    table.tBodies[0].append(...topics.map((topic) => topic.row));
    refresh();
  }

  function save() {
    // Without the byte order mark, Excel misreads UTF-8.
    const lines = ["\ufeff", JSON.parse(download.dataset.csv), ...chosen().map((topic) => topic.csv)];
    const link = Object.assign(document.createElement("a"), { download: "topics.csv" });
    link.href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
    link.click();
  }

  for (const control of [search, kind, segment]) control?.addEventListener("input", refresh);
  for (const button of table.querySelectorAll("[data-sort]")) button.addEventListener("click", () => sortBy(button));
  more.addEventListener("click", () => { showsAll = true; refresh(); });
  download.addEventListener("click", save);
  refresh();
}

function setUpDialog(dialog) {
  const templates = new Map([...document.querySelectorAll("template")].map((one) => [`#${one.dataset.id}`, one]));

  function open(fragment) {
    if (!templates.has(fragment)) return false;
    dialog.lastElementChild.replaceChildren(templates.get(fragment).content.cloneNode(true));
    dialog.showModal();
    dialog.scrollTop = 0;
    watchCharts(dialog);
    return true;
  }

  document.addEventListener("click", (event) => {
    if (open(event.target.closest("a")?.getAttribute("href"))) event.preventDefault();
    else if (event.target === dialog || event.target.id === "close") dialog.close();
  });
  open(location.hash);
}

document.querySelectorAll("#topics").forEach(setUpTable);
document.querySelectorAll("dialog").forEach(setUpDialog);
watchCharts(document);
