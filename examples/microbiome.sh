#!/bin/sh
# The task of microbiome.py, from the shell. Writes axes.csv and permanova.csv.
set -eu
[ $# -eq 3 ] || { echo "Usage: microbiome.sh TABLE.biom SAMPLES.tsv COLUMN" >&2; exit 1; }
shares=@shares$$ distances=@distances$$
trap 'pbdctl rm "$shares" "$distances" 2>/dev/null' EXIT

# The file has a column for each sample.
pbdctl eval 't(counts) / colSums(counts)' --arg counts="$1" -o "$shares" --scratch
pbdctl dist "$shares" --method braycurtis -o "$distances" --scratch
pbdctl pcoa "$distances" -k 3 -o axes.csv
pbdctl permanova "$distances" --data "$2" --terms "\`$3\`" --omit-missing -o permanova.csv
cat permanova.csv
