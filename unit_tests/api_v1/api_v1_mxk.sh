#!/usr/bin/env bash
# A script written against release 1, which uses every option of the mxk given. It must pass with
# every later release. Never edit it: give new options a new file.
set -euo pipefail
mxk=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

tensor='"%s.weight":{"dtype":"BF16","shape":[1,32],"data_offsets":[%d,%d]}'
# shellcheck disable=SC2059 # the format is ours
header=$(printf "{$tensor,$tensor}" a 0 64 b 64 128)
{
  printf '\0\1\0\0\0\0\0\0%-256s' "$header"
  head -c 128 /dev/zero
} >in

status_of() { "$mxk" "$@" >/dev/null 2>&1 && echo 0 || echo $?; }

"$mxk" --help
"$mxk" --version
for rule in even floor ratio_ceil ceil; do
  "$mxk" quantize in out --rule "$rule" --exclude b --exclude 'c*' --threads 2
done
"$mxk" info out
[[ $(grep -ao '[ab].weight_scale' out) == a.weight_scale ]]
[[ $(status_of info missing) == 1 ]]
[[ $(status_of quantize in) == 2 ]]
