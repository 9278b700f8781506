const board = data;
const systems = board.leaderboard.filter((entry) => entry.score !== null);
const names = systems.map((entry) => entry.system);

function byTask() {
  const cell = (entry, task) => {
    const score = Object.hasOwn(entry.tasks, task) ? entry.tasks[task] : null, node = make("td", "", score?.toFixed(3) ?? "");
    node.style.background = `color-mix(in srgb, var(--mark) ${50 * Math.min(Math.max(score, 0), 1)}%, transparent)`;
    return node;
  };
  const tasks = [...new Set(board.runs.map((run) => run.task))];
  $("tasks").append(
    make("tr", "", ...["", ...names].map((name) => make("th", "", name))),
    ...tasks.map((task) => make("tr", "", make("th", "", task), ...systems.map((entry) => cell(entry, task)))),
  );
}

function charts() {
  estimates("scores", systems.map((entry) => [entry.system, entry.score, entry.interval, "mark"]), { band: [0.1, 0.1] });
  const priced = systems.map((entry, at) => dots([entry.cost], [entry.score], hue(at), { name: entry.system, size: 10, tips: [`${entry.system}: ${dollars(entry.cost)}`] }));
  chart("costs", priced, { x: { title: "dollars a run" }, y: { title: "score" } });
  const scores = (name, tint) => bars(systems.map((entry) => entry[`${name}_score`]), colour(tint), name);
  chart("mechanisms", [scores("mechanism", "mark"), scores("other", "quiet")], { x: { title: "score", band: [0, 0] }, y: { names } });
  const curves = (key, dotted) =>
    systems.map((entry, at) => dots(Object.keys(entry[key]).map(Number), Object.values(entry[key]), hue(at), { name: entry.system, width: 2, dotted }));
  chart("reliability", [...curves("pass@k", false), ...curves("pass^k", true)], { x: { title: "k", whole: true }, y: { range: [-0.05, 1.05] } });
}

document.title = "Jumar: bench";
$("notes").append(...[`Runs: ${board.runs.length}. Missing: ${board.missing}.`, ...board.notes].map((text) => make("li", "", text)));
definitions("differences", board.differences.map((pair) => [`${pair.a}, less ${pair.b}`, spread(pair.difference, pair.interval)]));
writing.push(byTask);
drawing.push(charts);
