const run = data;
const MOST_ROWS = 300;
// A section may say these otherwise, for its kind of run.
const wording = {
  original: "original",
  submission: "submission",
  score: "Public score",
  searched: [`Search's best ${run.public_metric}`, run.luckiest],
  confirmed: `Confirmed ${run.metric}`,
  cost: `Cost of ${run.trials} trials`,
  trials: `Public ${run.public_metric} of each trial.`,
  goal: run.goal,
};

const settings = Object.entries(run.transfers), parts = run.explanation?.parts ?? [];

function patch(text) {
  const styles = { "+": "added", "-": "removed" };
  const block = make("pre", "");
  for (const line of text.replace(/\n$/, "").split("\n")) block.append(make("span", styles[line[0]] ?? "", `${line}\n`));
  return block;
}

function summary() {
  document.title = `Jumar: run ${run.run}`;
  $("run").append(`Jumar run ${run.run}. ${wording.goal}`);
  $("verdict").append(run.headline.replace(/\.$/, ""));
  $("verdict").className = run.audit.length ? "" : (run.verdict ?? "");
  $("message").append(run.message ?? "The scores below are the search's own, and unconfirmed.");
  const level = run.confidence ? `${number(100 * run.confidence)}% interval` : "Interval";
  definitions("figures", [
    [run.median ? "Median gain" : "Gain", number(run.gain)],
    [level, run.interval ? run.interval.map(number).join(" to ") : "none"],
    [wording.searched[0], number(wording.searched[1])],
    [wording.confirmed, number(run.result)],
    [wording.cost, run.cost === null ? "unknown" : `$${run.cost.toFixed(2)}${run.unmetered ? " + unmetered" : ""}`],
  ]);
  const row = (tag, cells) => make("tr", "", ...cells.map((cell) => make(tag, "", cell)));
  for (const name of ["benchmarks", "metrics"]) {
    const [heads, ...measured] = run[name];
    $(name).append(make("thead", "", row("th", heads)), make("tbody", "", ...measured.map((cells) => row("td", cells))));
    $(name).hidden = !measured.length;
  }
  const control = run.control && `Against the control, ${run.control.agent}: ${run.control.verdict.replace("_", " ")}. ${run.control.message}`;
  const notes = [...run.caveats, ...(control ? [control] : [])];
  $("caveats").append(...run.audit.map((text) => make("li", "audit", `Audit: ${text}`)));
  $("caveats").append(...(notes.length ? notes : ["None."]).map((text) => make("li", "", text)));
  $("settings-section").hidden = !settings.length;
  $("settings-said").append(...settings.map(([name, one]) => make("li", "", `${name}, by ${one.metric}: ${(one.verdict ?? "no verdict").replace("_", " ")}. ${one.message}`)));
  $("parts-section").hidden = !parts.length;
  $("about-parts").append(run.about_parts);
  for (const part of parts) {
    const fate = [part.label, part.kept ? "kept" : "dropped", ...part.needs.map((id) => `needs ${id}`)].join(", ");
    $("part-diffs").append(make("details", "", make("summary", "", `${part.id}. ${part.idea} ${spread(part.effect, part.interval)}; ${fate}`), patch(part.diff)));
  }
  $("paired-section").hidden = !run.paired.length;
  const band = run.noise ? `The band is the ${wording.original}'s, with two standard deviations of noise.` : `The line is the ${wording.original}'s.`;
  $("score-title").append(wording.score);
  $("progress-note").append(`${wording.trials} ${band} Double-click to see the worst.`);
  $("failures").append(`Failures: ${run.failures.map(([cause, times]) => `${times} ${cause}`).join(", ") || "none"}.`);
  $("diff-title").append(`${run.verdict ? `The ${wording.submission}` : "The best so far"}: candidate ${run.shown}`);
  if (run.label) {
    const kind = run.label.labels ? run.label.labels.join(", ") || "none of the eight" : run.label.change;
    $("diff").append(make("p", "quiet", `Kind of change, by ${run.label.by}: ${kind}.`));
  }
  $("diff").append(run.diff ? patch(run.diff) : `It is the ${wording.original}.`);
  const words = (value) =>
    value.answer ? `${value.answer}. ${value.reason}`
    : typeof value === "string" ? value
    : Object.entries(value).map((entry) => entry.join(": ")).join(", ");
  definitions("card", Object.entries(run.evidence).map(([key, value]) => [key.replaceAll("_", " "), words(value)]));
  definitions("repeat", Object.entries(run.repeat));
}

// A few disasters would flatten all the rest, so the worst fifth may lie outside the first view.
function scoreRange(band) {
  const scores = run.progress.map((row) => row[1]).filter((score) => score !== null).sort((a, b) => run.sign * (b - a));
  const kept = [...scores.slice(0, Math.ceil(0.8 * scores.length)), ...band];
  const [low, high] = [Math.min(...kept), Math.max(...kept)];
  return high > low ? [low - 0.15 * (high - low), high + 0.15 * (high - low)] : undefined;
}

// Each row is a name, an estimate, its interval and a colour.
function estimates(id, rows, title) {
  if (!rows.length) return;
  $(id).style.height = `${70 + 30 * rows.length}px`;
  const marks = rows.flatMap(([, size, interval, name], at) => [strokes(interval ?? [], [at, at], name, 2), dots([size], [at], name, { hoverinfo: "x" })]);
  chart(id, marks, { xaxis: titled(title, { zeroline: true, zerolinecolor: colour("quiet"), rangemode: "tozero" }), yaxis: named(rows.map((row) => row[0])) });
}

function pairs() {
  const tone = (verdict) => ({ improved: "good", worse: "bad" })[verdict] ?? "quiet";
  const all = settings.length ? [["this task", run], ...settings] : [];
  estimates("settings", all.map(([name, one]) => [name, one.gain, one.interval, tone(one.verdict)]), "gain, in each setting's metric");
  estimates("parts", parts.map((part) => [`${part.id}. ${part.idea}`, part.effect, part.interval, part.kept ? "good" : "quiet"]), "effect; positive helps");
  if (run.paired.length) {
    const side = (at, name) => dots(run.paired.map(() => at), run.paired.map((pair) => pair[at]), name);
    const joins = strokes(run.paired.flatMap(() => [0, 1, null]), run.paired.flatMap((pair) => [...pair, null]), "quiet", 1);
    chart("paired", [joins, side(0, "quiet"), side(1, "mark")], {
      xaxis: { tickvals: [0, 1], ticktext: [wording.original, wording.submission], range: [-0.3, 1.3], showgrid: false },
    });
  }
}

const whole = (most) => (most < 10 ? { dtick: 1 } : {});

function clickable(plot) {
  plot.removeAllListeners("plotly_click");
  plot.on("plotly_click", (click) => tell(click.points[0].customdata));
}

function progress() {
  const x = run.progress.map((row, at) => [at + 1, row[2], row[3]][$("axis").selectedIndex]);
  const [y0, y1] = [-2, 2].map((sds) => run.public_original + sds * run.noise);
  const band = { type: "rect", xref: "paper", x0: 0, x1: 1, y0, y1, fillcolor: colour("quiet"), opacity: run.noise ? 0.25 : 1, layer: "below", line: { width: 1, color: colour("quiet") } };
  const ids = run.progress.map((row) => row[0]);
  return chart("progress", [dots(x, run.progress.map((row) => row[1]), "mark", { customdata: ids })], { shapes: run.public_original === null ? [] : [band], xaxis: $("axis").selectedIndex ? {} : whole(x.length), yaxis: { range: scoreRange([y0, y1]) } }).then(clickable);
}

function tree() {
  const depth = new Map(), parent = new Map(run.candidates.map((c) => [c[0], c[1]]));
  for (const [id, from] of run.candidates) depth.set(id, from === null ? 0 : depth.get(from) + 1);
  const edges = (keys, name, width) =>
    strokes(keys.flatMap((id) => [parent.get(id), id, null]), keys.flatMap((id) => [depth.get(id) - 1, depth.get(id), null]), name, width);
  const nodes = (ok, name) => {
    const keys = run.candidates.filter((c) => (c[2] === "ok") === ok).map((c) => c[0]);
    const trace = dots(keys, keys.map((id) => depth.get(id)), name, { customdata: keys, hoverinfo: "x" });
    trace.marker.symbol = ok ? "circle" : "x";
    return trace;
  };
  const line = [];
  for (let id = run.shown; id; id = parent.get(id)) line.push(id);
  return chart("tree", [edges([...parent.keys()].slice(1), "line", 1), edges(line, "good", 2.5), nodes(true, "mark"), nodes(false, "bad")], {
    xaxis: { title: { text: "candidate" }, showgrid: false, ...whole(parent.size) },
    yaxis: { title: { text: "edits from the start" }, showgrid: false, tickformat: "d", dtick: Math.ceil(Math.max(1, ...depth.values()) / 6) },
  }).then(clickable);
}

async function tell(id) {
  const at = run.candidates.findIndex((c) => c[0] === id);
  if (at < 0) return;
  const chunk = await unpack(run.details[Math.floor(at / run.chunk)]).json();
  const [, , status, score, change] = run.candidates[at];
  const parts = Object.entries(chunk[at % run.chunk]).map(([heading, text]) => {
    const part = make("details", "", make("summary", "", heading), heading.startsWith("Diff") ? patch(text) : make("pre", "", text));
    return Object.assign(part, { open: /^(Diff|Why|Decision)/.test(heading) });
  });
  $("details").replaceChildren(make("h3", "", `Candidate ${id}: ${score === null ? status : number(score)}${change ? `, ${change}` : ""}`), ...parts);
  location.replace(`#${id}`);
}

function rows() {
  const wanted = $("filter").value.toLowerCase();
  const found = run.candidates.filter((c) => [c[0], c[2], c[4], c[5]].join(" ").toLowerCase().includes(wanted));
  const shown = found.slice(0, MOST_ROWS).map(([id, from, status, score, change, idea]) => {
    const cells = [id, from ?? "", score === null ? status : number(score), change ?? "", id ? idea : `The ${wording.original}`];
    const row = make("tr", "", ...cells.map((cell) => make("td", "", String(cell))));
    return Object.assign(row, { tabIndex: 0, onclick: () => tell(id), onkeydown: (key) => key.key === "Enter" && tell(id) });
  });
  const more = Object.assign(make("td", "quiet", `${found.length - MOST_ROWS} more; filter to find them.`), { colSpan: 5 });
  $("rows").replaceChildren(...shown, ...(found.length > MOST_ROWS ? [make("tr", "", more)] : []));
}

function follow() {
  const timer = setInterval(async () => {
    const now = await fetch(`${location.pathname}/stamp`).then((reply) => reply.text(), () => clearInterval(timer));
    if (now && Number(now) !== run.seconds) location.reload();
  }, 3000);
}

writing.push(summary, rows);
drawing.push(pairs, progress, tree);
$("filter").oninput = rows;
$("axis").onchange = () => window.Plotly && progress();
if (location.hash) tell(Number(location.hash.slice(1)));
if (run.live) follow();
