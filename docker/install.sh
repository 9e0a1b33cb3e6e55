#!/bin/sh
# Turns a bare Debian or Ubuntu root into a rasterd image.
#
#   install.sh [--nvidia] PACKAGE.deb
set -eu

if [ "$1" = --nvidia ]; then
    # The container runtime brings NVIDIA's OpenCL library, but not the file that names it.
    mkdir -p /etc/OpenCL/vendors
    echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd
    shift
fi

export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
# The package's own recommendations are wanted; those of its dependencies are not.
dpkg-deb --field "$1" Recommends | tr -d , |
    xargs apt-get install -qq -y --no-install-recommends "$(realpath "$1")"
apt-get clean
rm -rf /var/lib/apt/lists/*

# The drivers keep compiled kernels under this home.
useradd --uid 10001 --user-group --home-dir /var/cache/rasterd --shell /usr/sbin/nologin rasterd
install -d -o rasterd -g rasterd /var/cache/rasterd
# For store-dir. A new volume that is mounted here takes this owner and mode.
install -d -o rasterd -g rasterd -m 700 /var/lib/rasterd
