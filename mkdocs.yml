site_name: Jumar
strict: true
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Improve a training run: guides/training.md
      - Make code faster: guides/speed.md
      - Improve a prompt: guides/prompts.md
      - Check a pull request: guides/pull-request.md
      - Do research on agents: guides/research.md
  - Setting up:
      - tasks.md
      - init.md
      - tables.md
      - import.md
      - metric.md
      - timing.md
      - training.md
      - harness.md
      - compiled.md
  - Running:
      - commands.md
      - python.md
      - mcp.md
      - models.md
      - agents.md
      - coding-agents.md
      - own-agent.md
      - speed.md
      - containers.md
      - cluster.md
  - Results:
      - verdict.md
      - judge.md
      - explain.md
      - report.md
      - evaluation.md
      - seeds.md
      - trust.md
      - secrets.md
  - Research:
      - bench.md
      - algorithms.md
      - benchmarks.md
      - measures.md
      - evolve.md
      - proxy.md
      - proxy-files.md
      - evaluators.md
      - assess.md
  - Reference:
      - reference/flags.md
      - reference/keys.md
      - reference/python.md
      - figures.md
      - architecture.md
