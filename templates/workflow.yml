# Runs firstbad's bisections on this repository's self-hosted runners.
#
# 1. Save this as .github/workflows/firstbad.yml on the default branch.
# 2. Put `dispatch: actions` in .github/firstbad.yml.
# 3. Set the Actions variable FIRSTBAD_SERVER to the server's PUBLIC_URL.
# 4. Install firstbad on the machines, or set the variable FIRSTBAD_PACKAGE to the URL of its wheel or repository.
#
# Anyone who can write can start this workflow with any inputs. So no input says where to connect or what to run.
name: firstbad
run-name: firstbad ${{ inputs.id }}  # The server finds its runs by this title.

on:
  workflow_dispatch:
    inputs:
      id:
        description: Set by the firstbad server. A run that is started by hand does nothing.
        required: true
        type: string
      labels:
        description: The runner's labels, as a JSON list.
        required: true
        type: string
      minutes:
        description: The job's time limit.
        required: true
        type: string

permissions:
  id-token: write

jobs:
  bisect:
    runs-on: ${{ fromJSON(inputs.labels) }}
    timeout-minutes: ${{ fromJSON(inputs.minutes) }}
    steps:
      - name: Bisect
        shell: bash
        env:
          FIRSTBAD_SERVER: ${{ vars.FIRSTBAD_SERVER }}
          FIRSTBAD_PACKAGE: ${{ vars.FIRSTBAD_PACKAGE }}
        run: |
          : "${FIRSTBAD_SERVER:?set this Actions variable to the PUBLIC_URL of the server}"
          if ! firstbad=$(command -v firstbad); then
            : "${FIRSTBAD_PACKAGE:?set this Actions variable, or install firstbad on the machine}"
            python3 -m venv --system-site-packages "$RUNNER_TEMP/firstbad"
            env -u ACTIONS_ID_TOKEN_REQUEST_URL -u ACTIONS_ID_TOKEN_REQUEST_TOKEN \
              "$RUNNER_TEMP/firstbad/bin/pip" install --quiet "firstbad @ $FIRSTBAD_PACKAGE"
            firstbad="$RUNNER_TEMP/firstbad/bin/firstbad"
          fi
          # To run scripts from comments, add --wrap CMD or --allow-scripts. With exec, a cancel's signal reaches it.
          exec "$firstbad" runner --actions --server "$FIRSTBAD_SERVER"
