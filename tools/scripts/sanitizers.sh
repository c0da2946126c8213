# shellcheck shell=bash disable=SC2154 # tools/dev sets $root and sources this file.
# The tests and the fuzzers under Clang's sanitizers, in build/address and build/thread.

corpus=$root/build/fuzz

# Builds the given targets, or the default ones, with the preset of that name.
build_sanitized() {
  provide_tools lint # It holds Clang, its runtimes and its OpenMP.
  release=$root/build/$1 CXX=$root/build/lint/bin/clang++-22 build "${@:2}"
}

command_sanitize() {
  local preset presets=(address thread)
  case ${1:-} in
    address | thread)
      presets=("$1")
      shift
      ;;
  esac
  cd "$root" || exit
  for preset in "${presets[@]}"; do
    if [[ $preset == thread ]]; then build_sanitized thread concurrency_tests; else build_sanitized address; fi
    ctest --preset "$preset" --parallel "$(job_count)" "$@"
  done
}

# The seeds are the files that the tests leave in their folders, and ONNX's own test models.
gather_seeds() {
  provide_tools peers
  local program programs=({ops,graph,serialization,server,tools}_tests)
  build "${programs[@]}" conformance
  mkdir kept
  for program in "${programs[@]}"; do
    WEFT_KEEP_TEST_FILES=$PWD/kept OMP_WAIT_POLICY=passive "$release/bin/$program" --gtest_brief=1 >&2
  done
  run_python peers -m pytest --quiet --basetemp kept/conformance \
    "$root"/tests/conformance/test_{workbooks,onnx_control,onnx_domains,quantized_layers,quantized_models}.py >&2
  find "$root"/build/peers/lib/python*/site-packages/onnx/backend/test/data/node \
    -name model.onnx -exec cp --backup=numbered -t kept {} +
  "$root/build/address/bin/fuzz_sort_seeds" "$corpus" kept
  mkdir -p "$corpus/formula"
  grep -rhoP 'Expression(Vertex)?[({]"\K[^"]+' "$root/tests" --include='*_test.cc' |
    split --lines=1 - "$corpus/formula/seed-"
  touch "$corpus/seeded"
}

fuzz() {
  local target=$1 seconds=$2
  mkdir -p "$corpus/findings"
  # weft reports a tensor that it cannot allocate, so the sanitizer must let that allocation fail.
  ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=512:detect_container_overflow=0 \
    UBSAN_OPTIONS=print_stacktrace=1 \
    "$root/build/address/bin/fuzz_$target" "$corpus/$target" -max_total_time="$seconds" \
    -max_len=65536 -timeout=30 -rss_limit_mb=4096 -malloc_limit_mb=4096 \
    -artifact_prefix="$corpus/findings/$target-"
}

command_fuzz() {
  local target known seconds=${WEFT_FUZZ_SECONDS:-600} failed=()
  mapfile -t known < <(basename -s .cc "$root"/tests/fuzz/targets/*.cc)
  for target in "$@"; do
    [[ " ${known[*]} " == *" $target "* ]] || wrong_usage "no target '$target' among: ${known[*]}"
  done
  build_sanitized address fuzzers
  [[ -f $corpus/seeded ]] || in_scratch_folder gather_seeds
  (($# == 0)) || known=("$@")
  for target in "${known[@]}"; do
    in_scratch_folder fuzz "$target" "$seconds" || failed+=("$target")
  done
  ((${#failed[@]} == 0)) || fail "${failed[*]} failed on the inputs in build/fuzz/findings"
}
