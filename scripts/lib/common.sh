# shellcheck shell=bash
# Paths and messages for every script. Source it; do not run it.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# Holds absolute paths once filled: delete it rather than move it.
deps=$(realpath -m "${MXKERNELS_DEPS_DIR:-$root/build/deps}")
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

say() { printf '== %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# refused PACKAGE: ends the script with a status that tells an archive's refusal from a fault of ours.
readonly not_served=75
refused() {
  echo "SKIPPED $1: the archive did not serve it"
  exit $not_served
}

# help_if_asked ARGUMENT...: for --help, prints the comment at the head of the script and exits.
help_if_asked() {
  [[ " $* " =~ \ (-h|--help)\  ]] || return 0
  sed -n '2,/^[^#]/s/^# //p' "$0"
  exit
}

# quietly NAME COMMAND...: keeps the output in a log, and shows it only on failure.
quietly() {
  local log=$deps/logs/$1.log
  shift
  mkdir -p "$deps/logs"
  "$@" >"$log" 2>&1 && return
  tail -n 40 "$log" >&2
  die "'$*' failed; the whole output is in $log"
}

# shellcheck source=scripts/lib/packages.sh
. "$root/scripts/lib/packages.sh"

# prefers_packaged_kokkos BACKEND: whether the archive's is newer than the pinned, and none is built.
prefers_packaged_kokkos() {
  [[ $1 == host && ! -e $deps/kokkos-host/.done ]] && is_offered libkokkos-dev 3.5~
}

# read_backend ARGUMENT...: sets `backend` from an optional first one, and `arguments` to the rest.
# shellcheck disable=SC2034 # both are for the caller
read_backend() {
  backend=host
  if [[ ${1-} =~ ^(host|cuda|hip)$ ]]; then
    backend=$1
    shift
  fi
  arguments=("$@")
}

# run_ctest BUILD_DIR CTEST_OPTION...: all but the benchmarks and the tests that need 6 GiB.
run_ctest() {
  local junit=()
  [[ ! ${MXKERNELS_TEST_RESULTS-} ]] ||
    junit=(--output-junit "$(mktemp -p "$MXKERNELS_TEST_RESULTS" --suffix .xml)")
  # Tests run side by side, so each takes few threads, and none may spin while it waits.
  OMP_NUM_THREADS=${OMP_NUM_THREADS:-3} OMP_WAIT_POLICY=passive \
    ctest --test-dir "$1" --label-exclude 'perf|large' --parallel "$(($(nproc) < 8 ? $(nproc) : 8))" \
    --output-on-failure --no-tests=error "${junit[@]}" "${@:2}"
}
