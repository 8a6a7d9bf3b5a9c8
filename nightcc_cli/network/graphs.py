"""Finding the ONNX graph for an architecture: shipped, cached, or exported now by a process of its own."""

import gzip
import json
import zlib
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import platformdirs
import xxhash

from nightcc_cli.network.architecture import Architecture
from nightcc_cli.runtime.child import Child
from nightcc_cli.runtime.files import atomic
from nightcc_cli.settings import shipped_model

# Raise this whenever the network computes something else from the same weights, and run `make graphs`.
GRAPH_VERSION = 1
SHIPPED_GRAPHS = shipped_model().with_name("graphs")


@dataclass
class Graph:
    onnx: bytes
    shapes: dict[str, tuple[int, ...]]  # of the weights that it needs

    def save(self, path: Path) -> None:
        with atomic(path, overwrite=True) as file:
            file.write(gzip.compress(json.dumps(self.shapes).encode() + b"\n" + self.onnx, mtime=0))


def _read(path: Path) -> Graph | None:
    with suppress(OSError, EOFError, ValueError, zlib.error):  # gzip's checksum catches a damaged cache
        shapes, onnx = gzip.decompress(path.read_bytes()).split(b"\n", 1)
        return Graph(onnx, {name: tuple(shape) for name, shape in json.loads(shapes).items()})
    return None


def graph_name(architecture: Architecture, paper_uncertainty: bool) -> str:
    facts = json.dumps([GRAPH_VERSION, asdict(architecture), paper_uncertainty], sort_keys=True)
    return f"{xxhash.xxh3_64_hexdigest(facts.encode())}.graph"


def find_graph(architecture: Architecture, paper_uncertainty: bool) -> Graph:
    name = graph_name(architecture, paper_uncertainty)
    cached = platformdirs.user_cache_path("nightcc") / name
    if graph := _read(SHIPPED_GRAPHS / name) or _read(cached):
        return graph
    with closing(Child("graph exporter", "nightcc_cli.network.export")) as child:
        graph = Graph(*child.call("nightcc_cli.network.export:export_graph", architecture, paper_uncertainty))
    with suppress(OSError):  # with nowhere to keep it, it is exported on every run
        graph.save(cached)
    return graph
