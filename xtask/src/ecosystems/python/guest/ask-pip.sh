# shellcheck shell=sh
# Questions for pip, or for uv where there is no pip. Each line of an answer starts with its kind.
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_INPUT=1 UV_PYTHON_DOWNLOADS=never COLUMNS=1000

if python3 -c 'import pip'; then
  pip='python3 -m pip'
elif command -v uv >/dev/null; then
  pip=
elif python3 -m venv venv >/dev/null; then
  pip='venv/bin/python -m pip'
else
  pip=false
fi

settings() {
  [ -z "$pip" ] || $pip config list | sed 's/^/setting /'
}

first_url() {
  sed -n "s|.*\(https\{0,1\}://[^ \"')]*\).*|$1 \1|p" | head -n 1 | sed 's/\.$//'
}

uv_compile() {
  echo pip | UV_HTTP_TIMEOUT=10 uv pip compile --quiet --no-cache --no-deps --no-build --no-header "$@" -
}

# The index that the tool uses when nothing is set.
default_index() (
  unset PIP_INDEX_URL UV_DEFAULT_INDEX UV_INDEX_URL
  if [ -n "$pip" ]; then
    PIP_CONFIG_FILE=/dev/null $pip install --help | sed -n '/--index-url </,$p' | first_url index
  else
    uv_compile --no-config --emit-index-url | first_url index
  fi
)

# Where $INDEX keeps pip's own wheel. Nothing is installed or run.
file_url() (
  if [ -z "$pip" ]; then
    UV_DEFAULT_INDEX=$INDEX uv_compile --no-config --format pylock.toml | grep '\.whl' | first_url file
    return
  fi
  mkdir empty
  export PIP_INDEX_URL="$INDEX" PIP_EXTRA_INDEX_URL="$INDEX" PIP_FIND_LINKS="$PWD/empty"
  export PIP_NO_INDEX=0 PIP_REQUIRE_VIRTUALENV=0 PIP_REQUIRE_HASHES=0 PIP_BREAK_SYSTEM_PACKAGES=1
  set -- --no-deps --no-cache-dir --only-binary :all: --retries 0 --timeout 10 pip
  $pip install --dry-run --ignore-installed --quiet --report - "$@" >report
  case $? in
    0) grep '"url":' report | first_url file ;;
    # Before 22.2, pip has no report.
    2) $pip download -vv "$@" | sed -n 's/.*Found link \([^ ]*\).*/\1/p' | first_url file ;;
  esac
)
