# shellcheck shell=sh
python=$(PATH=${PATH#*"$OBSERVE_STATE/bin:"} && command -v python3 || echo python3)
unset PYTHONPATH
export PYTHONDONTWRITEBYTECODE=1

bare_environment() {
    [ -d "$VIRTUAL_ENV" ] || "$python" -I -m venv --without-pip --system-site-packages "$VIRTUAL_ENV"
}

# Without ensurepip, as on Debian, the environment borrows the system's pip.
environment_with_pip() {
    [ -x "$VIRTUAL_ENV/bin/pip" ] || "$python" -I -m venv --clear "$VIRTUAL_ENV" ||
        { rm -rf "$VIRTUAL_ENV" && bare_environment; }
}

# `need_tool NAME` installs it apart from the project if the guest has none.
need_tool() {
    if "$1" --version >/dev/null 2>&1; then return; fi
    home=$OBSERVE_STATE/python-tools
    "$python" -I -m venv "$home" || "$python" -I -m venv --without-pip --system-site-packages "$home"
    "$home/bin/python" -I -m pip install --quiet --ignore-installed "$1"
    mkdir -p "$OBSERVE_STATE/bin"
    ln -sf "$home/bin/$1" "$OBSERVE_STATE/bin/$1"
    hash -r
}
