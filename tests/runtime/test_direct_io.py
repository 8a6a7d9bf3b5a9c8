import numpy as np
import pytest

from nightcc_cli.runtime.direct_io import write_run


@pytest.mark.parametrize(("position", "size"), [(0, 12 << 20), (4096, (9 << 20) + 1), (1234, 11_000_003), (7, 1000)])
def test_a_run_lands_whole_between_its_neighbours(tmp_path, position, size):
    rng = np.random.default_rng(size)
    data = rng.bytes(position + size + 100)
    pieces = np.split(np.frombuffer(data, "u1", size, position), np.sort(rng.integers(size, size=9)))
    with open(tmp_path / "x", "w+b") as file:
        file.write(data[:position] + bytes(size) + data[-100:])
        write_run(file, position, size, (piece.data for piece in pieces))
    assert (tmp_path / "x").read_bytes() == data
