# shellcheck shell=sh
# Prints the last event of each report, then `failure EVENT` for the first 20 failures,
# `running EVENT` for the latest test to start among those that have not ended, and
# `score PASSED FAILED SKIPPED`. It reads only what was written since this step's last peek.
cd "$OBSERVE_REPORTS" || exit
tail -qn 1 ./*.events
echo
# shellcheck disable=SC2012 # The names are ours, and `wc` may read each file for its size.
ls -ln ./*.events | LC_ALL=C awk -v notes="${0##*/}" '
    BEGIN {
        while ((getline line < notes) > 0) {
            split(line, note, "\t")
            if (note[1] ~ /^"/) started[note[1]] = note[2] + 0
            else n[note[1]] = note[2] + 0
        }
        close(notes)
    }
    $NF ~ /^\.\/[0-9-]+\.events$/ && $5 > n[$NF] + 0 {
        file = $NF
        size = $5
        rest = "tail -c +" (n[file] + 1) " " file
        while ((rest | getline line) > 0 && n[file] + length(line) < size) {
            n[file] += length(line) + 1
            if (match(line, /"name": *"([^"\\]|\\.)*"/) && RLENGTH < 2000) {
                name = substr(line, RSTART, RLENGTH)
                if (line ~ /"event": *"start"/) started[name] = ++n["starts"]
                else delete started[name]
            }
            if (!match(line, /"status": *"./)) continue
            if (substr(line, RSTART + RLENGTH - 1, 2) != "fa") {
                n[substr(line, RSTART + RLENGTH - 1, 1) == "s" ? "skipped" : "passed"]++
            } else if (n["failed"]++ < 20) {
                print "failure " line
            }
        }
        close(rest)
    }
    END {
        for (key in n) print key "\t" (n[key] + 0) > notes
        for (name in started) {
            if (started[name] > n["starts"] - 10000) print name "\t" started[name] > notes
            if (started[name] > latest + 0) {
                latest = started[name]
                running = name
            }
        }
        print "running {" running "}"
        print "score", n["passed"] + 0, n["failed"] + 0, n["skipped"] + 0
    }'
