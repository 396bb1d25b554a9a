# Copy to .github/workflows/. It checks every scenario under capacity/ on each pull request.
# Put the tarball of `./dev package` where the runner can download it, such as on a release. Set the repository
# variables CLUSTERSIM_URL (its address) and CLUSTERSIM_SHA256, so that an upgrade is a change that someone makes.
name: Capacity

on:
  pull_request:
    paths: ["capacity/**", ".github/workflows/capacity.yml"]

permissions:
  contents: read
  pull-requests: write

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4

      - name: Install clustersim
        working-directory: ${{ runner.temp }}
        env:
          URL: ${{ vars.CLUSTERSIM_URL }}
          SHA256: ${{ vars.CLUSTERSIM_SHA256 }}
        run: |
          curl --fail --silent --show-error --location --output clustersim.tar.gz "$URL"
          echo "$SHA256  clustersim.tar.gz" | sha256sum --check
          mkdir clustersim
          tar xf clustersim.tar.gz --directory clustersim --strip-components 1
          echo "$PWD/clustersim/bin" >> "$GITHUB_PATH"

      - name: Check the sizing
        run: >-
          clustersim check capacity/*.json --baseline capacity/baseline/results.json
          --tolerance 3% --replicas 50 --junit capacity.xml --markdown capacity.md

      - name: Report
        if: ${{ !cancelled() && hashFiles('capacity.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
          FROM_FORK: ${{ github.event.pull_request.head.repo.fork }}
        run: |
          cat capacity.md >> "$GITHUB_STEP_SUMMARY"
          # A fork's token cannot comment.
          [ "$FROM_FORK" = true ] || gh pr comment "$PULL_REQUEST" --body-file capacity.md --edit-last --create-if-none

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: capacity-junit
          path: capacity.xml
