# shellcheck shell=bash disable=SC2154 # tools/dev sets $root and $release and sources this file.
# Makes the archive: an installed weft, every library that it loads, and their licence notices.

# Header-only libraries are compiled in, so their notices go along too.
compiled_in_headers=(CLI/CLI.hpp nlohmann/json.hpp fast_float/fast_float.h dlpack/dlpack.h httplib.h)

# Prints a field of the record that conda keeps for an installed package.
conda_field() { sed -nE "s/^ {2,4}\"$2\": \"(.*)\",?$/\1/p" "$1" | sed -n 1p; }

# Prints the record of the conda package that installed a file, or fails.
conda_record() {
  local prefix=${1%/*}
  while [[ $prefix && ! -d $prefix/conda-meta ]]; do prefix=${prefix%/*}; done
  [[ $prefix ]] && grep -lF "\"${1#"$prefix"/}\"" "$prefix"/conda-meta/*.json | sed -n 1p
}

# Copies the text of a licence that notices only name, as they do the GPL.
copy_common_licence() {
  local text
  for text in /usr/share/{common-licenses/"$1",licenses/spdx/"$1".0-only.txt,licenses/gcc/COPYING3}; do
    [[ -f $text && ($text == *"$1"* || $1 == GPL-3) ]] && cp "$text" "$2/$1" && return
  done
  say "found no text of the $1 on this system; add it to ${2#"$scratch"/} before you distribute"
}

copy_conda_notices() {
  local record=$1 name unpacked notice
  name=$(conda_field "$record" name)
  local folder=$2/$name
  [[ ! -d $folder ]] || return 0
  mkdir "$folder"
  # Most notices are not installed, but stay in conda's cache, which may have been cleaned since.
  unpacked=$(conda_field "$record" extracted_package_dir)
  if [[ ! -d $unpacked/info ]]; then
    say "fetching $name again for its licence"
    "$(conda_tool)" create --yes --quiet --prefix "$scratch/$name" "$(conda_field "$record" url)" >&2
    unpacked=$(conda_field "$scratch/$name/conda-meta/${record##*/}" extracted_package_dir)
  fi
  for notice in "$unpacked"/info/licenses/* "$unpacked"/share/licenses/*/*; do
    if [[ -e $notice ]]; then cp -rL "$notice" "$folder"; fi
  done
  [[ $(ls "$folder") ]] || fail "the package $name holds no licence notice"
  if [[ $(conda_field "$record" license) == GPL-3* ]]; then copy_common_licence GPL-3 "$folder"; fi
  echo "$name $(conda_field "$record" version), from conda-forge: $(conda_field "$record" license)"
}

copy_debian_notices() {
  local name=$1 licence
  local folder=$2/${name%:*}
  [[ ! -d $folder ]] || return 0
  mkdir "$folder"
  cp "/usr/share/doc/${name%:*}/copyright" "$folder" ||
    fail "the notice of $name is missing; this system may be set up to leave out /usr/share/doc"
  for licence in /usr/share/common-licenses/*; do
    if grep -qE "$licence([^-[:alnum:]]|$)" "$folder/copyright"; then cp "$licence" "$folder"; fi
  done
  # shellcheck disable=SC2016 # These are dpkg's fields.
  dpkg-query -Wf '${Package} ${Version}, from the source package ${source:Package}\n' "$name"
}

# Copies the notices of the package that holds FILE into FOLDER, and describes it if it is new there.
copy_notices() {
  local file=$1 folder=$2 owner
  if owner=$(conda_record "$file"); then
    copy_conda_notices "$owner" "$folder"
  elif owner=$(dpkg-query -S "$file" 2>/dev/null || dpkg-query -S "${file#/usr}" 2>/dev/null); then
    copy_debian_notices "${owner%%: *}" "$folder"
  else
    fail "cannot find the licence of $file, which neither conda nor dpkg installed"
  fi
}

compiled_in_files() {
  local header folder
  for header in "${compiled_in_headers[@]}"; do
    for folder in "$(cached_setting WEFT_DLPACK_INCLUDE_DIR)" /usr/include; do
      [[ -f $folder/$header ]] && realpath "$folder/$header" && continue 2
    done
    fail "cannot find $header, to look up its licence"
  done
}

# Fills a folder with the notices for the files that are named on standard input.
gather_notices() {
  local file
  mkdir -p "$1"
  {
    echo "weft loads these libraries or holds their code. Each one's notices are in its folder here."
    echo
    while read -r file; do copy_notices "$file" "$1" </dev/null; done | sort
  } >"$1/README"
}

pack() {
  local folder=$scratch/$1 component
  for component in weft_runtime weft_development weft_system_libraries weft_c; do
    cmake --install "$release" --prefix "$folder" --strip --component "$component"
  done | sed -n 's/^-- Copying: //p' >files
  compiled_in_files >>files

  gather_notices "$folder/share/licenses/weft" <files

  tar --create --sort=name --owner=0 --group=0 --numeric-owner --mode=go-w,a+rX "$1" |
    gzip -n >"$archive.partial"
  mv "$archive.partial" "$archive"
}

# Sets $archive to the file that it makes.
make_archive() {
  build weft_installed >&2
  local name
  name=weft-$(cached_setting CMAKE_PROJECT_VERSION)-linux-$(uname -m)
  archive=$root/build/$name.tar.gz
  in_scratch_folder pack "$name"
}
