"""Prints what Hatchet and Thicket make of a file: each path's self time, total and count."""

import json
import sys

import hatchet
import thicket


def rows(frame):
    return {
        "/".join(step.frame["name"] for step in row["node"].path()): [row["time"], row["time (inc)"], int(row["count"])]
        for row in frame.reset_index().to_dict("records")
    }


graph = hatchet.GraphFrame.from_caliper(sys.argv[1])
ensemble = thicket.Thicket.from_caliper(sys.argv[1])
print(json.dumps({
    "hatchet": {"rows": rows(graph.dataframe), "metadata": graph.metadata},
    "thicket": {"rows": rows(ensemble.dataframe), "metadata": ensemble.metadata.to_dict("records")[0]},
}))
