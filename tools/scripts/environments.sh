# shellcheck shell=bash disable=SC2154 # tools/dev sets $root and sources this file.
# Installs the libraries (build/deps) and the tools (build/lint, peers, bench and models).

# What environment.yml lists, under Debian's names. libzip's CMake files need its three programs.
debian_packages=(
  g++ cmake ninja-build ccache pkgconf libonnx-dev libjpeg-dev
  libdnnl-dev libprotobuf-dev protobuf-compiler libspdlog-dev libhwy-dev libcli11-dev
  nlohmann-json3-dev libpng-dev zlib1g-dev libzip-dev zipcmp zipmerge ziptool libxxhash-dev
  libfast-float-dev libutf8proc-dev libdlpack-dev libopenmpi-dev openmpi-bin
  libtiff-dev libwebp-dev libgif-dev libleptonica-dev libexpat1-dev libuchardet-dev libpcre2-dev
  libcpp-httplib-dev patchelf libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev
)

# Prints the first tool of the conda family that is installed, or fails.
conda_tool() {
  local tool
  # Shell set-up often leaves these as functions, which scripts do not see, beside a variable.
  for tool in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    command -v "$tool" && return
  done
  return 1
}

# Makes build/NAME hold what FILE lists, or returns 1 if there is no tool to do it with.
# The copy of FILE is written last, so an interrupted install is taken up again.
provide_environment() {
  local prefix=$root/build/$1 file=$root/$2 tool
  local record=$prefix/installed.yml
  cmp -s "$file" "$record" && return
  tool=$(conda_tool) || return 1
  mkdir -p "$prefix/conda-meta" || exit
  (
    if have flock; then flock 9; fi
    cmp -s "$file" "$record" && exit
    say "installing $2 into build/$1 with ${tool##*/}"
    rm -f "$record"
    # With this file the folder is an environment, so one command serves new and old ones alike.
    touch "$prefix/conda-meta/history"
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
      "$tool" env update --quiet --prefix "$prefix" --file "$file" >&2 && cp "$file" "$record"
  ) 9>"$prefix/install.lock" || fail "could not install $2; run the command again to resume"
}

is_debian_13_or_newer() {
  # Testing and unstable give a code name in place of a number.
  grep -qsE '^(1[3-9]|[2-9][0-9])\.|^(trixie|forky|duke)/sid' /etc/debian_version
}

install_debian_packages() {
  local package missing=() as_root=()
  for package in "${debian_packages[@]}"; do
    if [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    have sudo || fail "as root, run: apt-get update && apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing Debian's packages: ${missing[*]}"
  "${as_root[@]}" apt-get -q update >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qy install --no-install-recommends "${missing[@]}" >&2
}

# Unpacks Debian's packages into FOLDER, by way of the working directory. That needs no root.
unpack_debian_packages() {
  local file
  have apt-get && have dpkg-deb || return 1
  say "fetching Debian's ${*:2}"
  if ! apt-get -qq download "${@:2}" 2>/dev/null; then
    # The system's package lists are empty or stale and belong to root, so fetch a private set.
    local private=(-o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache")
    mkdir -p lists/partial cache
    apt-get -qq "${private[@]}" update 2>/dev/null
    apt-get -qq "${private[@]}" download "${@:2}" || return 1
  fi
  for file in ./*.deb; do dpkg-deb --extract "$file" "$1" || return 1; done
}

# Installs what weft builds with, and points PATH and CMake at it.
provide_dependencies() {
  if provide_environment deps environment.yml; then
    export PATH=$root/build/deps/bin:$PATH
    export CMAKE_PREFIX_PATH=$root/build/deps${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
  elif is_debian_13_or_newer; then
    install_debian_packages
  else
    fail "cannot install weft's libraries here. Either put micromamba, mamba or conda on PATH" \
      "(https://mamba.readthedocs.io) and run this again, or install what environment.yml lists" \
      "and run: cmake --preset release && cmake --build --preset release"
  fi
}

# Installs an environment of tools. Their versions decide the results, so no distribution's do.
provide_tools() {
  provide_environment "$1" "tools/environments/$1.yml" ||
    fail "cannot install tools/environments/$1.yml. Put micromamba, mamba or conda on PATH" \
      "(https://mamba.readthedocs.io) and run this again"
}

# Runs the Python of one of those environments, blind to the user's own packages.
run_python() { "$root/build/$1/bin/python" -E -s "${@:2}"; }
