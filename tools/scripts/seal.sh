#!/usr/bin/env bash
# usage: seal.sh FOLDER SOURCE TARGET [SOURCE TARGET]...
#
# Copies each SOURCE, a program or a library, to its TARGET, and all that they load to FOLDER. Those
# libraries and their symbols get names of their own. So the copies bind to nothing of a host's, such
# as its protobuf or its C++ runtime, and the host binds to nothing of theirs, in whatever order they
# are loaded. Only the C library and the unwinder stay shared, since a process needs just one of each.
set -euo pipefail
export LC_ALL=C
unset LD_PRELOAD

shared='^(lib(c|m|mvec|dl|rt|pthread|resolv|util|anl|gcc_s))\.so'
patchelf=${PATCHELF:-patchelf}
folder=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

sources=() targets=()
while (($# > 0)); do
  sources+=("$1") targets+=("$2")
  shift 2
done

declare -A libraries=()
system=()
for source in "${sources[@]}"; do
  while IFS=$'\t' read -r name path; do
    [[ -f $path ]] || { echo "$source needs $name, which cannot be found" >&2 && exit 1; }
    if [[ $name =~ $shared ]]; then system+=("$path"); else libraries[$name]=$path; fi
  done < <(ldd "$source" | sed -nE 's/ \(0x.*//; s/^\t(.+) => /\1\t/p')
done

# Two builds of weft may be in one process too.
tag=$(cat "${libraries[@]}" | sha256sum | cut -c1-8)

symbols_of() {
  nm --dynamic --defined-only "$@" | awk 'NF == 3 && $2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort -u
}
comm -23 <(symbols_of "${libraries[@]}") <(symbols_of "${system[@]}") |
  sed "s/.*/& weft_$tag.&/" >"$scratch/symbols"

renamings=()
for name in "${!libraries[@]}"; do renamings+=(--replace-needed "$name" "${name/.so/-$tag.so}"); done

seal() {
  local source=$1 target=$2
  mkdir -p "${target%/*}"
  rm -f "$target" # A running program may have the old one mapped.
  strip --strip-unneeded -o "$target" "$source"
  chmod 755 "$target"
  "$patchelf" --rename-dynamic-symbols "$scratch/symbols" "$target"
  "$patchelf" "${renamings[@]}" "${@:3}" "$target"
  "$patchelf" --set-rpath "\$ORIGIN/$(realpath --relative-to "${target%/*}" "$folder")" "$target"
}

mkdir -p "$folder"
find "$folder" -maxdepth 1 -name 'lib*-????????.so*' -delete
for name in "${!libraries[@]}"; do
  seal "${libraries[$name]}" "$folder/${name/.so/-$tag.so}" --set-soname "${name/.so/-$tag.so}"
done
for i in "${!sources[@]}"; do seal "${sources[i]}" "${targets[i]}"; done
