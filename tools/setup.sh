# Sourced by tools/dev: creates the development environment if it is missing, and enters it.
# Needs $root. Sets $build. LUMI_PACK_CACHE moves the environments, which hold many small files.

cache=${LUMI_PACK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/lumi-pack}

debian_packages=(
  g++ ccache cmake ninja-build pkg-config python3-dev python3-venv
  libarchive-dev libcli11-dev libfmt-dev libfuse3-dev libhdf5-dev libhwy-dev libjpeg-dev libmatio-dev
  libopencv-imgcodecs-dev libopencv-imgproc-dev libsquashfuse-dev libxxhash-dev libyaml-cpp-dev libzip-dev
  libpng-dev libutf8proc-dev libzstd-dev nlohmann-json3-dev zlib1g-dev
  libavif-dev libcurl4-openssl-dev libdeflate-dev libopenjp2-7-dev libpugixml-dev libsimdjson-dev libssl-dev libtiff-dev
  catch2 doxygen fuse3 libgl1 squashfs-tools squashfuse unzip zip zstd
)
pypi_packages=(
  cloudpickle h5py lightning numpy pillow pybind11 pytest pytest-xdist scikit-build-core scipy torch torchvision ultralytics
  accelerate albumentations imagecodecs inflate64 pandas pyarrow pycocotools tifffile timm transformers webdataset
)

say() { echo "tools/dev: $*" >&2; }

# An environment is named after what it was made from, so that a changed list makes a new one.
fingerprint() { cat - "$root/tools/lint-requirements.txt" | sha256sum | cut -c1-10; }

enter_conda() {
  local tool=$1
  prefix=$(realpath -m "$cache/conda-$(fingerprint <"$root/environment.yml")")
  build=$root/build/conda
  if [[ ! -e $prefix/.complete ]]; then
    say "creating $prefix with $tool"
    rm -rf "$prefix"
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true MAMBA_COMPILE_PYC=false \
      "$tool" env create -q -p "$prefix" -f "$root/environment.yml"
    "$prefix/bin/python" -m pip install -q --no-compile --root-user-action=ignore -r "$root/tools/lint-requirements.txt"
    touch "$prefix/.complete"
  fi
  export CONDA_PREFIX=$prefix PATH=$prefix/bin:$PATH:$prefix/sbin CMAKE_PREFIX_PATH=$prefix
  export CC=$prefix/bin/gcc CXX=$prefix/bin/g++ PKG_CONFIG_PATH=$prefix/lib/pkgconfig
}

install_debian_packages() {
  local package missing=() sudo=()
  if ! command -v apt-get >/dev/null; then
    say "needs micromamba, mamba or conda on the PATH, or Debian or Ubuntu"
    exit 1
  fi
  for package in "${debian_packages[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "${missing[@]}"
}

enter_system() {
  prefix=$cache/venv-$(echo "${pypi_packages[*]}" | fingerprint)
  build=$root/build/system
  install_debian_packages
  if [[ ! -e $prefix/.complete ]]; then
    say "creating $prefix"
    /usr/bin/python3 -m venv --clear "$prefix"
    "$prefix/bin/python" -m pip install -q --no-compile --root-user-action=ignore "${pypi_packages[@]}" -r "$root/tools/lint-requirements.txt"
    touch "$prefix/.complete"
  fi
  export VIRTUAL_ENV=$prefix PATH=$prefix/bin:$PATH
}

enter_environment() {
  local tool
  mkdir -p "$cache"
  export CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
  # Most installed modules are never imported. The others are compiled when they first are, and only then.
  unset PYTHONDONTWRITEBYTECODE
  for tool in micromamba mamba conda; do
    if command -v "$tool" >/dev/null; then
      enter_conda "$tool" >&2
      return
    fi
  done
  enter_system >&2
}
