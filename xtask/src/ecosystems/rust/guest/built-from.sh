# shellcheck shell=sh
# Prints what Cargo's output was built from: the compiler's lists, and what build scripts declare.
# A script that declares nothing depends on its whole package. $members has the directory of each
# package with a script, as lines of NAME, a tab and DIRECTORY.
# shellcheck disable=SC2016,SC2154 # Awk expands these, and the host sets the others.
find "$CARGO_TARGET_DIR" -name incremental -prune -o -type f \
  \( -name '*.d' -o -path '*/build/*' \( -name output -o -name stdout \) \) -print |
  members=$members workspace=$workspace awk '
  function package_of(path) {
    sub(/\/(output|run\/stdout|(out\/)?build_script_[^\/]*)$/, "", path)
    sub(/[-\/][0-9a-f]+$/, "", path)
    sub(/.*\//, "", path)
    return path
  }
  function tell(group, dir, path) {
    if (path !~ /^\//) path = dir "/" path
    if (index(path, ENVIRON["OBSERVE_ROOT"]) == 1) print group "\t" path
  }
  function rule(line, at, group, count, paths, i) {
    if (!(at = index(line, ": ")) || line ~ /^#/) return
    group = substr(line, 1, at - 1)
    if (group ~ /\.d$/) return
    if (group ~ /\/build_script_[^\/]*$/) group = "script " package_of(group)
    else if (sub(/.*\//, "", group) && sub(/(-[0-9a-f]+)?\.(rlib|rmeta|so|dylib|a)$/, "", group)) group = "lib " substr(group, 4)
    else group = "program " group
    line = substr(line, at + 2)
    gsub(/\\ /, "\001", line)
    count = split(line, paths, " ")
    for (i = 1; i <= count; i++) {
      gsub(/\001/, " ", paths[i])
      tell(group, ENVIRON["workspace"], paths[i])
    }
  }
  BEGIN {
    count = split(ENVIRON["members"], rows, "\n")
    for (i = 1; i <= count; i++) if (split(rows[i], fields, "\t") == 2) dirs[fields[1]] = fields[2]
  }
  {
    file = $0
    package = file ~ /\.d$/ ? "" : package_of(file)
    declares = 0
    while ((getline line < file) > 0) {
      if (package == "") rule(line)
      else if (line ~ /^cargo::?rerun-if-env-changed=/) declares = 1
      else if (sub(/^cargo::?rerun-if-changed=/, "", line)) {
        declares = 1
        tell("script " package, package in dirs ? dirs[package] : "", line)
      }
    }
    close(file)
    if (package in dirs && !declares) tell("script " package, "", dirs[package])
  }'
