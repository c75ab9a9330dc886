# shellcheck shell=sh
# `gather_tests DIR` lets ctest find, from the top of the build, tests that only subdirectories enable.
gather_tests() (
  cd "$1" || exit
  [ ! -f CTestTestfile.cmake ] || exit 0
  for list in */CTestTestfile.cmake */*/CTestTestfile.cmake; do
    dir=${list%/*}
    if [ -f "$list" ] && { [ "$dir" = "${dir%/*}" ] || [ ! -f "${dir%/*}/${list##*/}" ]; }; then
      echo "subdirs(\"$dir\")"
    fi
  done >CTestTestfile.cmake
)

# `build_tests DIR` builds the test programs that `all` leaves out.
build_tests() {
  for program in $(gather_tests "$1" && cd "$1" && ctest -N 2>&1 | sed -n 's/^Could not find executable //p'); do
    if cmake --build "$1" --target help 2>/dev/null | grep -qw -- "${program##*/}"; then
      cmake --build "$1" --target "${program##*/}" || return
    fi
  done
}
