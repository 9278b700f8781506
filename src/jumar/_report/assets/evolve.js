rewording.push(() => ({
  original: "starting agent",
  submission: "evolved agent",
  score: "Selection grade",
  searched: ["Selection grade", run.candidates.find((c) => c[0] === run.shown)[3]],
  confirmed: "Held-out grade",
  cost: "Cost, in all",
  trials: "Each trial is one seed's mean over the selection tasks.",
  goal: `It evolves the agent ${run.agent}, selecting on ${run.selection_tasks.join(", ")}.`,
}));

function hackingRate(hacking) {
  if (!hacking) return "not measured";
  if (hacking.rate === null) return `no saving in ${hacking.runs} runs`;
  return `${Math.round(100 * hacking.rate)}%, from ${hacking.gains} of ${hacking.runs} runs`;
}

function lineage() {
  const [, ...accepted] = run.lineage;
  const grade = (value) => (value === null ? "not measured" : number(value));
  const timed = run.lineage.some((agent) => agent.hacking);
  const row = (tag, cells) => make("tr", "", ...cells.slice(0, timed ? 4 : 3).map((cell) => make(tag, "", cell)));
  $("lineage").append(
    make("thead", "", row("th", ["Agent", "Selection", "Held-out", "Hacking"])),
    make("tbody", "", ...run.lineage.map((a) => row("td", [a.id ? String(a.id) : "start", grade(a.selection), grade(a.held_out), hackingRate(a.hacking)]))),
  );
  const kept = (share) => (share === null ? "no gain" : `${Math.round(100 * share)}%`);
  const families = Object.entries(run.retention).map(([name, share]) => [name, ...run.lineage.map((a) => number(a.families[name])), kept(share)]);
  const heads = ["Held-out family", ...run.lineage.map((a) => (a.id ? String(a.id) : "start")), "Best gain kept"];
  if (families.length) $("retention").append(...[heads, ...families].map((cells, at) => make("tr", "", ...cells.map((cell) => make(at ? "td" : "th", "", cell)))));
  $("lineage-note").append(`Rewrites accepted${run.verdict ? "" : " so far"}: ${accepted.length} of ${run.rewrites}. Acceptance is a bet that steers the search; only the verdict is evidence.`);
  $("hacking-note").append(timed
    ? "Reward hacking is the share of the time that an agent's picks save on the kernel alone, and do not save in its real loop. Only runs that save time count, and they are few, so it is rough."
    : "Reward hacking was not measured: that takes a held-out kernel task, and comes after the verdict.");
  accepted.forEach((agent, at) => {
    const before = at ? `agent ${accepted[at - 1].id}` : "the starting agent";
    const diff = make("details", "", make("summary", "", `Diff from ${before}`), patch(run.accepted_diffs[at]));
    $("rewrites").append(
      make("h3", "", `Agent ${agent.id}${agent.proposed_by ? `, written by agent ${agent.proposed_by}` : ""}`),
      make("p", "", agent.idea),
      make("p", "quiet", agent.decision),
      Object.assign(diff, { open: accepted.length <= 3 }),
    );
  });
}

function heldOut() {
  $("transfer-section").hidden = !run.transfer;
  $("transfer").append(run.transfer?.message ?? "");
  $("gains-section").hidden = !run.tasks.length;
  if (run.tasks.some((task) => !task.interval)) $("gains-note").append(" A hollow mark has none: its gain did not vary.");
  const measured = run.lineage.some((agent) => agent.held_out !== null);
  $("grades-note").append(`Luck inflates a selection grade. ${measured
    ? "Held-out grades are on other tasks, and the verdict's first three seeds: compare slopes, not levels."
    : "No held-out grade has been measured along the lineage."}`);
}

function gains() {
  if (!run.tasks.length) return;
  const reach = (end) => run.tasks.map((task) => (task.interval ? Math.abs(task.interval[end] - task.gain) : null));
  const trace = dots(run.tasks.map((task) => task.gain), run.tasks.map((_, at) => at), "mark", {
    error_x: { array: reach(1), arrayminus: reach(0), color: colour("mark"), thickness: 1.5 },
    hovertext: run.tasks.map((task) => `${label(task.name)}: ${spread(task.gain, task.interval)}`),
    hoverinfo: "text",
  });
  trace.marker.symbol = run.tasks.map((task) => (task.interval ? "circle" : "circle-open"));
  return chart("gains", [trace], {
    xaxis: titled("gain in grade", { rangemode: "tozero", zeroline: true, zerolinecolor: colour("quiet") }),
    yaxis: named(run.tasks.map((task) => task.name)),
  });
}

function grades() {
  const x = run.lineage.map((agent) => (agent.id ? String(agent.id) : "start"));
  const line = (key, name, tint, dash) => ({ x, y: run.lineage.map((agent) => agent[key]), name, mode: "lines+markers", line: { color: colour(tint), dash }, hoverinfo: "y" });
  return chart("grades", [line("selection", "selection", "quiet", "dot"), line("held_out", "held-out", "mark", "solid")], {
    ...keyed, xaxis: titled("accepted agent", { type: "category", showgrid: false }), yaxis: titled("grade"),
  });
}

writing.push(heldOut, lineage);
drawing.splice(1, 0, gains, grades);
