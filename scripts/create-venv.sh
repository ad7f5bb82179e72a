#!/bin/sh
# Creates .venv with the given Python, unless a working one is there.
set -eu

python=$1

fail() {
    echo "$*" >&2
    exit 1
}

is_recent() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

if is_recent .venv/bin/python && .venv/bin/python -c 'import pip' 2>/dev/null; then
    exit 0
fi

is_recent "$python" ||
    fail "$python is missing or older than 3.11. Install Python 3.11 or newer and name it:" \
        "make setup PYTHON=python3.12"

# Debian and Ubuntu ship the part of venv that installs pip as a separate package.
if ! "$python" -c 'import ensurepip, venv' 2>/dev/null; then
    package=$("$python" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')
    sh scripts/apt-install.sh "$package" ||
        fail "$python cannot create a virtual environment. Install its venv module" \
            "($package on Debian and Ubuntu), then run make setup again."
fi

"$python" -m venv --clear .venv
