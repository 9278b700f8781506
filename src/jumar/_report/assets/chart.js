// Charts, as SVG. Drag to zoom, double-click to see everything, and click a name to hide it.
//
// A series has `x` and `y`, with null for a gap, and a `colour`. It is drawn as dots if it has a
// `size`, as a line if it has a `width`, and as bars if it has `bars`. It may have a `name` for the
// legend, `tips` to show for its points, and the candidates' `ids`.
// An axis may have a `title`, a first `range`, a `band` to mark, `whole` ticks, or `names` for 0, 1, 2...
const BAR = 14, LETTER = 8, REACH = 24, FAR = 1e6;
const colour = (name) => `var(--${name})`;
const hue = (at) => (at < 3 ? colour(["mark", "warn", "good"][at]) : `hsl(${(290 + 67 * (at - 3)) % 360}, 55%, 55%)`);
const dots = (x, y, tint, more) => ({ x, y, colour: tint, size: x.length > 500 ? 3 : 7, ...more });
const strokes = (x, y, tint, width, more) => ({ x, y, colour: tint, width, ...more });
const bars = (x, tint, name) => ({ x, y: x.map((_, row) => row), colour: tint, name, bars: true });
// Each piece is a pair of ends, or null.
const apart = (pieces) => pieces.flatMap((ends) => [...(ends ?? [null, null]), null]);
const twice = (values) => apart(values.map((value) => [value, value]));

// In the middle, as names often differ only at one end.
function shortened(name, room) {
  const letters = [...name], half = Math.max(1, Math.floor(room / 2));
  return letters.length > 2 * half + 1 ? [...letters.slice(0, half), "…", ...letters.slice(-half)].join("") : name;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function extent(values, margin) {
  const known = values.filter(Number.isFinite);
  if (!known.length) return [0, 1];
  const [low, high] = [Math.min, Math.max].map((pick) => known.reduce((a, b) => pick(a, b)));
  const spare = margin * (high - low || Math.abs(high) || 1);
  return [low - spare, high + spare];
}

function ticks(axis, [low, high], most) {
  if (axis.names) return axis.names.map((name, at) => [at, name]).filter(([at]) => low <= at && at <= high && !(at % Math.ceil((high - low) / most)));
  const rough = (high - low) / most, unit = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(axis.whole ? 1 : 0, unit * [1, 2, 5, 10].find((times) => unit * times >= rough));
  const first = Math.ceil(low / step), length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, at) => Number(((first + at) * step).toPrecision(14))).map((value) => [value, String(value)]);
}

// From values to pixels, and back.
function scale([low, high], from, to) {
  const place = (value) => from + Math.max(-FAR, Math.min(FAR, ((value - low) / (high - low)) * (to - from)));
  return Object.assign(place, { back: (pixel) => low + ((pixel - from) / (to - from)) * (high - low) });
}

// Where everything goes. With names on the vertical axis, each is written above its own row.
function layout(node, shown) {
  const { x, y } = node.axes, barred = shown.filter((one) => one.bars);
  const range = (key, axis) => {
    const all = [...shown.flatMap((one) => one[key]), ...(axis.band ?? [])];
    if (axis.names) return node.zoom?.[key] ?? [-0.4, axis.names.length - 0.6];
    const [low, high] = extent(all, barred.length ? 0.14 : 0.06); // with room for a bar's figure
    return node.zoom?.[key] ?? ((!node.zoom && axis.range) || [barred.length && !all.some((value) => value < 0) ? 0 : low, high]);
  };
  const row = y.names && 22 + BAR * Math.max(1, barred.length), top = y.title ? 24 : 8;
  const bottom = top + (row ? row * y.names.length : 210), across = range("x", x), up = range("y", y);
  const levels = row ? [] : ticks(y, up, 6), widest = (marks) => LETTER * Math.max(0, ...marks.map(([, text]) => text.length));
  const left = 8 + widest(levels), right = node.clientWidth - 8;
  const Y = row ? (at) => top + (at + 0.5) * row + 7 : scale(up, bottom, top), X = scale(across, left, right);
  // A number that is cut off at an edge would read as another.
  const whole = (tick) => x.names || Math.min(X(tick[0]), node.clientWidth - X(tick[0])) >= widest([tick]) / 2;
  const columns = ticks(x, across, Math.max(2, (right - left) / (30 + widest(ticks(x, across, 8))))).filter(whole);
  const points = shown.map((one) => {
    const shift = one.bars ? BAR * (barred.indexOf(one) - (barred.length - 1) / 2) : 0;
    return one.x.map((value, at) => (value === null || one.y[at] === null ? null : [X(value), Y(one.y[at]) + shift]));
  });
  return { left, right, top, bottom, row, levels, columns, X, Y, points };
}

function frame({ x, y }, { left, right, top, bottom, row, levels, columns, X, Y }) {
  const text = (words, at, level, anchor) => shape("text", { x: at, y: level, "text-anchor": anchor }, words);
  const heights = row ? y.names.map((_, at) => top + at * row) : levels.map(([value]) => Y(value));
  const rules = [...heights.map((height) => `M${left} ${height}H${right}`), ...(x.names ? [] : columns).map(([value]) => `M${X(value)} ${top}V${bottom}`)];
  return [
    shape("path", { class: "rules", d: rules.join("") }),
    ...levels.map(([value, words]) => text(words, left - 6, Y(value) + 4, "end")),
    ...columns.map(([value, words]) => text(words, X(value), bottom + 16, "middle")),
    text(x.title ?? "", (left + right) / 2, bottom + 34, "middle"),
    text(y.title ?? "", 0, 12, "start"),
  ];
}

function marks(one, points, { X }) {
  const path = (d, more) => shape("path", { d: d.join(""), stroke: one.colour, fill: "none", ...more });
  const there = points.filter(Boolean), drawn = [];
  if (one.width) {
    const steps = points.map((point, at) => (point ? `${points[at - 1] ? "L" : "M"}${point}` : ""));
    drawn.push(path(steps, { "stroke-width": one.width, "stroke-dasharray": one.dotted ? "2 4" : "none" }));
  }
  if (one.crosses) drawn.push(path(there.map((point) => `M${point}m-3 -3l6 6m0 -6l-6 6`), { "stroke-width": 1.5 }));
  else if (one.size) {
    const spots = there.map((point) => `M${point}h0`), round = { "stroke-linecap": "round", "stroke-width": one.size };
    drawn.push(path(spots, round), ...(one.hollow ? [path(spots, { ...round, stroke: colour("paper"), "stroke-width": one.size - 3 })] : []));
  }
  if (one.bars) {
    drawn.push(path(there.map((point) => `M${point}H${X(0)}`), { "stroke-width": BAR - 2 }));
    points.forEach((point, at) => point && drawn.push(shape("text", { x: Math.max(point[0], X(0)) + 4, y: point[1] + 4 }, rounded(one.x[at], 3))));
  }
  return drawn;
}

function legend(node) {
  const entry = (name) => {
    const swatch = make("span", "", "● ");
    swatch.style.color = node.series.find((one) => one.name === name).colour;
    const button = make("button", "", swatch, name);
    button.ariaPressed = !node.off.has(name);
    return Object.assign(button, { onclick: () => (node.off.delete(name) || node.off.add(name), paint(node)) });
  };
  return make("div", "legend", ...[...new Set(node.series.map((one) => one.name))].filter(Boolean).map(entry));
}

function paint(node) {
  const shown = node.series.filter((one) => !node.off.has(one.name)), { x, y } = node.axes;
  const place = layout(node, shown), { left, right, top, bottom, row, X, Y, points } = place;
  const box = (x0, x1, y0, y1) => ({ x: Math.min(x0, x1), y: Math.min(y0, y1), width: Math.abs(x1 - x0) || 0.1, height: Math.abs(y1 - y0) || 0.1 });
  const bands = [x.band && box(...x.band.map(X), top, bottom), y.band && box(left, right, ...y.band.map(Y))].filter(Boolean);
  const inside = box(left, right, top, bottom), dragged = shape("rect", { class: "band" });
  const picture = shape(
    "svg", { width: "100%", height: bottom + (x.title ? 40 : 22), role: "img" },
    ...frame(node.axes, place),
    shape("svg", { ...inside, viewBox: Object.values(inside).join(" ") },
      ...bands.map((band) => shape("rect", { class: "band", ...band })),
      ...(row ? y.names : []).map((name, at) => shape("text", { class: "name", x: left + 4, y: top + at * row + 14 }, shortened(name, (right - left) / LETTER))),
      ...shown.flatMap((one, at) => marks(one, points[at], place))),
    dragged,
  );
  const tip = make("div", "tip");
  node.replaceChildren(legend(node), picture, tip);

  const where = (event) => [event.clientX - picture.getBoundingClientRect().left, event.clientY - picture.getBoundingClientRect().top];
  const nearest = ([atX, atY]) => {
    let found = { distance: REACH };
    shown.forEach((one, series) => (one.size || one.tips) && points[series].forEach((point, at) => {
      const distance = point ? Math.hypot(point[0] - atX, point[1] - atY) : Infinity;
      if (distance < found.distance) found = { distance, id: one.ids?.[at], words: one.tips?.[at] ?? number(one.y[at]) };
    }));
    return found;
  };
  picture.onpointerdown = (event) => (node.start = where(event));
  picture.onpointerleave = picture.onpointercancel = () => ((node.start = null), dragged.removeAttribute("width"));
  picture.onpointermove = (event) => {
    const now = where(event), found = nearest(now);
    tip.textContent = found.words ?? "";
    picture.style.cursor = found.id === undefined ? "" : "pointer";
    if (node.start) for (const side of Object.entries(box(node.start[0], now[0], node.start[1], now[1]))) dragged.setAttribute(...side);
  };
  picture.onpointerup = (event) => {
    const [from, to] = [node.start ?? where(event), where(event)], found = nearest(to);
    const span = (at, along) => Math.abs(to[at] - from[at]) > BAR && along.back && extent([from[at], to[at]].map(along.back), 0);
    const [across, up] = [span(0, X), span(1, Y)];
    picture.onpointerleave();
    tip.textContent = found.words ?? "";
    if (across || up) zoom(node, { x: across || [left, right].map(X.back), y: up || (row ? null : [bottom, top].map(Y.back)) });
    else if (found.id !== undefined) go(found.id);
  };
  picture.ondblclick = () => zoom(node, {});
}

function zoom(node, ranges) {
  node.zoom = ranges;
  paint(node);
}

const resized = new ResizeObserver((changes) => {
  for (const { target } of changes) if (target.clientWidth !== target.painted) requestAnimationFrame(() => fit(target));
});
const fit = (node) => (node.painted = node.clientWidth) && paint(node);

// Drawn again with the same titles, a chart keeps the reader's zoom.
function chart(id, series, { x = {}, y = {} } = {}) {
  const node = $(id);
  if (node.axes?.x.title !== x.title) node.zoom = null;
  Object.assign(node, { series, axes: { x, y }, off: node.off ?? new Set() });
  resized.observe(node);
  fit(node);
}

// Each row is a name, an estimate, its interval or null, and a colour. With no interval, a mark is hollow.
function estimates(id, rows, x) {
  const series = rows.flatMap(([name, size, interval, tint], at) => [
    strokes(interval ?? [], [at, at], colour(tint), 2),
    dots([size], [at], colour(tint), { size: 9, hollow: !interval, tips: [`${name}: ${spread(size, interval)}`] }),
  ]);
  if (rows.length) chart(id, series, { x: { band: [0, 0], ...x }, y: { names: rows.map(([name]) => name) } });
}
