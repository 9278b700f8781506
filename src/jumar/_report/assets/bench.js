const board = data;
const systems = board.leaderboard.filter((entry) => entry.score !== null);
const names = systems.map((entry) => label(entry.system));
const listed = { type: "category", range: [names.length - 0.5, -0.5] };

function charts() {
  const reach = (end) => systems.map((entry) => (entry.interval ? Math.abs(entry.interval[end] - entry.score) : 0));
  const error_x = { array: reach(1), arrayminus: reach(0), color: colour("mark") };
  const original = { type: "line", x0: 0.1, x1: 0.1, yref: "paper", y0: 0, y1: 1, line: { color: colour("quiet"), dash: "dot", width: 1 } };
  chart("scores", [dots(systems.map((entry) => entry.score), names, "mark", { error_x, hoverinfo: "x" })], { yaxis: listed, shapes: [original] });

  const tasks = [...new Set(board.runs.map((run) => run.task))];
  const z = systems.map((entry) => tasks.map((task) => (Object.hasOwn(entry.tasks, task) ? entry.tasks[task] : null)));
  const heat = { type: "heatmap", x: tasks.map(label), y: names, z, texttemplate: "%{z:.3f}", colorscale: "Viridis", xgap: 2, ygap: 2, showscale: false };
  chart("tasks", [heat], { xaxis: { type: "category", showgrid: false }, yaxis: { ...listed, showgrid: false } });

  const priced = systems.map((entry, at) => ({ x: [entry.cost], y: [entry.score], name: names[at], mode: "markers", marker: { size: 10 } }));
  chart("costs", priced, { ...keyed, xaxis: { title: { text: "dollars a run" } } });

  const bars = (key, name, tint) => ({ type: "bar", orientation: "h", y: names, x: systems.map((entry) => entry[key]), name, marker: { color: colour(tint) } });
  chart("mechanisms", [bars("mechanism_score", "mechanism", "mark"), bars("other_score", "other", "quiet")], { ...keyed, yaxis: listed });

  const curves = (key, dash) =>
    systems.map((entry, at) => ({
      x: Object.keys(entry[key]).map(Number), y: Object.values(entry[key]), name: names[at], showlegend: dash === "solid",
      line: { dash, color: `hsl(${210 + 137 * at}, 65%, 50%)` },
    }));
  return chart("reliability", [...curves("pass@k", "solid"), ...curves("pass^k", "dot")], {
    ...keyed, xaxis: { title: { text: "k" }, dtick: 1 }, yaxis: { range: [-0.05, 1.05] },
  });
}

document.title = "Jumar: bench";
$("notes").append(...[`Runs: ${board.runs.length}. Missing: ${board.missing}.`, ...board.notes].map((text) => make("li", "", text)));
definitions("differences", board.differences.map((pair) => [`${pair.a}, less ${pair.b}`, spread(pair.difference, pair.interval)]));
drawing.push(charts);
