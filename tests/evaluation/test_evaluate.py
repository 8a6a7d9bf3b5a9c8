"""What `evaluate` prints and writes. Grey-world on a flat frame has a known error."""

import csv
import json

import dngs
import numpy as np
import pytest
from conftest import QUICK, contents, nightcc
from dngs import DAYLIGHT, TUNGSTEN, degrees
from PIL import Image

from nightcc_cli import evaluate
from nightcc_cli.evaluation.statistics import bootstrap_interval, calibration, statistics
from nightcc_cli.settings import CLASSICAL_METHODS

TRUTHS = {"a.dng": TUNGSTEN, "=b $x^$.dng": DAYLIGHT, "trip/c.dng": (TUNGSTEN + DAYLIGHT) / 2}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    for name in TRUTHS:
        dngs.write(folder / name, np.full((48, 72, 3), 0.2) * TUNGSTEN)
    rows = ("{},{},{},{}".format(name, *light) for name, light in TRUTHS.items())
    (folder / "labels.csv").write_text("\n".join(["file,r,g,b", *rows]))
    return folder


def test_statistics():
    expected = {"mean": 6, "median": 4.5, "trimean": 4.5, "best25": 1.5, "worst25": 13.5, "worst5": 20}
    assert statistics(np.array([1, 2, 3, 4, 5, 6, 7, 20])) == expected


def test_the_interval_is_about_two_standard_errors_each_way():
    values = np.random.default_rng(0).normal(3, 1, 400)
    assert bootstrap_interval(values) == pytest.approx(values.mean() + np.array([-0.098, 0.098]), abs=0.012)


def test_calibration_orders_errors_by_uncertainty():
    found = calibration(np.array([4.0, 1, 3, 2]), np.array([1.0, 7, 3, 5]))
    assert (found["surest25"], found["least_sure25"], found["mean_uncertainty"]) == (7, 1, 2.5)


def test_the_table_has_the_model_and_every_method(folder):
    rows = {line.split()[0]: line.split()[1:] for line in nightcc("evaluate", folder).stdout.splitlines()}
    errors = degrees(np.array(list(TRUTHS.values())), TUNGSTEN)
    assert list(rows) == ["degrees", "nightcc", *CLASSICAL_METHODS]
    figures = dict(zip(rows["degrees"], map(float, rows["grey-world"][:6]), strict=False))
    assert (figures["mean"], figures["worst5"]) == pytest.approx((errors.mean(), errors.max()), abs=0.02)


def test_json_and_python_give_the_same_comparison(folder):
    table = json.loads(nightcc("evaluate", folder, *QUICK, "--method", "model", "--json").stdout)
    assert evaluate(folder, methods=["model", "grey-world"]).summary == table
    ours, theirs = table["nightcc"], table["grey-world"]
    assert (ours["paired"]["against"], ours["paired"]["wins"] + ours["paired"]["losses"]) == ("grey-world", 3)
    assert ours["paired"]["mean_difference"] == pytest.approx(ours["mean"] - theirs["mean"])
    assert ours["calibration"]["mean_error"] == pytest.approx(ours["mean"], abs=0.05)
    assert theirs["reproduction"]["worst5"] == pytest.approx(degrees(DAYLIGHT / TUNGSTEN, np.ones(3)), abs=0.05)


def test_a_csv_and_plots_are_written_once(folder, tmp_path):
    command = "evaluate", folder, *QUICK, "--method", "model", "--per-image", tmp_path / "x.csv", "--plots", tmp_path
    nightcc(*command)
    rows = list(csv.DictReader((tmp_path / "x.csv").read_text().splitlines()))
    errors = {row["file"]: float(row["error"]) for row in rows if row["method"] == "grey-world"}
    expected = {name.replace("=", "./="): degrees(light, TUNGSTEN) for name, light in TRUTHS.items()}
    assert (len(rows), errors) == (6, pytest.approx(expected, abs=0.02))
    for name in ("errors", "worst", "uncertainty"):
        assert np.asarray(Image.open(tmp_path / f"{name}.png")).std() > 10
    before = contents(tmp_path)
    assert "--overwrite" in nightcc(*command, status=1).stderr
    assert contents(tmp_path) == before
