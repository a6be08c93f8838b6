# shellcheck shell=bash
# The virtual environment of the linters and of the Python tests. Source it after common.sh.

# shellcheck disable=SC2154 # common.sh sets deps and root
tools=$deps/python-tools

need_python_tools() {
  cmp --quiet "$root/scripts/requirements.txt" "$tools/requirements.txt" && return
  need_packages python3-venv python3-dev
  [[ -x $tools/bin/pip ]] || python3 -m venv "$tools"
  quietly python-tools "$tools/bin/pip" install --no-compile -r "$root/scripts/requirements.txt"
  cp "$root/scripts/requirements.txt" "$tools"
}
