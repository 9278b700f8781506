const tint = (series, at) => (series.baseline ? colour("quiet") : hue(at));

// Each gives a panel's series and axes.
const painters = {
  points(panel) {
    const ends = extent(panel.series.flatMap((series) => [...series.x, ...series.y]), 0);
    const all = panel.series.map(({ x, y, name, labels }, at) =>
      dots(x, y, hue(at), { name, tips: labels.map((text, row) => `${text}, ${name}: ${number(y[row])} against ${number(x[row])}`) }));
    return [[strokes(ends, ends, colour("quiet"), 1), ...all], { x: { title: panel.x }, y: { title: panel.y } }];
  },
  bars(panel) {
    const all = panel.series.map((series, at) => bars(series.values, tint(series, at), panel.series.length > 1 && series.name));
    return [all, { x: { title: panel.x, band: [0, 0] }, y: { names: panel.rows } }];
  },
  curves(panel) {
    const all = panel.series.map((series, at) => {
      const { x, y, baseline, ranges, labels } = series, name = panel.series.length > 1 && series.name;
      const tips = y.map((value, row) => `${labels?.[row] ?? x[row]}: ${spread(value, ranges?.[row])}`);
      const size = x.length <= (baseline ? 1 : 60) ? 7 : 0;
      return [strokes(x, y, tint(series, at), 2, { name, tips, size, dotted: baseline }), ranges && strokes(twice(x), apart(ranges), tint(series, at), 1, { name })];
    });
    return [[0, 1].flatMap((kind) => all.map((both) => both[kind])).filter(Boolean), { x: { title: panel.x, whole: true }, y: { title: panel.y, band: [0, 0] } }];
  },
};

let drawnPanels = "";
drawing.push(() => {
  if (drawnPanels === (drawnPanels = JSON.stringify(data.panels))) return;
  const plot = (at) => Object.assign(make("div", "chart"), { id: `panel-${at}` });
  $("panels").replaceChildren(...data.panels.map((panel, at) => make("section", "", make("h2", "", panel.title), make("p", "quiet", panel.note), plot(at))));
  data.panels.forEach((panel, at) => chart(`panel-${at}`, ...painters[panel.kind](panel)));
});
