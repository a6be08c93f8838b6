#!/usr/bin/env bash
# A script written against release 1.1, which uses every command and option that its mxk added. It
# must pass with every later release. Never edit it: give new options a new file.
set -euo pipefail
mxk=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

tensor='"%s.weight":{"dtype":"BF16","shape":[1,32],"data_offsets":[%d,%d]}'
# shellcheck disable=SC2059 # the format is ours
header=$(printf "{$tensor,$tensor,$tensor}" layers.0.up 0 64 layers.0.down 64 128 lm_head 128 192)
mkdir in
{
  printf '\0\1\0\0\0\0\0\0%-256s' "$header"
  head -c 192 /dev/zero
} >in/model.safetensors
echo '{}' >in/config.json
echo words >in/vocab.txt

status_of() { "$mxk" "$@" >/dev/null 2>&1 && echo 0 || echo $?; }
scaled_in() { grep -aoh '[a-z_]*.weight_scale' "$1"/*.safetensors | cut -d. -f1 | sort | xargs; }

"$mxk" convert --help
"$mxk" convert in out --dry-run
[[ ! -e out ]]
"$mxk" convert in out
[[ $(scaled_in out) == 'down up' && -e out/model.safetensors.index.json ]]
grep -q '"quant_method": "compressed-tensors"' out/config.json
cmp in/vocab.txt out/vocab.txt

"$mxk" convert out back --format bf16
[[ $(scaled_in back) == '' && $(<back/config.json) == '{}' ]]

"$mxk" convert in chosen --include lm_head --include 'x*' --exclude '*.up' --exclude y --threads 2
[[ $(scaled_in chosen) == 'down lm_head' ]]
for naming in compressed-tensors quark; do
  "$mxk" convert in "$naming" --naming "$naming"
  grep -q "\"quant_method\": \"$naming\"" "$naming/config.json"
done
for rule in even floor ratio_ceil ceil; do
  "$mxk" convert in "$rule" --rule "$rule"
  grep -aq "\"mxkernels.scale_rule\":\"$rule\"" "$rule/model.safetensors"
done
for format in mxfp4 mxfp6 mxfp6_e3m2 mxfp8 mxfp8_e5m2 mxint8; do
  "$mxk" convert in "$format" --format "$format"
  "$mxk" quantize in "$format.safetensors" --format "$format"
  "$mxk" info "$format"
done
[[ $(cksum mx*.safetensors | cut -d' ' -f1 | sort -u | wc -l) == 6 ]]
[[ $(status_of convert in out) == 1 ]]
[[ $(status_of convert in) == 2 ]]
