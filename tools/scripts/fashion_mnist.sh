# shellcheck shell=bash disable=SC2154 # tools/dev sets $root and sources this file.
# Finds or fetches the demo's data: Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf of
# Zalando Research, under the MIT licence (https://github.com/zalandoresearch/fashion-mnist).

fashion_address=https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion
fashion_package=dataset-fashion-mnist
fashion_package_folder=/usr/share/datasets/fashion-mnist
declare -A fashion_sha256=(
  ["train-images-idx3-ubyte"]=3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84
  ["train-labels-idx1-ubyte"]=a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845
  ["t10k-images-idx3-ubyte"]=346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073
  ["t10k-labels-idx1-ubyte"]=67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5
)

# Prints the names of the files that FOLDER lacks, gzipped or not.
missing_fashion_files() {
  local name
  for name in "${!fashion_sha256[@]}"; do
    [[ -f $1/$name || -f $1/$name.gz ]] || printf ' %s' "$name"
  done
}

holds_fashion_mnist() { [[ -z $(missing_fashion_files "$1") ]]; }

unpack_fashion_package() {
  unpack_debian_packages package "$fashion_package" &&
    holds_fashion_mnist "package$fashion_package_folder" &&
    mv "package$fashion_package_folder" data
}

download() {
  if have curl; then
    curl --fail --silent --show-error --location --retry 2 --connect-timeout 30 --output "$2" "$1"
  elif have wget; then
    wget --no-verbose --tries 3 --timeout 30 --output-document "$2" "$1"
  else
    say "found neither curl nor wget"
    return 1
  fi
}

# Downloads the publisher's files, or those of the mirror that WEFT_FASHION_MNIST_URL names.
download_fashion_files() {
  local name address=${WEFT_FASHION_MNIST_URL:-$fashion_address}
  say "fetching Fashion-MNIST from $address"
  mkdir -p data
  for name in "${!fashion_sha256[@]}"; do
    download "$address/$name.gz" "data/$name.gz" || return 1
    if [[ $(sha256sum <"data/$name.gz") != "${fashion_sha256[$name]}  -" ]]; then
      say "$address/$name.gz does not have the checksum of the publisher's file"
      return 1
    fi
  done
}

# Fills FOLDER in one rename, so that an interrupted fetch is never taken for a finished one.
fetch_fashion_mnist() (
  local scratch=$1.partial
  rm -rf "$scratch" && mkdir -p "$scratch" && cd "$scratch" || exit
  trap 'rm -rf "$scratch"' EXIT
  { [[ -z ${WEFT_FASHION_MNIST_URL:-} ]] && unpack_fashion_package; } ||
    download_fashion_files || exit
  rm -rf "$1" && mv data "$1"
)

# Prints the absolute path of a folder that holds the data: the given one, if there is one.
provide_fashion_mnist() {
  local folder=$root/build/data/fashion-mnist
  if (($# > 0)); then
    [[ -d $1 ]] || fail "'$1' is not a folder"
    holds_fashion_mnist "$1" || fail "'$1' lacks, with or without .gz:$(missing_fashion_files "$1")"
    folder=$(realpath -- "$1")
  elif holds_fashion_mnist "$fashion_package_folder"; then
    folder=$fashion_package_folder
  elif ! holds_fashion_mnist "$folder"; then
    fetch_fashion_mnist "$folder" >&2 ||
      fail "could not fetch Fashion-MNIST. Put its four files in a folder and run:" \
        "tools/dev demo FOLDER"
  fi
  printf '%s\n' "$folder"
}
