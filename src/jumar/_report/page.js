// Text goes into the page only as text nodes. Charts read markup, so their labels are escaped.
"use strict";
const $ = (id) => document.getElementById(id);
function make(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}
const number = (value) => (value === null ? "none" : String(Number(value.toPrecision(4))));
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const terms = (id, entries) =>
  $(id).append(...entries.map(([term, value]) => make("div", "", make("dt", "", term), make("dd", "", value))));

function chart(id, traces, layout = {}) {
  const axis = { gridcolor: colour("line"), zeroline: false, automargin: true };
  return Plotly.react(id, traces, {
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

// The charting library is slow to load, so it comes last, and the text is shown before it.
const loaded = new Promise((resolve) => addEventListener("load", resolve));
