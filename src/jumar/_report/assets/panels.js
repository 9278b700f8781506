const hue = (at) => (at < 3 ? colour(["mark", "warn", "good"][at]) : `hsl(${(290 + 67 * (at - 3)) % 360}, 55%, 55%)`);
const tint = (series, at) => (series.baseline ? colour("quiet") : hue(at));

const painters = {
  points(panel) {
    const all = panel.series.flatMap((series) => [...series.x, ...series.y]);
    const ends = [all.reduce((a, b) => Math.min(a, b)), all.reduce((a, b) => Math.max(a, b))];
    const traces = panel.series.map((series, at) => ({
      x: series.x, y: series.y, name: brief(series.name), mode: "markers",
      marker: { color: hue(at), size: series.x.length > 200 ? 4 : 7, opacity: 0.85 },
      hovertext: series.labels.map((text, row) => `${label(text)}<br>${label(series.name)}<br>${number(series.y[row])} against ${number(series.x[row])}`),
      hoverinfo: "text",
    }));
    return [[{ ...strokes(ends, ends, "quiet", 1), showlegend: false }, ...traces], { xaxis: titled(panel.x), yaxis: titled(panel.y) }];
  },
  bars(panel) {
    const traces = panel.series.map((series, at) => ({
      type: "bar", orientation: "h", x: series.values, y: panel.rows.map((_, row) => row), name: series.name,
      marker: { color: tint(series, at) }, cliponaxis: false, textposition: "auto", textangle: 0, constraintext: "none",
      text: series.values.map((value) => (value === null ? "" : value.toFixed(1))),
      hovertext: panel.rows.map(label), hoverinfo: "text",
    }));
    const values = panel.series.flatMap((series) => series.values), [low, high] = [Math.min(0, ...values), Math.max(1, ...values)];
    const range = [low && low - 0.2 * (high - low), 1.02 * high]; // with room for a negative bar's figure
    return [traces, { xaxis: titled(panel.x, { range }), yaxis: named(panel.rows) }];
  },
  curves(panel) {
    const traces = panel.series.map((series, at) => {
      const reach = (end) => series.ranges.map((range, row) => (range ? (end ? 1 : -1) * (range[end] - series.y[row]) : null));
      return {
        x: series.x, y: series.y, name: series.name, mode: series.baseline || series.x.length > 60 ? "lines" : "lines+markers",
        line: { color: tint(series, at), dash: series.baseline ? "dot" : "solid" },
        ...(series.baseline && series.x.length === 1 && { mode: "markers" }),
        ...(series.ranges && { error_y: { array: reach(1), arrayminus: reach(0), color: tint(series, at), thickness: 1 } }),
        hovertext: series.y.map((y, row) => `${label(String(series.labels?.[row] ?? series.x[row]))}: ${spread(y, series.ranges?.[row])}`),
        hoverinfo: "text",
      };
    });
    return [traces, { xaxis: titled(panel.x), yaxis: titled(panel.y, { rangemode: "tozero" }) }];
  },
};

let drawnPanels = "";
writing.push(() => {
  if (drawnPanels === (drawnPanels = JSON.stringify(data.panels))) return;
  const sections = data.panels.map((panel, at) => {
    const plot = Object.assign(make("div", "chart"), { id: `panel-${at}` });
    plot.style.height = `${panel.rows ? Math.max(12, 6 + 1.3 * panel.rows.length * panel.series.length) : 19}rem`;
    return make("section", "", make("h2", "", panel.title), make("p", "quiet", panel.note), plot);
  });
  $("panels").replaceChildren(...sections);
});
drawing.push(async () => {
  for (const [at, panel] of data.panels.entries()) {
    const [traces, layout] = painters[panel.kind](panel);
    await chart(`panel-${at}`, traces, { ...keyed, showlegend: panel.kind === "points" || panel.series.length > 1, ...layout }).then(pause);
  }
});
