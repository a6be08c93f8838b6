# shellcheck shell=bash
# Installs packages from the machine's own apt archive. common.sh sources it.

may_install() { [[ ! ${MXKERNELS_NO_INSTALL-} ]] && command -v apt-get >/dev/null; }

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

can_become_root() { ((EUID == 0)) || sudo -n true 2>/dev/null; }

as_root() { if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi; }

# One unreachable source need not matter; the installation says whether it did.
update_apt_lists() {
  [[ ! ${apt_lists_are_fresh-} ]] && can_become_root || return 0
  as_root apt-get -qq update || true
  apt_lists_are_fresh=1
}

# is_offered PACKAGE [VERSION]: whether it is installed or can be, and is later than VERSION.
is_offered() {
  local candidate
  if ! is_installed "$1"; then
    may_install || return
    update_apt_lists # a new container has none, and old ones may lack the package
  fi
  candidate=$(LC_ALL=C apt-cache policy "$1" | sed -n 's/^  Candidate: \([0-9]\)/\1/p')
  [[ $candidate ]] && dpkg --compare-versions "$candidate" gt "${2-0~}"
}

# need_packages PACKAGE...: installs those that are missing, or says how to.
need_packages() {
  local package missing=()
  may_install || return 0 # CMake says what it then fails to find
  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0

  local advice="run this as root, then try again: apt-get update && apt-get install ${missing[*]}
If you have them from elsewhere, set MXKERNELS_NO_INSTALL=1."
  can_become_root || die "packages are missing; $advice"
  say "Installing ${missing[*]}"
  update_apt_lists
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null ||
    die "could not install the missing packages; $advice"
}

# Without apt, the scripts can get neither packages nor a Kokkos.
need_apt() {
  command -v apt-get >/dev/null || die "this system has no apt, so install these yourself:
  a C++20 compiler, CMake 3.25 or later, Ninja, Kokkos 3.4 or later, GoogleTest with GoogleMock,
  Google Benchmark, nlohmann-json and CLI11.
  With dnf:   dnf install gcc-c++ cmake ninja-build kokkos-devel gtest-devel gmock-devel \\
                google-benchmark-devel json-devel cli11-devel
  With Spack: spack install cmake ninja kokkos+openmp googletest benchmark nlohmann-json cli11
Then set Kokkos_ROOT to the prefix of that Kokkos, and try again. To simulate the AMD kernels, the
tests also want clang, lld and LLVM 22."
}
