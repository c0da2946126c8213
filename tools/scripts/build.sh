# shellcheck shell=bash disable=SC2154 # tools/dev sets $root and $release and sources this file.
# Configures and builds build/release with Ninja and ccache, or whichever preset $release names.

job_count() {
  # nproc would obey the OpenMP variables, which are meant for the programs being built.
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)}"
}

cached_setting() { sed -n "s/^$1:[A-Z]*=//p" "$release/CMakeCache.txt" 2>/dev/null || true; }

configure() {
  local remembered strict record=$release/configured.yml
  remembered=$(cached_setting WEFT_WARNINGS_AS_ERRORS)
  strict=${WEFT_WARNINGS_AS_ERRORS:-${remembered:-OFF}}
  # Packages keep their files' dates, so Ninja would not notice that a library was replaced.
  if [[ -f $record ]] && ! cmp -s "$root/environment.yml" "$record"; then
    rm -rf "$release"
  fi
  local options=(-DWEFT_WARNINGS_AS_ERRORS="$strict" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  if [[ ! -f $release/build.ninja || $(cached_setting CMAKE_HOME_DIRECTORY) != "$root" ]]; then
    have "${CXX:-c++}" || [[ ${CXX:-} == *" "* ]] ||
      fail "found no C++ compiler '${CXX:-c++}'; install GCC 12 or newer, or name one in CXX"
    options+=(--fresh -G Ninja)
  elif [[ -f $record && $strict == "$remembered" ]]; then
    return
  fi
  cmake -S "$root" --preset "${release##*/}" --log-level=WARNING "${options[@]}"
  cp "$root/environment.yml" "$record"
}

# Builds the given targets, or the default ones.
build() {
  provide_dependencies
  # With paths made relative, checkouts in different folders share their results.
  export CCACHE_BASEDIR=$root CCACHE_SLOPPINESS=pch_defines,time_macros
  configure
  cmake --build "$release" --parallel "$(job_count)" ${1:+--target} "$@"
}
