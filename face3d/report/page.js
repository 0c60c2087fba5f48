"use strict";
// Text from the study enters the page only through `make`, as text nodes.

const byId = (id) => document.getElementById(id);
const study = JSON.parse(byId("study").textContent);
const pictures = JSON.parse(byId("pictures").textContent);
const dialog = document.querySelector("dialog");

const STATUSES = ["ok", "doubtful", "rejected", "failed"];
const UNITS = { mm: "mm", deg: "°", "": "" };
const UNSEEN = "* rests on a point that was not seen.";
const BINS = 24;
const collator = new Intl.Collator("en", { numeric: true });

function make(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

// The study's columns. Each gives a scan's value, or nothing.

const asNumber = (text) => (text && Number.isFinite(Number(text)) ? Number(text) : text || null);
const labelOf = (scan, label) => (Object.hasOwn(scan.labels, label) ? scan.labels[label] : "");
const ranks = new Map(study.scans.map((scan, rank) => [scan, rank]));
const byStatus = { title: "status, worst first", of: (scan) => ranks.get(scan) };
const byName = { title: "name", of: (scan) => scan.name };
const byQuality = { title: "quality", of: (scan) => scan.quality };
const labels = study.labels.map((title) => ({ title, of: (scan) => asNumber(labelOf(scan, title)) }));
const measurements = study.measurements.map(({ name, unit, about }, index) => ({
  title: name.replaceAll("_", " ").replace(/ r$/, ", right").replace(/ l$/, ", left"),
  unit: UNITS[unit],
  about,
  entry: (scan) => scan.values[index],
  of: (scan) => scan.values[index]?.[0],
  text: (number) => number.toFixed(unit ? 1 : 3).replace(/^-(?=[0.]+$)/, ""),
}));
const columns = [byStatus, byQuality, byName, ...labels, ...measurements];
const titled = (column) => column.title + (column.unit ? ` (${column.unit})` : "");

const state = { view: study.pictures ? "Pictures" : "Table", status: null, column: byStatus, sign: 1, page: 0 };
let listed = [];
let opened = 0;

function matches(scan, word) {
  const label = study.labels.find((name) => word.startsWith(`${name.toLowerCase()}=`));
  if (label) return labelOf(scan, label).toLowerCase() === word.slice(label.length + 1);
  const texts = [scan.name, scan.path, scan.reason, ...Object.values(scan.labels)];
  return texts.some((text) => text?.toLowerCase().includes(word));
}

function compare(one, other) {
  const [a, b] = [state.column.of(one), state.column.of(other)];
  if (a == null || b == null) return (a == null) - (b == null); // Last, in either direction.
  const [aIsText, bIsText] = [typeof a === "string", typeof b === "string"];
  return state.sign * (aIsText - bIsText || (aIsText ? collator.compare(a, b) : a - b));
}

function chosenScans() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  return study.scans
    .filter((scan) => !state.status || scan.status === state.status)
    .filter((scan) => state.view !== "Problems" || scan.status !== "ok")
    .filter((scan) => words.every((word) => matches(scan, word)))
    .sort(compare);
}

/** A measurement over those of the scans in which all of its points were seen. */
function spread(column, scans) {
  const counted = scans.filter((scan) => column.entry(scan)?.[2] === 0);
  const values = counted.map(column.of).sort((a, b) => a - b);
  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
  const mean = sum(values) / values.length;
  const sd = values.length > 1 ? Math.sqrt(sum(values.map((value) => (value - mean) ** 2)) / (values.length - 1)) : NaN;
  return { values, mean, sd };
}

// Parts.

const badge = (scan) => make(`span.badge.${scan.status}`, {}, scan.status);
const link = (scan, text = scan.name) => make("button.link", { onclick: () => show(listed.indexOf(scan)) }, text);
const key = () => byId("key").content.cloneNode(true);
const cell = (...content) => make("td", {}, ...content);
const number = (column, value) => make("td.number", {}, Number.isFinite(value) && column.text(value));
const headings = (...titles) => titles.map((title, index) => make(index ? "th.number" : "th", {}, title));

function table(head, rows) {
  const body = rows.map((cells) => make("tr", {}, cells));
  return make("table", {}, make("thead", {}, make("tr", {}, head)), make("tbody", {}, body));
}

function picture(scan) {
  if (!scan.picture) return make("span.picture", {}, "No picture");
  return make("img.picture", { src: `data:image/webp;base64,${pictures[scan.picture]}`, alt: "Front and side views" });
}

function valueCell(column, scan) {
  const [value, sigma, unseen] = column.entry(scan) ?? [];
  const element = number(column, value);
  element.classList.toggle("unseen", Boolean(unseen));
  return Object.assign(element, { title: sigma === undefined ? "" : `± ${column.text(sigma)}` });
}

function sortHeading(column, selector = "th", title = titled(column)) {
  const onclick = () => change({ column, sign: column === state.column ? -state.sign : 1 });
  const ariaSort = column === state.column ? (state.sign > 0 ? "ascending" : "descending") : null;
  return make(selector, { ariaSort }, make("button", { onclick, title: column.about ?? "", name: title }, title));
}

function histogram(values) {
  const counts = Array(BINS).fill(0);
  const width = (values.at(-1) - values[0]) / BINS;
  for (const value of values) counts[width ? Math.min(Math.floor((value - values[0]) / width), BINS - 1) : BINS / 2]++;
  const bars = counts.map(() => make("i", {}));
  bars.forEach((bar, bin) => (bar.style.height = counts[bin] ? `max(2px, ${(100 * counts[bin]) / Math.max(...counts)}%)` : 0));
  return make("div.histogram", {}, bars);
}

// Views.

function card(scan) {
  const sorted = measurements.includes(state.column) && state.column.entry(scan) && state.column;
  const facts = [
    scan.unseen?.length && `${scan.unseen.length} not seen`,
    scan.corrected?.length && `${scan.corrected.length} corrected`,
    ...Object.entries(scan.labels).map(([label, text]) => text && `${label} ${text}`),
  ];
  return make(
    `button.card.${scan.status}`,
    { onclick: () => show(listed.indexOf(scan)) },
    picture(scan),
    make("span.heading", {}, make("span.name", {}, scan.name), make("span.quality", { title: "Quality" }, scan.quality?.toFixed(2)), badge(scan)),
    sorted && make("span", {}, `${sorted.title} ${sorted.text(sorted.of(scan))} ${sorted.unit}${sorted.entry(scan)[2] ? "*" : ""}`),
    make("span.dim", {}, facts.filter(Boolean).join(" · ")),
    make("span.reason", {}, scan.reason),
    make("span.dim", {}, scan.notes.join(" ")),
  );
}

function scanTable(scans) {
  const head = [
    sortHeading(byName),
    sortHeading(byStatus, "th", "status"),
    sortHeading(byQuality, "th.number"),
    ...labels.map((column) => sortHeading(column)),
    ...measurements.map((column) => sortHeading(column, "th.number")),
  ];
  const rows = scans.map((scan) => [
    cell(link(scan)),
    cell(badge(scan)),
    make("td.number", {}, scan.quality?.toFixed(2)),
    ...labels.map((column) => cell(labelOf(scan, column.title))),
    ...measurements.map((column) => valueCell(column, scan)),
  ]);
  return [make("p.hint", {}, `Click a heading to sort. ${UNSEEN}`), make("div.sheet.wide", {}, table(head, rows))];
}

function summaryTable(scans) {
  const rows = measurements.map((column) => {
    const { values, mean, sd } = spread(column, scans);
    const onclick = () => change({ view: study.pictures ? "Pictures" : "Table", column, sign: -1 });
    return [
      cell(make("button.link", { onclick }, titled(column))),
      make("td.number", {}, values.length),
      ...[mean, sd, values[0], values.at(-1)].map((value) => number(column, value)),
      cell(histogram(values)),
      make("td.dim", {}, column.about),
    ];
  });
  const head = [...headings("measurement", "n", "mean", "SD", "least", "most"), ...headings("least to most"), ...headings("between")];
  const hint = "Of the scans that pass the filter, without values that rest on unseen points. Click a name to see the scans in its order.";
  return [make("p.hint", {}, hint), make("div.sheet", {}, table(head, rows))];
}

function problemTable(scans) {
  const rows = scans.map((scan) => [cell(link(scan, scan.path)), cell(badge(scan)), cell(scan.reason)]);
  return [make("div.sheet.failures", {}, table(["scan", "status", "reason"].flatMap((title) => headings(title)), rows))];
}

// A page of scans at a time keeps every step equally quick in a study of any size.
const VIEWS = {
  Pictures: { size: 60, draw: (scans) => [key(), make("div.cards", {}, scans.map(card))] },
  Table: { size: 50, draw: scanTable },
  Measurements: { size: Infinity, draw: summaryTable },
  Problems: { size: 200, draw: problemTable },
};

// One scan.

function facts(scan) {
  const lines = [
    ["status", make("span", {}, badge(scan), " ", scan.reason)],
    ["quality", scan.quality?.toFixed(2)],
    ["file", scan.path],
    ["unit", scan.unit],
    ...Object.entries(scan.labels),
    ["not seen", scan.unseen?.join(", ")],
    ["corrected", scan.corrected?.join(", ")],
    ["notes", scan.notes.join(" ")],
  ];
  return make("dl", {}, lines.filter(([, text]) => text).flatMap(([name, text]) => [make("dt", {}, name), make("dd", {}, text)]));
}

function scanValues(scan) {
  const rows = measurements.filter((column) => column.entry(scan)).map((column) => {
    column.overall ??= spread(column, study.scans);
    const name = make("td", { title: column.about }, titled(column));
    return [name, valueCell(column, scan), number(column, column.entry(scan)[1]), number(column, column.overall.mean)];
  });
  if (!rows.length) return [make("p.empty", {}, "No measurements")];
  return [table(headings("measurement", "value", "±", "study mean"), rows), make("p.hint", {}, `± is one standard uncertainty. ${UNSEEN}`)];
}

function show(index) {
  const scan = listed[index];
  if (!scan) return;
  opened = index;
  byId("name").textContent = scan.name;
  byId("place").textContent = `${index + 1} of ${listed.length}`;
  const scrolled = dialog.querySelector(".values")?.scrollTop ?? 0;
  const shown = study.pictures ? [picture(scan), key()] : [];
  byId("detail").replaceChildren(make("section", {}, shown, facts(scan)), make("div.values", {}, scanValues(scan)));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector(".values").scrollTop = scrolled;
}

// The page.

function change(changes = {}) {
  const main = document.querySelector("main");
  const sameView = (changes.view ?? state.view) === state.view;
  const [across, focused] = [sameView ? main.querySelector(".sheet")?.scrollLeft : 0, document.activeElement.name];
  Object.assign(state, { page: 0 }, changes);
  listed = chosenScans();
  const { size, draw } = VIEWS[state.view];
  const first = state.page && state.page * size;
  const scans = listed.slice(first, first + size);
  const nothing = state.view === "Problems" && study.scans.every((scan) => scan.status === "ok") ? "No scan failed or is doubtful." : "No scan passes the filter.";
  main.replaceChildren(...(scans.length ? draw(scans) : [make("p.empty", {}, nothing)]));
  if (across) main.querySelector(".sheet")?.scrollTo(across, 0);
  if (focused) document.getElementsByName(focused)[0]?.focus({ preventScroll: true });
  scrollTo(0, 0);
  updateControls(first, scans.length);
}

function updateControls(first, count) {
  byId("range").textContent = count ? `${first + 1}–${first + count} of ${listed.length}` : "";
  byId("previous-page").disabled = first === 0;
  byId("next-page").disabled = first + count >= listed.length;
  byId("previous-page").hidden = byId("next-page").hidden = count === listed.length;
  byId("sort").selectedIndex = columns.indexOf(state.column);
  byId("direction").textContent = state.sign > 0 ? "↑" : "↓";
  byId("sorting").hidden = state.view === "Measurements";
  for (const button of byId("tabs").children) button.ariaPressed = button.value === state.view;
  for (const button of byId("statuses").children) button.ariaPressed = button.value === (state.status ?? "");
}

function start() {
  const count = (status) => study.scans.filter((scan) => !status || scan.status === status).length;
  for (const status of [null, ...STATUSES.filter((one) => one !== "rejected" || count(one))]) {
    const properties = { value: status ?? "", disabled: !count(status), onclick: () => change({ status }) };
    byId("statuses").append(make(`button.${status ?? "all"}`, properties, make("b", {}, count(status)), status ?? "in all"));
  }
  for (const view of Object.keys(VIEWS).slice(study.pictures ? 0 : 1)) {
    byId("tabs").append(make("button", { value: view, onclick: () => change({ view }) }, view));
  }
  const content = study.pictures ? "It shows faces and file names." : "Faces, file names and labels are left out.";
  const lacks = study.incomplete ? " The record of the run is missing, so failed scans are not listed." : "";
  const method = study.method ? `The points are those of the method ${study.method}. ` : "";
  byId("summary").textContent = `Report by face3d ${study.version}. ${method}${content}${lacks}`;
  byId("search").placeholder = study.labels.length ? `Filter by text, or ${study.labels.at(-1)}=…` : "Filter by text";
  byId("sort").append(...columns.map((column) => make("option", {}, column.title)));
  byId("sort").onchange = () => change({ column: columns[byId("sort").selectedIndex] });
  byId("direction").onclick = () => change({ sign: -state.sign });
  byId("search").oninput = () => change();
  byId("previous-page").onclick = () => change({ page: state.page - 1 });
  byId("next-page").onclick = () => change({ page: state.page + 1 });
  byId("previous").onclick = () => show(opened - 1);
  byId("next").onclick = () => show(opened + 1);
  byId("close").onclick = () => dialog.close();
  dialog.onclick = (event) => event.target === dialog && dialog.close();
  onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (dialog.open && step) show(opened + step);
  };
  change();
}

start();
