# shellcheck shell=bash disable=SC2154 # tools/dev sets $root and $scratch and sources this file.
# Each check_way_NAME obtains weft as a user would, in an empty folder, and then trains a model,
# saves it and runs it with the command.

# Runs a command with an empty environment and, where the system allows, an empty checkout.
out_of_reach() {
  local hide=(unshare --user --map-root-user --mount)
  if [[ $scratch != "$root"/* ]] && "${hide[@]}" mount -t tmpfs none "$root" 2>/dev/null; then
    # shellcheck disable=SC2016 # The inner shell expands them.
    "${hide[@]}" sh -c 'mount -t tmpfs none "$0" && exec env -i "$@"' "$root" "$@"
  else
    env -i "$@"
  fi
}

# Fails if an installed folder holds a private header, or names or loads anything of the checkout.
require_standalone() {
  local found
  found=$(
    find "$1/include" -name function_builder.h -o -name graph_data.h
    grep -rlF "$root" "$1"/lib*/cmake "$1/include"
    { readelf -d "$1/bin/weft" "$1"/lib*/libweft.so && env -i ldd "$1/bin/weft"; } |
      grep -F -e "$root/" -e "$(realpath -m "$root/build/deps")/" -e 'not found'
  ) || true
  [[ -z $found ]] || fail "$1 does not stand alone:"$'\n'"$found"
}

# Copies the consumer here, and configures it into out/ with these options.
configure_consumer() {
  mkdir -p consumer
  cp "$root/tests/install/CMakeLists.txt" "$root"/docs/examples/{quick_start.cc,from_c.c} consumer
  cmake -S consumer -B out --log-level=WARNING "$@"
}

# Runs the consumer, and then the given command on the model that it saved.
run_consumer() {
  "${@:2}" out/quick_start >/dev/null
  # Two pictures of 8x8: the first is bright at the top, and the second at the bottom.
  {
    printf '\x93NUMPY\1\0\x76\0%-117s\n' \
      "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 1, 8, 8), }"
    printf '\0\0\xc0\x3f%.0s' {1..32} # 1.5
    printf '\0\0\0\x3f%.0s' {1..64}   # 0.5
    printf '\0\0\xc0\x3f%.0s' {1..32}
  } >pictures.npy
  printf 'top\nbottom\n' >classes.txt
  "${@:2}" "$1" run halves.weft pictures.npy --classes classes.txt -o results.csv
  require_classes top bottom
}

require_classes() {
  cat results.csv
  [[ $(sed 1d results.csv | cut -d, -f2 | xargs) == "$*" ]] || fail "the classes should be: $*"
}

# Links the C library with Debian's protobuf and ONNX, in both orders.
check_beside_protobuf() {
  local prefix=$1 packages order theirs
  if ! have apt-get; then
    [[ -z ${WEFT_FORBID_SKIPS:-} ]] || fail "the check beside another protobuf needs apt-get"
    return
  fi
  packages=(libprotobuf-dev '^libprotobuf[0-9]+(t64)?$' libonnx-dev '^libonnx[0-9]+(t64)?$')
  unpack_debian_packages debian "${packages[@]}" || fail "cannot fetch ${packages[*]}"
  theirs=$(echo "$PWD"/debian/usr/lib/*-linux-*)
  c++ -c "$root/tests/install/protobuf_host.cc" -DONNX_ML -DONNX_NAMESPACE=onnx \
    -isystem debian/usr/include -I "$prefix/include"
  for order in '-lweft_c -lonnx -lonnx_proto -lprotobuf' '-lonnx -lonnx_proto -lprotobuf -lweft_c'; do
    # shellcheck disable=SC2086 # It holds several options.
    c++ protobuf_host.o -o protobuf_host -L "$theirs" -L "$prefix/lib" $order
    out_of_reach LD_LIBRARY_PATH="$theirs:$prefix/lib" ./protobuf_host
  done
}

check_way_archive() {
  make_archive
  mkdir 'any folder'
  tar -xf "$archive" -C 'any folder' --strip-components=1
  require_standalone "$scratch/any folder"
  local weft="$scratch/any folder/bin/weft" size foreign
  foreign=$(env -i ldd "$weft" | grep -F ' => ' | grep -vF "$scratch" |
    grep -vE '^\s*lib(c|m|mvec|dl|rt|pthread|resolv|util|anl)\.so') || true
  [[ -z $foreign ]] || fail "the archive lacks:"$'\n'"$foreign"
  if readelf -d 'any folder'/lib*/libweft*.so | grep 'PATH.*[[:]/'; then
    fail "the archive names a folder of this machine"
  fi
  say "the archive takes $(du -m "$archive" | cut -f1) MiB, and $(du -sm . | cut -f1) MiB unpacked"

  {
    echo size,kind
    for size in {1..200}; do
      if ((size > 100)); then echo "$size,large"; else echo "$size,small"; fi
    done
  } >known.csv
  printf 'size\n10\n190\n' >new.csv
  out_of_reach "$weft" new --data known.csv --target kind -o untrained.weft
  out_of_reach "$weft" train untrained.weft --data known.csv --epochs 5 -o trained.weft
  out_of_reach "$weft" convert trained.weft trained.onnx
  out_of_reach "$weft" run trained.onnx new.csv -o results.csv
  require_classes small large
}

check_way_find-package() {
  command_install "$scratch/first place"
  mv 'first place' 'second place'
  require_standalone "$scratch/second place"
  CMAKE_PREFIX_PATH="$scratch/second place" configure_consumer -G Ninja -DCMAKE_BUILD_TYPE=Release
  local TIMEFORMAT='tools/dev: compiling and linking the first example took %U s + %S s of CPU'
  time cmake --build out
  run_consumer "$scratch/second place/bin/weft" out_of_reach
  [[ $(out_of_reach out/from_c) == 'the top is brighter'* ]] || fail "the example in C has failed"
  check_beside_protobuf "$scratch/second place"
}

# This one only configures, and reads the commands that would run.
check_way_add-subdirectory() {
  provide_dependencies
  configure_consumer -G Ninja -DWEFT_FOLDER="$root" -DCMAKE_CXX_FLAGS=-ffast-math \
    -DCMAKE_CXX_VISIBILITY_PRESET=hidden
  [[ ! -e out/compile_commands.json ]] || fail "weft made the host export its commands"
  local commands hosts wefts
  commands=$(ninja -C out -t commands quick_start)
  hosts=$(grep -E -e '-o (CMakeFiles/quick_start|quick_start )' <<<"$commands")
  wefts=$(grep -E -e '-c .*units/core\.cc' <<<"$commands")
  [[ ! $hosts =~ \ -(O|D|L|W[^l]|fno-|fopenmp) ]] || fail "weft's flags reach the host: $hosts"
  [[ $wefts == *' -O2 '*' -fno-fast-math '* && $wefts != *-fvisibility=hidden* ]] ||
    fail "the host's flags spoil weft: $wefts"
}

# This one takes the last commit.
check_way_fetch-content() {
  provide_dependencies
  configure_consumer -DWEFT_URL="file://$root" -DWEFT_COMMIT="$(git -C "$root" rev-parse HEAD)" \
    -DWEFT_BUILD_COMMAND=ON -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
  cmake --build out --parallel "$(job_count)"
  run_consumer "$(<out/weft_command)" env -i
}
