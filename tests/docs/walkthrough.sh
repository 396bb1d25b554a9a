#!/usr/bin/env bash
# Runs the sh blocks of docs/walkthrough.md, in order, in an empty folder. Each must succeed, and each text block must
# equal the first paragraphs of what the sh block before it printed.
# usage: walkthrough.sh CLUSTERSIM [--update]. An update rewrites each text block, and keeps its number of paragraphs.
set -euo pipefail

[[ $# == 1 || ($# == 2 && $2 == --update) ]] || { echo "usage: $0 CLUSTERSIM [--update]" >&2 && exit 2; }
page=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)/docs/walkthrough.md
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir "$folder"/{bin,work}
ln -s "$(realpath "$1")" "$folder/bin/clustersim"
export PATH=$folder/bin:$PATH XDG_CACHE_HOME=$folder/cache
cd "$folder/work"

# Writes the page again, with the real output in each text block.
block='' commands='' paragraphs=0 ran=0 compared=0
while IFS= read -r line; do
  if [[ $line == '```'* ]]; then
    if [[ $block == sh ]]; then
      bash -euo pipefail -c "$commands" </dev/null >"$folder/output" || {
        printf 'failed:\n%s\n%s\n' "$commands" "$(<"$folder/output")" >&2
        exit 1
      }
      ran=$((ran + 1))
    elif [[ $block == text ]]; then
      awk -v left="$paragraphs" '$0 == "" && --left == 0 { exit } { print }' "$folder/output"
      compared=$((compared + 1))
    fi
    block=${line#'```'} commands='' paragraphs=1
  elif [[ $block == text ]]; then
    [[ -n $line ]] || paragraphs=$((paragraphs + 1))
    continue
  else
    commands+=$line$'\n'
  fi
  printf '%s\n' "$line"
done <"$page" >"$folder/page"

((compared > 0)) || { echo "$page shows no output to compare" >&2 && exit 1; }
[[ $# == 1 ]] || cp "$folder/page" "$page"
diff -u --label shown --label printed "$page" "$folder/page" >&2 || {
  echo "docs/walkthrough.md is out of date. If the new output is right, run: $0 $1 --update" >&2
  exit 1
}
echo "ran $ran blocks and compared $compared outputs"
