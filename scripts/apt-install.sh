#!/bin/sh
# Installs the named Debian packages. Fails where apt, the right to use it or a package is missing.
set -eu

command -v apt-get >/dev/null || exit 1

sudo=
if [ "$(id -u)" -ne 0 ]; then
    command -v sudo >/dev/null || exit 1
    # Without a terminal nobody can answer a password prompt.
    if [ -t 0 ]; then sudo=sudo; else sudo="sudo -n"; fi
fi

echo "Installing with apt: $*"
# One unreachable source fails the update, though the others may hold the packages.
$sudo apt-get update -qq || echo "apt-get update failed; trying the package lists at hand." >&2
$sudo env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=120 "$@"
