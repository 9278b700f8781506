// Text goes into the page only as text nodes.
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
const definitions = (id, entries) =>
  $(id).append(...entries.map(([term, value]) => make("div", "", make("dt", "", term), make("dd", "", value))));
const spread = (value, interval) => number(value) + (interval ? ` (${interval.map(number).join(" to ")})` : "");
const unpack = (text) =>
  new Response(new Blob([Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (c) => c.charCodeAt(0))]).stream().pipeThrough(new DecompressionStream("gzip")));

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
  for (const step of [...writing, ...drawing]) step();
  for (const fold of folds()) fold.open = open.get(fold.firstChild.textContent) ?? fold.open;
  for (const [node, top] of scrolled) node.scrollTop = top;
}

function begin() {
  for (const step of [...writing, ...drawing]) step();
  document.body.dataset.ready = "yes";
}
