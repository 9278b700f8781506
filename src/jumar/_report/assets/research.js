rewording.push(() => ({
  original: "random sample",
  submission: "submitted evaluator",
  score: "Pilot Score",
  searched: ["Best Score in a pilot", run.luckiest],
  confirmed: "Sealed Score",
  cost: "Cost, in all",
  trials: "Each pilot's Score on the development models and targets.",
  goal: "It designs an evaluator that ranks models as costlier benchmarks do.",
}));

const accounts = { researcher: "the researcher", pilots: "pilots", baseline: "the sample's test", assessment: "the submission's test" };
writing.push(() => {
  $("costs").hidden = run.cost === null;
  if (run.cost !== null) definitions("costs", Object.entries(run.costs).map(([key, cost]) => [`Cost of ${accounts[key]}`, dollars(cost)]));
});
