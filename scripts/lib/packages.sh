# Every system package that the scripts install, by names that Debian 12 and Ubuntu 24.04 share.
# What the binary needs at run time follows from it: see cmake/install.cmake.
# shellcheck shell=bash disable=SC2034

build_packages=(
    cmake gcc libc6-dev ninja-build pkg-config
    libcurl4-openssl-dev libsqlite3-dev libssl-dev
    libinih-dev libjansson-dev libmicrohttpd-dev ocl-icd-opencl-dev
    libavif-dev libgif-dev libjxl-dev libzip-dev
    libisal-dev libjpeg-dev liblcms2-dev libpng-dev libstb-dev libtiff-dev libwebp-dev
    libdeflate-dev libexpat1-dev zlib1g-dev libmypaint-dev mypaint-brushes
    libde265-dev libffmpeg-nvenc-dev
    libseccomp-dev librsvg2-dev libpango1.0-dev fonts-dejavu-core
)
cuda_packages=(g++)
opencl_packages=(pocl-opencl-icd)
python_packages=(ca-certificates python3-venv)
bundle_packages=(patchelf)
deb_packages=(dpkg-dev file)

test_packages=(
    "${opencl_packages[@]}" "${bundle_packages[@]}" "${deb_packages[@]}"
    curl git haproxy libcairo2 libcmocka-dev libjpeg-turbo-progs librsvg2-bin man-db openssl systemd wrk
    libavif-bin libimage-exiftool-perl libjxl-tools
    nginx-light fonts-noto-color-emoji pango1.0-tools
    opencv-doc # For its photos of chessboards.
)
# Ubuntu has Chromium only as a snap. Without one on PATH, the browser tests are reported skipped.
browser_packages=(chromium firefox-esr fonts-dejavu-core)
clean_root_packages=(debootstrap systemd-container)

# For scripts/test-aarch64: its tools, and the libraries that no build can do without.
aarch64_packages=(cmake gcc-aarch64-linux-gnu libc6-dev-arm64-cross ninja-build pkg-config qemu-user-static)
aarch64_libraries=(
    libc6-dev libgomp1 libcmocka-dev libcurl4-openssl-dev libsqlite3-dev libssl-dev
    libinih-dev libjansson-dev libmicrohttpd-dev ocl-icd-opencl-dev libgif-dev
    libisal-dev libjpeg-dev liblcms2-dev libpng-dev libstb-dev libtiff-dev libwebp-dev
    libdeflate-dev libexpat1-dev zlib1g-dev libmypaint-dev libseccomp-dev
)

# One LLVM version everywhere, because formatting and findings differ between versions.
llvm=14
lint_packages=("clang-format-$llvm" "clang-tidy-$llvm" "libomp-$llvm-dev" git libcmocka-dev shellcheck)
web_lint_packages=(node-typescript)
fuzz_packages=("clang-$llvm" "libclang-rt-$llvm-dev" "libomp-$llvm-dev" "llvm-$llvm" libcmocka-dev)

# NPP is the benchmarks' peer: NVIDIA's wheel, for a CUDA 13 toolkit that came without it.
npp_version=13.0.1.2

# From conda-forge.
biome_version=2.4.10
compose_version=5.5.1
etcd_version=3.4.16
kubernetes_version=1.34.3
minio_version=2025.01.20.14.49.07
