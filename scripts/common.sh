# shellcheck shell=bash
# What the scripts share: installing Debian packages, and building. Source it.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# GCC 16 and CMake 4.4 must be on the PATH already. Debian's g++ brings libbacktrace.
build_packages=(
  g++ ninja-build ccache pkg-config
  libboost-dev libboost-graph-dev libfmt-dev libtomlplusplus-dev libyaml-cpp-dev
  nlohmann-json3-dev libcli11-dev zlib1g-dev
  libdnnl-dev ocl-icd-opencl-dev libhwy-dev libsleef-dev
  libopenblas-openmp-dev liblapacke-dev gemmi-dev libopenmpi-dev openmpi-bin
  libclblast-dev pocl-opencl-icd oclgrind
  libvulkan-dev mesa-vulkan-drivers vulkan-validationlayers glslang-dev glslang-tools spirv-tools
  libgtest-dev libgmock-dev dataset-fashion-mnist
)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the packages that are missing. Without apt it can only name them.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt here. If the next step fails, install your system's form of: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}" >&2
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# install_python FOLDER REQUIREMENTS: makes sure of a virtual environment with those packages.
install_python() {
  install_packages python3-venv python3-dev
  [[ -x $1/bin/pip ]] || python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check -r "$2"
}

# The option that gives clang the standard library of the build.
gcc_library_for_clang() { echo "--gcc-install-dir=$(dirname "$(g++ -print-libgcc-file-name)")"; }

configure_options=()

# Makes `build` include the Python module.
enable_python() {
  install_python "$root/.venv" "$root/scripts/requirements.txt"
  configure_options+=(-DKEYRAIL_PYTHON=ON "-DPython_EXECUTABLE=$root/.venv/bin/python")
}

# Builds the given targets, or everything, into build/.
build() {
  if ! command -v cmake >/dev/null; then
    echo "Keyrail needs CMake 4.4 and GCC 16, and there is no cmake on the PATH" >&2
    exit 1
  fi
  install_packages "${build_packages[@]}"
  [[ -f $root/build/CMakeCache.txt ]] || configure_options+=(-G Ninja)
  cmake -S "$root" -B "$root/build" "${configure_options[@]}" -DKEYRAIL_DEVELOPER=ON --log-level=WARNING
  cmake --build "$root/build" --parallel "$(nproc)" --target "${@:-all}"
}
