let run, settings, parts, parents;
const MOST_ROWS = 300, BRIEF_GOAL = 140, POLL = 3000;
// A section may say these otherwise, for its kind of run.
const wording = {}, rewording = [];
const score = (value) => rounded(value, run.digits);

function read() {
  run = data;
  [settings, parts] = [Object.entries(run.transfers), run.explanation?.parts ?? []];
  parents = new Map(run.candidates.map((c) => [c[0], c[1]]));
  const usual = {
    original: run.given ? "base" : "original",
    submission: run.given ? "change" : "submission",
    score: "Public score",
    searched: run.given ? [`The base's ${run.metric}`, run.original] : [`Search's best ${run.public_metric}`, run.luckiest],
    confirmed: run.given ? `The change's ${run.metric}` : `Confirmed ${run.metric}`,
    cost: run.given ? "Cost" : `Cost of ${run.trials} trials`,
    trials: `Public ${run.public_metric} of each trial.`,
    goal: run.goal,
  };
  Object.assign(wording, usual, ...rewording.map((words) => words()));
}

// From the candidate back to the original.
function ancestry(id) {
  const line = [];
  for (let at = id; at !== null; at = parents.get(at)) line.push(at);
  return line;
}

const link = (id) => Object.assign(make("a", "", id ? String(id) : wording.original), { href: `#${id}`, onclick: (click) => (click.preventDefault(), go(id)) });
const trail = (id) => ancestry(id).reverse().flatMap((at, place) => [place ? " → " : "", link(at)]);

function patch(text) {
  const styles = { "+": "added", "-": "removed" };
  const block = make("pre", "");
  for (const line of text.replace(/\n$/, "").split("\n")) block.append(make("span", styles[line[0]] ?? "", `${line}\n`));
  return block;
}

function summary() {
  document.title = `Jumar: run ${run.run}`;
  const brief = wording.goal.length <= BRIEF_GOAL;
  $("run").append(`Jumar run ${run.run}. ${brief ? wording.goal : ""}`);
  if (run.stamp) $("run").append(" ", Object.assign(make("a", "", "All runs"), { href: "/" }));
  if (!brief) $("goal").append(make("details", "", make("summary", "", "The goal"), make("pre", "", wording.goal)));
  $("verdict").append(run.headline.replace(/\.$/, ""));
  $("verdict").className = run.audit.length ? "" : (run.verdict ?? "");
  $("message").append(run.message ?? `The scores below are unconfirmed.${run.headline.startsWith("Stopped") ? ` To carry on: jumar resume ${run.run}` : ""}`);
  const level = run.confidence ? `${number(100 * run.confidence)}% interval` : "Interval";
  definitions("figures", [
    [run.median ? "Median gain" : "Gain", number(run.gain)],
    [level, run.interval ? run.interval.map(number).join(" to ") : "none"],
    [wording.searched[0], score(wording.searched[1])],
    [wording.confirmed, score(run.result)],
    [wording.cost, dollars(run.cost) + (run.cost !== null && run.unmetered ? " + unmetered" : "")],
    ...(run.control ? [["Cost of the control", dollars(run.control.cost)]] : []),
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
  $("search").hidden = run.given;
  const names = Object.keys(run.tracked);
  $("trade-section").hidden = !names.length;
  for (const name of names.slice($("tracked").length)) $("tracked").append(make("option", "", name));
  if (!run.given && run.shown) $("line").append("Its line: ", ...trail(run.shown));
  $("score-title").append(wording.score);
  $("progress-note").append(`${wording.trials} ${band} Drag to zoom, and double-click to see the worst.`);
  $("failures").append(`Failures: ${run.failures.map(([cause, times]) => `${times} ${cause}`).join(", ") || "none"}.`);
  $("diff-title").append(run.given ? "The change" : `${run.verdict ? `The ${wording.submission}` : "The best so far"}: candidate ${run.shown}`);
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

function pairs() {
  const tone = (verdict) => ({ improved: "good", worse: "bad" })[verdict] ?? "quiet";
  const all = settings.length ? [["this task", run], ...settings] : [];
  estimates("settings", all.map(([name, one]) => [name, one.gain, one.interval, tone(one.verdict)]), { title: "gain, in each setting's metric" });
  estimates("parts", parts.map((part) => [`${part.id}. ${part.idea}`, part.effect, part.interval, part.kept ? "good" : "quiet"]), { title: "effect; positive helps" });
  const side = (at, tint) => dots(run.paired.map(() => at), run.paired.map((pair) => pair[at]), colour(tint), { tips: run.paired.map((pair) => pair.map(score).join(" → ")) });
  const joins = strokes(apart(run.paired.map(() => [0, 1])), apart(run.paired), colour("quiet"), 1);
  chart("paired", [joins, side(0, "quiet"), side(1, "mark")], { x: { names: [wording.original, wording.submission] }, y: { title: run.metric } });
}

const candidates = (ids, x, y, tint, more) => dots(x, y, colour(tint), { ids, tips: ids.map((id) => `candidate ${id}`), ...more });

function tradeOff() {
  const name = $("tracked").value, points = run.tracked[name];
  if (!points) return;
  const scores = new Map(run.candidates.map((c) => [c[0], c[3]]));
  const group = (wanted, tint, more) => {
    const some = points.filter(([id]) => wanted(id)), ids = some.map(([id]) => id);
    return candidates(ids, some.map((point) => point[1]), ids.map((id) => scores.get(id)), tint, more);
  };
  chart("trade", [
    group((id) => id && id !== run.shown, "mark", { name: "others" }),
    group((id) => !id, "quiet", { name: wording.original, size: 12 }),
    group((id) => id && id === run.shown, "good", { name: wording.submission, size: 12 }),
  ], { x: { title: name }, y: { title: run.public_metric } });
}

function progress() {
  const axis = $("axis"), [ids, y] = [0, 1].map((at) => run.progress.map((row) => row[at]));
  const x = run.progress.map((row, at) => [at + 1, row[2], row[3]][axis.selectedIndex]);
  const band = run.public_original === null ? null : [-2, 2].map((sds) => run.public_original + sds * run.noise);
  const tips = ids.map((id, at) => `candidate ${id}: ${score(y[at])}`);
  chart("progress", [candidates(ids, x, y, "mark", { tips })], { x: { title: axis.value, whole: !axis.selectedIndex }, y: { band, range: scoreRange(band ?? []) } });
}

function tree() {
  const depth = new Map();
  for (const [id, from] of run.candidates) depth.set(id, from === null ? 0 : depth.get(from) + 1);
  const edges = (ids, tint, width) =>
    strokes(apart(ids.map((id) => [parents.get(id), id])), apart(ids.map((id) => [depth.get(id) - 1, depth.get(id)])), colour(tint), width);
  const nodes = (ok, tint) => {
    const ids = run.candidates.filter((c) => (c[2] === "ok") === ok).map((c) => c[0]);
    return candidates(ids, ids, ids.map((id) => depth.get(id)), tint, { crosses: !ok });
  };
  chart("tree", [edges([...parents.keys()].slice(1), "line", 1), edges(ancestry(run.shown).slice(0, -1), "good", 2.5), nodes(true, "mark"), nodes(false, "bad")], {
    x: { title: "candidate", whole: true },
    y: { title: "edits from the start", whole: true },
  });
}

async function tell() {
  const id = /^#\d+$/.test(location.hash) ? Number(location.hash.slice(1)) : null;
  const at = run.candidates.findIndex((c) => c[0] === id);
  if (at < 0) return $("details").replaceChildren(...(id === null ? [] : [make("p", "", `There is no candidate ${id}.`)]));
  const chunk = await unpack(run.details[Math.floor(at / run.chunk)]).json();
  const [, , status, mean, change] = run.candidates[at];
  const parts = Object.entries(chunk[at % run.chunk]).map(([heading, text]) => {
    const part = make("details", "", make("summary", "", heading), heading.startsWith("Diff") ? patch(text) : make("pre", "", text));
    return Object.assign(part, { open: /^(Diff|Why|Decision)/.test(heading) });
  });
  const title = `Candidate ${id}: ${mean === null ? status : score(mean)}${change ? `, ${change}` : ""}`;
  $("details").replaceChildren(make("h3", "", title), make("p", "quiet", ...trail(id)), ...parts);
  $("details").scrollIntoView();
}

const go = (id) => (location.hash === `#${id}` ? tell() : (location.hash = id));

// The submission's line is always listed, however many others are left out.
function rows() {
  const wanted = $("filter").value.toLowerCase(), line = new Set(ancestry(run.shown));
  const found = run.candidates.filter((c) => [c[0], c[2], c[4], c[5]].join(" ").toLowerCase().includes(wanted));
  const shown = found.filter((c, at) => at < MOST_ROWS || line.has(c[0])).map(([id, from, status, mean, change, idea]) => {
    const cells = [id, from ?? "", mean === null ? status : score(mean), change ?? "", id ? idea : `The ${wording.original}`];
    const row = make("tr", line.has(id) ? "line" : "", ...cells.map((cell) => make("td", "", String(cell))));
    return Object.assign(row, { tabIndex: 0, onclick: () => go(id), onkeydown: (key) => key.key === "Enter" && go(id) });
  });
  const more = Object.assign(make("td", "quiet", `${found.length - shown.length} more; filter to find them.`), { colSpan: 5 });
  $("rows").replaceChildren(...shown, ...(found.length > shown.length ? [make("tr", "", more)] : []));
}

async function follow() {
  const ask = async (part) => {
    const reply = await fetch(`${location.pathname}/${part}`);
    if (!reply.ok) throw new Error(reply.statusText);
    return reply;
  };
  try {
    if ((await (await ask("stamp")).text()) !== run.stamp) {
      data = await (await ask("data")).json();
      rewrite();
    }
    $("status").replaceChildren();
  } catch {
    $("status").replaceChildren("The viewer is not answering, so this may be out of date. Trying again.");
  }
  setTimeout(follow, POLL);
}

writing.push(read, summary, rows);
drawing.push(pairs, progress, tradeOff, tree);
$("filter").oninput = rows;
$("axis").onchange = progress;
$("tracked").onchange = tradeOff;
onhashchange = tell;
setTimeout(tell);
if (data.stamp) setTimeout(follow, POLL);
