"""How an output was made, as named values. A setting at its default is left out, so a new option outdates nothing."""

from dataclasses import fields

from nightcc_cli.batch.job import PHOTO, Job, RunSettings
from nightcc_cli.raw.identity import Identity
from nightcc_cli.settings import FORMATS_FOR

Recipe = dict[str, str]
# The last release in which the same raw, model and settings began to give another picture.
RENDERING_VERSION = "0.3.0"
_NOT_IN_THE_FILE = ("device", "model", "format", "maps", "view_maps")  # the model goes by its content
_IN_WORDS = {
    "model": "another model",
    "neighbours": "other frames in its sequence, or none",
    "picks": "other picks, or none",
    "mask": "another mask, or none",
    "same-balance": "the balance of another set of photos, or its own",
    "raw-tags": "another orientation or other DNG tags in the raw",
    "version": "another version of nightcc",
}


def _changed(settings: object) -> dict[str, object]:
    values = ((field, getattr(settings, field.name)) for field in fields(settings))  # type: ignore[arg-type]
    return {field.name: value for field, value in values if value != field.default}


def recipe_for(kind: str, job: Job, identity: Identity, settings: RunSettings) -> Recipe:
    values = _changed(settings.estimation)
    if not kind.startswith("uncertainty"):
        values.pop("uncertainty", None)
    if kind == PHOTO:
        values |= _changed(settings.look) | _changed(settings.output)
    used = {name for name in values if settings.output.format in FORMATS_FOR.get(name, [settings.output.format])}
    recipe = {name.replace("_", "-"): str(values[name]).lower() for name in sorted(used.difference(_NOT_IN_THE_FILE))}
    if settings.model_digest:
        recipe["model"] = settings.model_digest[:16]
    if picks := job.window.picks_digest if job.window and (settings.sequence or kind == PHOTO) else job.picks_digest:
        recipe["picks"] = picks
    if job.mask and kind == PHOTO:
        recipe["mask"] = job.mask_digest[:16]
    if job.window and settings.sequence:
        recipe["neighbours"] = job.window.sequence_digest if values.get("exposure") == "auto" else job.window.digest
    elif job.window and kind == PHOTO:
        recipe["same-balance"] = job.window.sequence_digest
    return recipe | {"raw-tags": identity.tags, "version": RENDERING_VERSION}


def differences(then: Recipe, now: Recipe) -> str:
    """What a file was made with that this run does not use."""
    if then.keys() == {"version"}:  # nothing more is known
        return f"nightcc {then['version']}"
    return ", ".join(
        _IN_WORDS.get(name) or f"{name} {then.get(name, 'at its default')} (now {now.get(name, 'at its default')})"
        for name in sorted(then | now)
        if then.get(name) != now.get(name)
    )
