# shellcheck shell=bash
# Downloads from the machine's own mirrors, without root and without touching its apt state.

# The sources that may be the distribution's own archive, the likeliest first.
mirror_candidates() {
  local codename
  # A derivative of Ubuntu names the release that it follows.
  # shellcheck source=/dev/null
  codename=$(. /etc/os-release && echo "${UBUNTU_CODENAME:-${VERSION_CODENAME-}}")
  # shellcheck disable=SC2016 # apt expands the format, not the shell.
  apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' 'Identifier: Packages' \
    'Component: main' 2>/dev/null |
    awk -v suite="^($codename|(old|un)*stable|testing|sid)$" '$1 ~ suite && $2 !~ /^cdrom:/ && !seen[$2]++ {
      if ($2 ~ /(debian|ubuntu)\/?$/) print $2; else others = others $2 "\n"
    } END { printf "%s", others }'
}

# pool_download PATH SHA256 FILE: Debian keeps a source under pool/main, Ubuntu under pool/universe.
pool_download() {
  local mirror component
  for mirror in $(mirror_candidates); do
    for component in main universe; do
      /usr/lib/apt/apt-helper -oAcquire::Retries=3 -oAPT::Sandbox::User="$(id -un)" download-file \
        "${mirror%/}/pool/$component/$1" "$3" "SHA256:$2" && return
    done
  done
  return 1
}

# archive_apt STATE_DIR APT_GET_ARGUMENT...
archive_apt() {
  local state=$1
  shift
  apt-get -qq -oDir::Etc::SourceList="$state/sources.list" -oDir::Etc::SourceParts=/nonexistent \
    -oDir::State::Lists="$state/lists" -oDir::Cache="$state/cache" -oDir::State::status=/dev/null \
    -oAcquire::Languages=none -oAcquire::Retries=3 -oAPT::Sandbox::User="$(id -un)" "$@"
}

# archive_index STATE_DIR SUITE...: takes the first mirror that Debian has signed.
archive_index() {
  local state=$1 mirror mirrors suite
  shift
  mapfile -t mirrors < <(mirror_candidates)
  mkdir -p "$state/lists/partial" "$state/cache/archives/partial"
  for mirror in "${mirrors[@]}"; do
    for suite in "$@"; do
      echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
    done >"$state/sources.list"
    archive_apt "$state" update --error-on=any && return
  done
  echo "no mirror in the apt configuration serves Debian's $*" >&2
  return 1
}
