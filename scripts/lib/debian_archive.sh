# shellcheck shell=bash
# Downloads from the machine's Debian mirror without root and without touching its apt state.

debian_mirror() {
  local codename
  codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016 # apt expands the format, not the shell.
  apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Identifier: Packages' \
    "Release: $codename" 'Component: main' 2>/dev/null | sed -n 1p
}

# archive_apt STATE_DIR APT_GET_ARGUMENT...
archive_apt() {
  local state=$1
  shift
  apt-get -qq -oDir::Etc::SourceList="$state/sources.list" -oDir::Etc::SourceParts=/nonexistent \
    -oDir::State::Lists="$state/lists" -oDir::Cache="$state/cache" -oDir::State::status=/dev/null \
    -oAcquire::Languages=none -oAcquire::Retries=3 -oAPT::Sandbox::User="$(id -un)" "$@"
}

# archive_index STATE_DIR deb|deb-src SUITE...
archive_index() {
  local state=$1 type=$2 mirror suite
  shift 2
  mirror=$(debian_mirror)
  if [[ -z $mirror ]]; then
    echo "the apt configuration names no Debian mirror" >&2
    return 1
  fi
  mkdir -p "$state/lists/partial" "$state/cache/archives/partial"
  for suite in "$@"; do
    echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  done >"$state/sources.list"
  archive_apt "$state" update --error-on=any
}
