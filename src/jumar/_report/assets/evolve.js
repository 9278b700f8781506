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

function charts() {
  estimates("gains", run.tasks.map((task) => [task.name, task.gain, task.interval, "mark"]), { title: "gain in grade" });
  const line = (key, name, tint, dotted) => dots(run.lineage.map((_, at) => at), run.lineage.map((agent) => agent[key]), colour(tint), { name, width: 2, dotted });
  chart("grades", [line("selection", "selection", "quiet", true), line("held_out", "held-out", "mark", false)], {
    x: { title: "accepted agent", names: run.lineage.map((agent) => (agent.id ? String(agent.id) : "start")) },
    y: { title: "grade" },
  });
}

writing.push(heldOut, lineage);
drawing.push(charts);
