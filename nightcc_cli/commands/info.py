import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from nightcc_cli.commands.options import FILE
from nightcc_cli.errors import NightccError
from nightcc_cli.runtime.text import printable
from nightcc_cli.settings import shipped_model


def _machine() -> dict[str, Any]:
    from nightcc_cli.network.devices import available_devices
    from nightcc_cli.runtime import machine

    return {
        "devices": available_devices(),
        "cores": machine.cores(),
        "default_jobs": machine.default_jobs(),
        "model": str(shipped_model()),
    }


def _model(path: Path) -> dict[str, Any]:
    from nightcc_cli.network.model_file import read_model

    model = read_model(path)
    parameters = sum(weight.size for weight in model.weights.values())
    return {
        "format_version": model.format_version,
        "parameters": parameters,
        **asdict(model.architecture),
        "record": model.record,
    }


def _raw(path: Path) -> dict[str, Any]:
    from contextlib import closing

    from PIL.ExifTags import TAGS

    from nightcc_cli.raw.reader import RawReader

    with closing(RawReader()) as reader:
        try:
            frame = reader.read(path)
        except NightccError as error:
            raise NightccError(f"{path}: {error}") from error
    arrays = {
        "black": frame.black.ravel(),
        "white": (frame.black + frame.span).min(),
        "as_shot_light": frame.as_shot_rgb,
    }
    arrays["xyz_to_camera"] = frame.camera.xyz_to_camera
    tags = frame.metadata.main | frame.metadata.exif
    return (
        {"width": frame.shape[1], "height": frame.shape[0], "sensor": frame.sensor, "light_space": frame.space_name}
        | {name: None if array is None else array.round(4).tolist() for name, array in arrays.items()}
        | {
            TAGS[tag]: value.decode(errors="replace") if isinstance(value, bytes) else str(value)
            for tag, value in tags.items()
        }
    )


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--json", "as_json", is_flag=True, envvar="NIGHTCC_INFO_JSON", help="Print one JSON object.")
def info(file: Path | None, as_json: bool) -> None:
    """Describe a raw, a model file or, given neither, the available devices."""
    facts = _machine() if file is None else _model(file) if file.suffix == ".safetensors" else _raw(file)
    for line in [json.dumps(facts)] if as_json else [f"{name}: {value}" for name, value in facts.items()]:
        click.echo(printable(line))
