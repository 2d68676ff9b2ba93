"""mrql beside awk with sort, Miller and GoAccess, on the jobs that they can do. Each one's first key is checked."""

import json
import sys
from collections.abc import Callable
from functools import partial

from measure import Bench, header, medians, row, run, warm
from workloads import WORKLOADS

TOOLS = ["awk", "Miller", "GoAccess"]
# Each reads the file $1, and writes lines that start with the key and a comma.
COMMANDS = {
    "word_count": {
        "awk": """awk '{ for (i = 1; i <= NF; i++) n[$i]++ } END { for (w in n) print n[w], w }' "$1" |
            sort -k1,1nr -k2 | sed -n '1,1000s/\\(.*\\) \\(.*\\)/\\2,\\1/p' """,
    },
    "top_paths": {
        "awk": """awk '$9 == 200 { split($7, url, "?"); n[url[1]]++; total[url[1]] += $10 }
            END { for (p in n) print p "," n[p] "," total[p] }' "$1" | sort -t, -k2,2nr | sed -n 1,20p""",
        "Miller": """mlr --inidx --ifs ' ' --ocsv --headerless-csv-output filter '$9 == 200' then put '$path = splitax($7, "?")[1]' \\
            then stats1 -a count,sum -f 10 -g path then sort -nr 10_count then head -n 20 "$1" """,
        "GoAccess": """goaccess "$1" --log-format=COMBINED --no-query-string --all-static-files --no-progress -o json""",
    },
    "csv_few_keys": {
        "awk": """awk -F';' 'NR > 1 { if (!n[$1]++) low[$1] = high[$1] = $2; sum[$1] += $2
            if ($2 < low[$1]) low[$1] = $2; if ($2 > high[$1]) high[$1] = $2 }
            END { for (s in n) print s "," low[s] "," sum[s] / n[s] "," high[s] }' "$1" | sort -t, -k1,1""",
        "Miller": """mlr --csv --ifs ';' --headerless-csv-output stats1 -a min,mean,max -f degrees -g station then sort -f station "$1" """,
    },
    "csv_many_keys": {
        "awk": """awk -F, 'NR > 1 { n[$3]++; a[$3] += $7; b[$3] += $9 }
            END { for (k in n) print k "," a[k] "," b[k] / n[k] }' "$1" | sort""",
        "Miller": """mlr --csv --headerless-csv-output stats1 -a sum,mean -f v1,v3 -g id3 then sort -f id3 "$1" """,
    },
    "csv_median": {
        "Miller": """mlr --csv --headerless-csv-output stats1 -i -a p50,stddev -f v3 -g id4,id5 then sort -nf id4,id5 "$1" """,
    },
}


def first_key(tool: str, output: str) -> str:
    if tool == "GoAccess":  # It has no filter by status, makes all its reports, and lists static files apart.
        report = json.loads(output)
        paths = report["requests"]["data"] + report["static_requests"]["data"]
        return str(max(paths, key=lambda path: path["hits"]["count"])["data"])
    return output.split(",")[0]


def main(bench: Bench) -> None:
    header("Workload", [*TOOLS, "mrql"])
    for name in filter(COMMANDS.__contains__, bench.workloads):
        job = WORKLOADS[name]
        ways: dict[str, Callable[[], object]] = {"mrql": partial(bench.query, job.mrql, job.file)}
        for tool, command in COMMANDS[name].items():
            script = f'export LC_ALL=C; {{ {command}\n}} > "$2"'
            ways[tool] = partial(run, ["sh", "-c", script, "sh", job.file, bench.scratch / f"{tool}.csv"])
        warm(job.file)
        times = medians(ways, bench.rounds, bench.scratch)
        wanted = (bench.scratch / "mrql.csv").read_text().splitlines()[1].split(",")[0]
        for tool in COMMANDS[name]:
            if first_key(tool, (bench.scratch / f"{tool}.csv").read_text()) != wanted:
                sys.exit(f"{tool} disagrees with mrql on {name}")
        row(name, *(times.get(tool, "") for tool in TOOLS), f"{times['mrql']:.3f}")
