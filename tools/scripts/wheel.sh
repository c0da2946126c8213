# shellcheck shell=bash disable=SC2154 # tools/dev sets $root and $release and sources this file.
# Makes the Python wheel, from the library and the command in build/release.

# Prints the version of Python to build for. A wheel for 3.12 serves all later ones too.
wheel_python_version() {
  local version=${1:-$(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null || echo 3.12)}
  [[ $version =~ ^3\.([1-9][0-9])$ ]] || wrong_usage "a wheel is for Python 3.10 or newer, not '$version'"
  echo "3.$((BASH_REMATCH[1] < 12 ? BASH_REMATCH[1] : 12))"
}

pack_wheel() {
  local environment=$1 file
  {
    ldd "$release/lib/libweft.so" | sed -nE 's/^\t.+ => (.+) \(0x.*/\1/p' |
      grep -vE '/lib(c|m|mvec|dl|rt|pthread|resolv|util|anl|gcc_s)\.so' | xargs -d '\n' realpath
    compiled_in_files
    realpath "$root/build/$environment"/lib/python3.??/site-packages/nanobind/include/nanobind/nanobind.h
  } | gather_notices notices
  run_python "$environment" -m pip wheel "$root" --quiet --no-deps --no-build-isolation --wheel-dir . \
    -Cbuild-dir="$root/build/$environment/cmake" -Ccmake.define.WEFT_BUILT="$release" \
    -Ccmake.define.WEFT_NOTICES="$PWD/notices" -Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -Ccmake.define.WEFT_WARNINGS_AS_ERRORS="$(cached_setting WEFT_WARNINGS_AS_ERRORS)" >&2
  file=$(echo *.whl)
  mv "$file" "$root/build"
  echo "$root/build/$file"
}

command_wheel() {
  (($# <= 1)) || wrong_usage "wheel takes one version of Python at most"
  local version environment
  version=$(wheel_python_version "$@")
  environment=wheel-$version
  build weft_cli >&2
  sed "s/python=3.12/python=$version/" "$root/tools/environments/wheel.yml" >"$root/build/$environment.yml"
  provide_environment "$environment" "build/$environment.yml" ||
    fail "a wheel needs micromamba, mamba or conda on PATH; without one, run: pip wheel ."
  in_scratch_folder pack_wheel "$environment"
}
