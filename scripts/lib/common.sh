# Sourced by every script: messages, installing what is missing, and building.
# Whatever is not a system package goes into .venv or .tools, inside the checkout.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=$root/.tools
PATH=$tools/bin:$PATH:/usr/sbin:/sbin:/usr/local/cuda/bin

# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

# Prints the comment at the top of the calling script.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0"
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif have sudo; then
        sudo "$@"
    else
        die "there is no sudo here; run this as root, then try again: $*"
    fi
}

update_package_index() {
    [[ ${package_index_is_fresh-} ]] && return
    # One broken third-party source fails the update, yet leaves the rest usable.
    as_root apt-get update -qq >&2 || say "Some package sources could not be read; going on"
    package_index_is_fresh=yes
}

install_packages() {
    if ! have apt-get; then
        say "This system has no apt. Make sure that it has its equivalents of: $*"
        return
    fi
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Abbrev}' "$package" 2>/dev/null) == ?i* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing with apt: ${missing[*]}"
    update_package_index
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
        -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2
}

make_venv() {
    [[ -x $root/.venv/bin/pip ]] && return
    install_packages "${python_packages[@]}"
    python3 -m venv "$root/.venv"
}

# install_requirements FILE: into .venv, which goes first on PATH. A copy marks the file as done.
install_requirements() {
    local installed=$root/.venv/${1##*/}
    make_venv
    if ! cmp -s "$1" "$installed"; then
        say "Installing into .venv: $(grep -v '^#' "$1" | xargs)"
        "$root/.venv/bin/pip" install --quiet --no-compile --requirement "$1" >&2
        cp "$1" "$installed"
    fi
    PATH=$root/.venv/bin:$PATH
}

# install_conda_tool PROGRAM PACKAGE: for the few programs that apt lacks. Without micromamba,
# a test that needs one skips and a check that needs one fails.
install_conda_tool() {
    [[ -x $tools/bin/$1 ]] && return
    if ! have micromamba; then
        have "$1" || say "$1 is missing: put it on PATH, or install micromamba to have it fetched"
        return
    fi
    say "Installing into .tools from conda-forge: $2"
    micromamba create --quiet --yes --prefix "$tools/conda/$1" --channel conda-forge "$2" >&2
    mkdir -p "$tools/bin"
    ln -sf "../conda/$1/bin/$1" "$tools/bin/$1"
}

# install_nvidia_library NAME VERSION: NVIDIA's own wheel, where the CUDA toolkit lacks the library.
install_nvidia_library() {
    local name=$1 version=$2 prefix=$tools/nvidia/cu13 library
    nvcc -E -x c++ - <<<"#include <$name.h>" &>/dev/null && return
    if [[ $(nvcc --version) != *"release 13."* ]]; then
        say "This CUDA toolkit lacks $name, so it is left out. NVIDIA's package lib$name-dev has it."
        return
    fi
    if [[ ! -f $prefix/include/$name.h ]]; then
        say "Installing into .tools, because this CUDA toolkit lacks it: nvidia-$name $version"
        make_venv
        "$root/.venv/bin/pip" install --quiet --no-deps --target "$tools/wheel" \
            "nvidia-$name==$version" >&2 || return
        cp -rlf "$tools/wheel/nvidia" "$tools"
        rm -r "$tools/wheel"
        for library in "$prefix"/lib/*.so.13; do
            ln -sf "${library##*/}" "${library%.13}"
        done
    fi
    export CMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}$prefix
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$prefix/lib
}

install_build_needs() {
    if have nvcc; then
        install_packages "${build_packages[@]}" "${cuda_packages[@]}"
    else
        install_packages "${build_packages[@]}"
    fi
}

# configure FOLDER [CMAKE OPTION...]. A folder that exists keeps its generator. It forgets its GPUs,
# so that a package never inherits the choice of an earlier build for one card.
configure() {
    CMAKE_GENERATOR=Ninja cmake -S "$root" -UCMAKE_CUDA_ARCHITECTURES -B "$@" >&2
}

# build FOLDER [TARGET...]
build() {
    cmake --build "$1" --parallel "$(nproc)" ${2:+--target "${@:2}"} >&2
}

# configure_sanitized FOLDER SANITIZERS [CMAKE OPTION...]: no CUDA, and -O1, which compiles quickly.
configure_sanitized() {
    configure "$1" -DRASTERD_SANITIZE="$2" -DRASTERD_TESTS=ON -DRASTERD_CUDA=OFF \
        -DCMAKE_C_FLAGS_RELEASE=-O1 "${@:3}"
}

# The sanitizers of gcc 12 and LLVM 14 cannot start under recent kernels' wider address randomisation.
without_aslr() {
    if setarch --addr-no-randomize true 2>/dev/null; then
        setarch --addr-no-randomize "$@"
    else
        "$@"
    fi
}
