# Copy this to .github/workflows/clusters.yml in the repository that holds cluster.yml.
# ci.md lists the variables, environments and secrets that it needs.
name: clusters

on:
  pull_request:
    branches: [main]
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"

permissions: {}

# A new commit cancels its pull request's plan. A rollout is never cancelled: the next one waits.
# The nightly check has a group of its own, or it could displace a rollout that is waiting.
concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  plan:
    # Forks and Dependabot get no secrets, and so no plan.
    if: >-
      github.event_name == 'pull_request' && github.actor != 'dependabot[bot]' &&
      github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: clusters-plan
    permissions:
      contents: read
    steps:
      - &checkout
        uses: actions/checkout@v5
        with:
          persist-credentials: false
      - &install
        name: Install bootstrap
        env:
          URL: ${{ vars.BOOTSTRAP_URL }}
          SHA256: ${{ vars.BOOTSTRAP_SHA256 }}
        run: |
          mkdir "$RUNNER_TEMP/bootstrap" && cd "$_"
          curl --fail --silent --show-error --location --output archive.tar.gz "${URL:?set the variable BOOTSTRAP_URL}"
          sha256sum --check --strict <<<"${SHA256:?set the variable BOOTSTRAP_SHA256}  archive.tar.gz"
          tar -xzf archive.tar.gz --strip-components 1
          pwd >>"$GITHUB_PATH"
      - &kubeconfig
        name: Write the kubeconfig
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: |
          umask 077
          printf '%s\n' "${CONTENT:?set the secret KUBECONFIG}" >"$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >>"$GITHUB_ENV"
      # The log gets text from clusters and charts, which the runner must not take for its own commands.
      - name: Plan
        run: |
          token=$(openssl rand -hex 16)
          echo "::stop-commands::$token"
          trap 'echo "::$token::"' EXIT
          { bootstrap plan --all-clusters --timeout 5m -o markdown >"$RUNNER_TEMP/plan.md"; } 2>&1
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: plan
          path: ${{ runner.temp }}/plan.md
          overwrite: true
          retention-days: 1

  # Only this job may write to the pull request. It has neither its files nor the clusters' credentials.
  comment:
    needs: plan
    if: ${{ !cancelled() && needs.plan.result != 'skipped' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        # With no plan, the comment must still stop showing that of an older commit.
        continue-on-error: true
        with:
          name: plan
      - name: Create or update the comment
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          MARKER: <!-- bootstrap plan -->
        run: |
          test -s plan.md || echo "### No plan could be made" >plan.md
          {
            printf '%s\n\n' "$MARKER"
            cat plan.md
            printf '\nFor %s. [Log](%s)\n' "$COMMIT" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          } >comment.md
          issues=repos/$GITHUB_REPOSITORY/issues
          ids=$(gh api --paginate "$issues/$NUMBER/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id')
          if [[ -n $ids ]]; then
            gh api --silent --method PATCH "$issues/comments/${ids%%$'\n'*}" --field body=@comment.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@comment.md
          fi

  up:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    environment: clusters-up
    permissions:
      contents: read
    steps:
      - *checkout
      - *install
      - *kubeconfig
      # With exec, the signal of a cancelled job reaches bootstrap, which frees its Leases.
      - name: Roll out, wave by wave
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)"
          exec bootstrap up --all-clusters --max-failures 0 -y 2>&1

  drift:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: clusters-drift
    permissions:
      contents: read
    steps:
      - *checkout
      - *install
      - *kubeconfig
      - name: Check health and drift
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)"
          exec bootstrap status --all-clusters --timeout 5m --exit-code 2>&1
