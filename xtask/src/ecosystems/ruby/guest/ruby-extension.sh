# shellcheck shell=sh
# `build_extension PROJECT EXTCONF` does what installing the gem would, with `lib` as the destination.
build_extension() (
    cd "$1/${2%/*}" || exit
    ruby extconf.rb
    make install "sitearchdir=$1/lib" "sitelibdir=$1/lib"
)
