# shellcheck shell=bash
# Installs and builds, for the scripts in tools/. Source it, then call, for example:
#
#   install_for build cluster
#   build_preset release programs

CHECKOUT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "$0" "$*" >&2
  exit 1
}

# In "a|b" either will do, and the first that the distribution has is installed.
packages_for() {
  case $1 in
    build)
      echo g++ cmake ninja-build ccache mold pkgconf 'libcatch2-dev|catch2' libabsl-dev libfmt-dev \
        libssl-dev libyaml-cpp-dev libnghttp2-dev rapidjson-dev zlib1g-dev libc-ares-dev libre2-dev \
        libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc libpugixml-dev tzdata \
        libcli11-dev
      # Debian 12's libboost-dev is too old.
      boost_is_recent || echo 'libboost1.81-dev|libboost-dev'
      ;;
    cluster) echo python3 iproute2 nftables openssl util-linux procps curl ca-certificates ;;
    real-node) echo qemu-system-x86 mmdebstrap debian-archive-keyring e2fsprogs kmod gcc ;;
    pytest) echo python3-pytest ;;
    e2e)
      echo python3-pytest python3-pytest-xdist python3-yaml python3-grpcio python3-protobuf \
        python3-h2 python3-websockets nghttp2-client lua5.1 strace redis-tools
      ;;
    # Versions of clang-format disagree, so one is preferred.
    lint) echo git python3 'clang-format-14|clang-format' clang-tidy shellcheck black flake8 mypy yamllint ;;
    deb) echo dpkg-dev file ;;
    lint-js) echo eslint node-typescript ;;
    fuzz) echo clang libclang-rt-dev ;;
    image-root)
      echo python3 binutils ca-certificates tzdata
      # After Debian 12, names such as Asia/Calcutta have a package of their own.
      grep -qsx VERSION_CODENAME=bookworm /etc/os-release || echo tzdata-legacy
      ;;
    images) echo umoci skopeo jq ;;
    dockerfile) echo buildah ;;
    browser) echo chromium chromium-driver python3-selenium fonts-dejavu-core ;;
    bench) echo wrk iptables nghttp2-client python3-grpcio python3-h2 ;;
    *) die "no group of packages is named $1" ;;
  esac
}

boost_is_recent() {
  local version
  version=$(sed -n 's/^#define BOOST_VERSION //p' /usr/include/boost/version.hpp 2>/dev/null) || true
  ((${version:-0} >= 108100))
}

any_installed() {
  local package
  for package in ${1//|/ }; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] && return 0
  done
  return 1
}

first_available() {
  local package
  for package in ${1//|/ }; do
    if [[ $(LC_ALL=C apt-cache policy "$package") =~ Candidate:\ [0-9] ]]; then
      echo "$package"
      return
    fi
  done
  die "apt has no package $1; kedahttp needs Debian 12, Ubuntu 24.04 or later"
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    sudo "$@"
  fi
}

apt_as_root() {
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
    -o Acquire::Retries=3 "$@" >&2
}

# Installs those of the given packages that are missing.
install_packages() {
  local choice missing=() chosen=()
  if ! command -v apt-get >/dev/null; then
    say "This is not Debian or Ubuntu. Going on as if it had the equivalents of: $*"
    return
  fi
  for choice in "$@"; do
    any_installed "$choice" || missing+=("$choice")
  done
  ((${#missing[@]} > 0)) || return 0

  say "Installing ${missing[*]}"
  ((EUID == 0)) || command -v sudo >/dev/null ||
    die "there is no sudo. As root, install: ${missing[*]}"
  apt_as_root update || say "apt-get update failed; going on with the lists that apt has"
  for choice in "${missing[@]}"; do
    choice=$(first_available "$choice") || exit 1
    chosen+=("$choice")
  done
  apt_as_root install -y --no-install-recommends "${chosen[@]}" || die "cannot install ${chosen[*]}"
}

# Only the programs: the package would also create a database cluster, and start its server.
# Unpacking it elsewhere would not do, since Pods see only this machine's /usr.
install_postgresql() {
  compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null && return
  install_packages postgresql-common
  command -v apt-get >/dev/null || return 0
  say "PostgreSQL gets no database cluster on this machine; pg_createcluster makes one"
  local setting=/etc/postgresql-common/createcluster.d/kedahttp.conf
  (
    trap 'as_root rm -f "$setting"' EXIT
    as_root install -D -m 644 /dev/null "$setting" || exit
    as_root tee "$setting" <<<'create_main_cluster = false' >/dev/null || exit
    install_packages postgresql
  ) || exit 1
}

# The local cluster has its usr/sbin on PATH.
SERVERS_FOR_PODS=${XDG_CACHE_HOME:-$HOME/.cache}/kedahttp/servers

# unpack_for_pods PACKAGE [ONE OF ITS FILES]. Installing a server's package would start it, listening
# on every address of this machine. Only its libraries are installed.
unpack_for_pods() {
  local package=$1 file=${2:-usr/sbin/$1} libraries
  [[ ! -e $SERVERS_FOR_PODS/$file && ! -e /$file ]] || return 0
  if ! command -v apt-get >/dev/null; then
    say "This is not Debian or Ubuntu. Going on as if it had the equivalent of $package"
    return
  fi
  say "Unpacking $package into $SERVERS_FOR_PODS"
  apt-cache show "$package" &>/dev/null || apt_as_root update
  mapfile -t libraries < <(LC_ALL=C apt-cache depends --important "$package" |
    sed -n 's/^ *Depends: \(lib.*\)/\1/p')
  install_packages "${libraries[@]}"
  mkdir -p "$SERVERS_FOR_PODS"
  (
    cd "$(mktemp -d)" || exit
    trap 'rm -rf "$PWD"' EXIT
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package" >&2 &&
      dpkg-deb --extract ./*.deb "$SERVERS_FOR_PODS"
  ) || die "cannot download the package $package"
}

# The server is this program of redis-tools under another name. A link would lose that name in a Pod.
copy_redis_server() {
  local program
  program=$(command -v redis-check-rdb) || return 0
  install -D -C "$program" "$SERVERS_FOR_PODS/usr/sbin/redis-server"
}

# Installs what the groups of packages_for need.
install_for() {
  local group text list packages=()
  for group in "$@"; do
    text=$(packages_for "$group") || exit 1
    read -r -d '' -a list <<<"$text" || true
    packages+=("${list[@]}")
  done
  install_packages "${packages[@]}"
  # An old libboost-dev that was already there has passed for the choice above.
  if [[ " $* " == *" build "* ]] && command -v apt-get >/dev/null && ! boost_is_recent; then
    install_packages libboost1.81-dev
  fi
  [[ " $* " != *" e2e "* ]] || { install_postgresql && unpack_for_pods nginx && copy_redis_server; }
}

# Prints the path of a package's program of the same name. It is only unpacked, since installing it
# would start a server that is open to all.
unpacked_server() {
  local folder=${XDG_CACHE_HOME:-$HOME/.cache}/kedahttp/$1
  command -v "$1" && return
  if [[ ! -x $folder/usr/bin/$1 ]]; then
    mkdir -p "$folder"
    apt-cache show "$1" &>/dev/null || apt_as_root update
    (cd "$folder" && apt-get -qq download "$1" >&2 && dpkg-deb -x ./*.deb . && rm ./*.deb) ||
      die "cannot download the package $1"
  fi
  echo "$folder/usr/bin/$1"
}

unpacked_registry() { unpacked_server docker-registry; }

unpacked_blackbox_exporter() { unpacked_server prometheus-blackbox-exporter; }

configure_preset() {
  local options=() log
  # A new warning of a compiler that we have not tried must not stop a user's build.
  if [[ -z ${CI:-} && $("${CXX:-c++}" -dumpversion) != 12* ]]; then
    options+=(-DKEDAHTTP_WERROR=OFF)
  fi
  log=$(cd "$CHECKOUT" && cmake --preset "$1" "${options[@]}" 2>&1) || die "$log"
}

# build_preset PRESET [TARGET...] builds into build/PRESET; everything, if no target is named.
build_preset() {
  local preset=$1
  shift
  say "Building build/$preset"
  configure_preset "$preset"
  ninja -C "$CHECKOUT/build/$preset" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@" >&2
}
