"""The child processes of a run. Starting them first lets their imports overlap with this process's own."""

from nightcc_cli.isolation import Child
from nightcc_cli.settings import Estimation


def network_child() -> Child:
    return Child("network", "nightcc_cli.estimate.inference")


class Helpers:
    def __init__(self, estimation: Estimation, decoders: int = 0, threads: int = 1) -> None:
        self.network = network_child() if estimation.method == "model" else None

        from nightcc_cli.raw.reader import RawReader

        self.reader = RawReader(decoders, threads)

    def close(self) -> None:
        self.reader.close()
        if self.network:
            self.network.close()
