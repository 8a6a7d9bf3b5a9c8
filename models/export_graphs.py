"""Export the shipped model's ONNX graphs, so that using it never needs torch: export_graphs.py"""

from nightcc_cli.network.export import export_graph
from nightcc_cli.network.graphs import SHIPPED_GRAPHS, Graph, graph_name
from nightcc_cli.network.model_file import read_model
from nightcc_cli.settings import shipped_model

architecture = read_model(shipped_model()).architecture
for outdated in SHIPPED_GRAPHS.glob("*.graph"):
    outdated.unlink()
for paper_uncertainty in (False, True):
    path = SHIPPED_GRAPHS / graph_name(architecture, paper_uncertainty)
    Graph(*export_graph(architecture, paper_uncertainty)).save(path)
