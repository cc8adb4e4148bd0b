"""Prints what Hatchet and Thicket make of a file: each path's self time, total and count, and its tail."""

import json
import sys

import hatchet
import thicket


def paths(nodes, above=""):
    for node in nodes:
        yield id(node), above + node.frame["name"]
        yield from paths(node.children, above + node.frame["name"] + "/")


def rows(read):
    path = dict(paths(read.graph.roots))
    records = read.dataframe.reset_index().to_dict("records")
    assert len(records) == len(path), "the reader made up rows for other ranks"
    return {path[id(row["node"])]: [row["time"], row["time (inc)"], float(row["count"])] for row in records}


def tails(read):
    path = dict(paths(read.graph.roots))
    records = read.dataframe.reset_index().to_dict("records")
    known = lambda value: None if value is None or value != value else round(value, 3)
    return {path[id(row["node"])]: [known(row[key]) for key in ("elapsed", "p99", "thread imbalance")] for row in records}


graph = hatchet.GraphFrame.from_caliper(sys.argv[1])
ensemble = thicket.Thicket.from_caliper(sys.argv[1])
print(json.dumps({
    "hatchet": {"rows": rows(graph), "tails": tails(graph), "metadata": graph.metadata},
    "thicket": {"rows": rows(ensemble), "tails": tails(ensemble), "metadata": ensemble.metadata.to_dict("records")[0]},
}))
