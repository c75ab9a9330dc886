# shellcheck shell=sh
# What prepares the staged copy for a dispatcher. The host appends the calls.

# place BUNDLE PATH: the checkout's file or directory replaces whatever the tree has at PATH.
place() {
  parent=. rest=$2
  while [ "${rest#*/}" != "$rest" ]; do
    parent=$parent/${rest%%/*} rest=${rest#*/}
    # The tree may have a link here, which would send the copy elsewhere.
    if [ -L "$parent" ] || [ ! -d "$parent" ]; then
      rm -f "$parent" && mkdir "$parent" || return
    fi
  done
  rm -rf "./$2" && cp -R "$1/$2" "./$2"
}

# overlook PATH...: git goes on reporting a work tree that matches the index.
overlook() {
  git --literal-pathspecs ls-files -z -- "$@" | git update-index -z --assume-unchanged --stdin
  mkdir -p .git/info && printf '/%s\n' "$@" >>.git/info/exclude
}

# track BRANCH UPSTREAM: HEAD becomes a branch, so that @{upstream} names the base.
track() {
  git update-ref "refs/heads/$1" HEAD &&
    git symbolic-ref HEAD "refs/heads/$1" &&
    git config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*' &&
    git config "branch.$1.remote" origin &&
    git config "branch.$1.merge" "refs/heads/$2"
}

# expect PROGRAM...: says which ones the guest lacks.
expect() {
  for program; do
    command -v "$program" >/dev/null 2>&1 ||
      echo "warning: the guest has no $program; for a microVM, list it under \`packages\`" >&2
  done
}
