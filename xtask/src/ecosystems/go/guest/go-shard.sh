# shellcheck shell=sh
# `narrow INDEX COUNT` joins with `|` the listed names that hash to one shard.
narrow() {
    LC_ALL=C awk -v shard="$1" -v count="$2" '
        BEGIN { for (i = 1; i < 256; i++) code[sprintf("%c", i)] = i }
        /^(Test|Example|Fuzz)[^ ]*$/ {
            hash = 0
            for (i = 1; i <= length($0); i++) hash = (hash * 31 + code[substr($0, i, 1)]) % 1000003
            if (hash % count + 1 == shard) printf "|%s", $0
        }'
}
