name: sweeper
description: Measure whether an AI agent really calls the WebMCP tools on your page.

inputs:
  command:
    description: run, or smoke to compare each call with its recording, with no model.
    default: run
  suite:
    description: A suite, or a configuration that names one. By default SWEEPER_CONFIG, else sweeper.toml.
  url:
    description: The page. By default the suite's or sweeper.toml's.
  serve:
    description: A folder to publish on loopback. `url` is then relative to it.
  judge:
    description: PROVIDER:MODEL. By default sweeper.toml's, else the embedded model.
  fail-under:
    description: Exit 1 if a tool's or journey's rate is under this, such as 90%.
  max-false-positives:
    description: Exit 1 if more controls than this get a call, such as 5%.
  reuse:
    description: An earlier run's folder. Its judge's replies are taken where the request is the same.
  baseline:
    description: An earlier run's folder. Exit 1 if a tool is worse than there.
  browser:
    description: A Chromium or Chrome on the runner. By default a headless shell is installed.
  working-directory:
    description: Where sweeper runs.
    default: .

outputs:
  exit-code:
    description: 0 passed, 1 below a threshold, 2 cannot answer.
    value: ${{ steps.run.outputs.exit-code }}
  verdict:
    description: PASS, FAIL or INCONCLUSIVE.
    value: ${{ steps.run.outputs.verdict }}
  run-folder:
    description: The absolute path of the run folder, with its journals and reports.
    value: ${{ steps.run.outputs.run-folder }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install sweeper and a browser
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_BROWSER: ${{ inputs.browser }}
        INPUT_JUDGE: ${{ inputs.judge }}
      run: |
        venv="$RUNNER_TEMP/sweeper-venv"
        # This Python finds its own libraries only by a variable that setup-python sets for the
        # whole job or not at all. So it is set here, and by the launcher that later steps use.
        libraries="${PYTHON%/bin/*}/lib"
        launcher="$RUNNER_TEMP/sweeper-python"
        export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' \
          "$LD_LIBRARY_PATH" "$venv/bin/python" > "$launcher"
        chmod +x "$launcher"
        "$PYTHON" -m venv "$venv"
        "$venv/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
        if [[ -z "$INPUT_BROWSER" && -z "${SWEEPER_BROWSER:-}" ]]; then
          "$venv/bin/python" -I -m playwright install --with-deps --only-shell chromium
        fi
        model=$("$venv/bin/python" -I -c 'import sys; from sweeper_judge.embedded import model
        print(model.cached_path(model.named(sys.argv[1]) or model.DEFAULT))' "$INPUT_JUDGE")
        {
          echo "python=$launcher"
          echo "model=$model"
          echo "model-key=sweeper-${model##*/}"
        } >> "$GITHUB_OUTPUT"

    # Chromium's sandbox needs user namespaces, which Ubuntu restricts. A hosted runner is thrown
    # away after the job, so the restriction is lifted there; any other machine is its owner's.
    - id: sandbox
      name: Let Chromium's sandbox start
      shell: bash
      run: |
        setting=kernel.apparmor_restrict_unprivileged_userns
        if [[ "$(sysctl -n "$setting" 2> /dev/null)" != 1 ]]; then
          exit 0
        elif [[ "${RUNNER_ENVIRONMENT:-}" == github-hosted ]]; then
          echo "Allowing user namespaces for the rest of this job, so that the sandbox stays on."
          sudo -n sysctl -w "$setting=0"
        else
          echo "::notice title=sweeper::This runner restricts user namespaces. If Chromium does" \
            "not start, give it an AppArmor profile, or set SWEEPER_NO_SANDBOX=1."
        fi

    - id: restore
      if: ${{ inputs.command == 'run' }}
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.install.outputs.model }}
        key: ${{ steps.install.outputs.model-key }}

    - id: run
      name: Run sweeper
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        MODEL: ${{ steps.install.outputs.model }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_URL: ${{ inputs.url }}
        INPUT_SERVE: ${{ inputs.serve }}
        INPUT_JUDGE: ${{ inputs.judge }}
        INPUT_FAIL_UNDER: ${{ inputs.fail-under }}
        INPUT_MAX_FALSE_POSITIVES: ${{ inputs.max-false-positives }}
        INPUT_REUSE: ${{ inputs.reuse }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_BROWSER: ${{ inputs.browser }}
      run: |
        # A new folder each time, so that an earlier run's report is never taken for this one's.
        out=$(mktemp -d "$RUNNER_TEMP/sweeper-run-XXXXXX")
        flags=("--out=$out")
        add() { [[ -z "$2" ]] || flags+=("$1=$2"); }
        add --url "$INPUT_URL"
        add --serve "$INPUT_SERVE"
        add --judge "$INPUT_JUDGE"
        add --fail-under "$INPUT_FAIL_UNDER"
        add --max-false-positives "$INPUT_MAX_FALSE_POSITIVES"
        add --reuse "$INPUT_REUSE"
        add --baseline "$INPUT_BASELINE"
        add --browser "$INPUT_BROWSER"
        # With neither a suite nor a configuration, sweeper would measure the bundled demo.
        [[ -n "$INPUT_SUITE" ]] || add --config "${SWEEPER_CONFIG:-sweeper.toml}"

        # The log quotes the page and the judge, whose text must not act as workflow commands.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        code=0
        if [[ "$INPUT_COMMAND" == run || "$INPUT_COMMAND" == smoke ]]; then
          "$PYTHON" -P -m sweeper "$INPUT_COMMAND" "${flags[@]}" \
            -- ${INPUT_SUITE:+"$INPUT_SUITE"} 2>&1 || code=$?
        else
          echo "The input command is run or smoke."
        fi
        echo "::$token::"

        # Python exits 1 too if it cannot start sweeper, so only a run with a report has a verdict.
        if [[ -f "$out/summary.md" ]]; then
          cat "$out/summary.md" >> "$GITHUB_STEP_SUMMARY"
        else
          code=2
          echo "# INCONCLUSIVE: sweeper wrote no report. The log says why." >> "$GITHUB_STEP_SUMMARY"
        fi
        case $code in
          0) verdict=PASS ;;
          1)
            verdict=FAIL
            echo "::error title=sweeper - below a threshold::The page was measured and fell" \
              "short. The job summary says where."
            ;;
          *)
            code=2 verdict=INCONCLUSIVE
            echo "::error title=sweeper - cannot answer::The run is incomplete or invalid, or" \
              "could not start. This is no verdict on the page; the log says why."
            ;;
        esac
        {
          echo "exit-code=$code"
          echo "verdict=$verdict"
          echo "run-folder=$out"
          [[ ! -f "$MODEL" ]] || echo "has-model=true"
        } >> "$GITHUB_OUTPUT"
        exit "$code"

    # actions/cache alone saves only when the job succeeds.
    - if: ${{ !cancelled() && steps.run.outputs.has-model && steps.restore.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.install.outputs.model }}
        key: ${{ steps.install.outputs.model-key }}
