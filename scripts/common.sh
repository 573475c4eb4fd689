# What the checks share. They start in an empty temporary folder, so nothing of the checkout is found by accident.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
profile=${PROFILE:-dev}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target/bindings}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Into ./prefix.
install_c_library() {
    "$root/bindings/c/install" "$scratch/prefix" "$profile"
}

# Into a fresh virtual environment, which becomes the active one, beside the packages that are named. COMMAND=static
# links its command statically, and WHEEL names one that is already built.
install_wheel() {
    python3 -m venv "$scratch/venv"
    export PATH=$scratch/venv/bin:$PATH PIP_DISABLE_PIP_VERSION_CHECK=1
    [ -n "${WHEEL-}" ] || pip wheel --quiet --wheel-dir "$scratch/wheels" --config-settings "profile=$profile" \
        --config-settings "command=${COMMAND:-dynamic}" "$root/bindings/python"
    pip install --quiet --no-compile "${WHEEL:-$(echo "$scratch"/wheels/*.whl)}" "$@"
}
