// Text goes into the page only as text nodes. Charts read markup, so their labels are escaped.
"use strict";
const $ = (id) => document.getElementById(id);
let data = JSON.parse($("data").textContent);
// Each part of a page adds its steps to these.
const writing = [], drawing = [];
function make(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}
// As on the command line: four digits, but never fewer than come before the point.
const rounded = (value, digits) => (value === null ? "none" : String(Number(value.toPrecision(Math.max(digits, Math.min(Math.abs(value).toFixed(0).length, 12))))));
const number = (value) => rounded(value, 4);
const dollars = (amount) => (amount === null ? "unknown" : `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const definitions = (id, entries) =>
  $(id).append(...entries.map(([term, value]) => make("div", "", make("dt", "", term), make("dd", "", value))));

const label = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const brief = (text) => label([...text].length > 24 ? `${[...text].slice(0, 23).join("")}…` : text);
const spread = (value, interval) => number(value) + (interval ? ` (${interval.map(number).join(" to ")})` : "");
const keyed = { showlegend: true, legend: { orientation: "h", y: 1.02, yanchor: "bottom" } };
const titled = (text, more = {}) => ({ title: { text, standoff: 8 }, ...more });
// By position, since two names may be alike once they are cut short.
const named = (names) => ({ tickvals: names.map((_, at) => at), ticktext: names.map(brief), range: [names.length - 0.5, -0.5], showgrid: false, ticklabelstandoff: 6 });

function chart(id, traces, layout = {}) {
  const axis = { gridcolor: colour("line"), zeroline: false, automargin: true };
  return Plotly.react(id, traces, {
    uirevision: "kept",
    ...layout,
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
    margin: { t: 8, r: 8, b: 8, l: 8 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: colour("quiet"), family: "system-ui, sans-serif" },
    showlegend: layout.showlegend ?? false,
    hovermode: "closest",
  }, { displayModeBar: false, responsive: true, doubleClick: "autosize" });
}
const dots = (x, y, name, more = {}) => ({ x, y, mode: "markers", marker: { color: colour(name), size: x.length > 500 ? 3 : 7 }, hoverinfo: "y", ...more });
const strokes = (x, y, name, width) => ({ x, y, mode: "lines", line: { color: colour(name), width }, hoverinfo: "skip" });

const unpack = (text) =>
  new Response(new Blob([Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (c) => c.charCodeAt(0))]).stream().pipeThrough(new DecompressionStream("gzip")));

// Drawing blocks the page, so it gives way to a reader who is typing or clicking.
const BREATH = 50, QUIET = 400;
let lastInput = -QUIET;
for (const kind of ["keydown", "input", "pointerdown"]) addEventListener(kind, () => (lastInput = performance.now()), true);
async function pause() {
  do await new Promise((resolve) => setTimeout(resolve, BREATH));
  while (performance.now() - lastInput < QUIET);
}

async function draw() {
  for (const step of drawing) await pause().then(step);
}

// These are filled by the steps in `writing`, and emptied before those are repeated.
const filled = [...document.querySelectorAll("main [id]:empty:not(.chart, input, select, #panels, #details, #status)")];
const fixed = new Map([...document.querySelectorAll("main p[id]:not(:empty)")].map((node) => [node, node.textContent]));

// What the reader has opened or scrolled to stays so.
function rewrite() {
  const folds = () => [...document.querySelectorAll("main details")];
  const open = new Map(folds().map((fold) => [fold.firstChild.textContent, fold.open]));
  const scrolled = [document.scrollingElement, ...document.querySelectorAll(".rows")].map((node) => [node, node.scrollTop]);
  for (const node of filled) node.replaceChildren();
  for (const [node, text] of fixed) node.replaceChildren(text);
  for (const step of writing) step();
  for (const fold of folds()) fold.open = open.get(fold.firstChild.textContent) ?? fold.open;
  for (const [node, top] of scrolled) node.scrollTop = top;
}

// The charting library is slow to load, so all else works before it, and between one chart and the next.
async function begin() {
  for (const step of writing) step();
  await new Promise((resolve) => (requestAnimationFrame(resolve), setTimeout(resolve, 500))).then(pause);
  const library = await unpack($("plotly").textContent).text();
  await pause();
  document.head.append(make("script", "", library));
  await draw();
  matchMedia("(prefers-color-scheme: dark)").onchange = draw;
  document.body.dataset.ready = "yes";
}
