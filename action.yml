name: Jumar
description: Judge a pull request against the commit that it started from, and write the verdict to the job's summary.
inputs:
  flags:
    description: Flags for `jumar judge`, such as the task's, and which verdicts fail the job.
    default: --fail-if-worse
  task:
    description: The task's folder.
    default: .
  base:
    description: A commit on the branch to compare with.
    default: ${{ github.event.pull_request.base.sha }}
outputs:
  verdict:
    description: The verdict, such as `improved` or `worse`.
    value: ${{ steps.judge.outputs.verdict }}
runs:
  using: composite
  steps:
    - id: install
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/jumar"
        "$RUNNER_TEMP/jumar/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - id: judge
      shell: bash
      working-directory: ${{ inputs.task }}
      env:
        BASE: ${{ inputs.base }}
        FLAGS: ${{ inputs.flags }}
      run: |
        bin="$RUNNER_TEMP/jumar/bin" result="$RUNNER_TEMP/jumar.json" status=0
        field() { "$bin/python" -c 'import json, sys; print(json.load(sys.stdin).get(sys.argv[1]) or "")' "$1" <"$result"; }
        : "${BASE:?This is no pull request, so give the action a base.}"

        # In a shallow clone, git cannot tell where the branch began.
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          git fetch --quiet --no-tags --unshallow origin "$BASE" "$(git rev-parse HEAD)"
        fi
        start=$(git merge-base "$BASE" HEAD)

        mapfile -d '' flags < <(xargs -r printf '%s\0' <<<"$FLAGS")
        wait $!
        "$bin/jumar" judge "$start" HEAD "${flags[@]}" --json >"$result" || status=$?
        if [ -s "$result" ] && [ -n "$(field run)" ]; then
          "$bin/jumar" report "$(field run)" -o "$RUNNER_TEMP/jumar.md"
          cat "$RUNNER_TEMP/jumar.md" >>"$GITHUB_STEP_SUMMARY"
          echo "verdict=$(field verdict)" >>"$GITHUB_OUTPUT"
        else
          echo "**Jumar could not judge this change.** The step's log says why." >>"$GITHUB_STEP_SUMMARY"
        fi
        exit "$status"
