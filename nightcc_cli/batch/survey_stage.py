"""What can be learned of each raw without decoding it."""

from collections.abc import Sequence

from PIL.ExifTags import Base

from nightcc_cli.batch.failures import attempt
from nightcc_cli.batch.job import Job, Outcome, RunSettings
from nightcc_cli.batch.sequence import Shot
from nightcc_cli.batch.worker import Worker, identify_job
from nightcc_cli.raw.metadata import read_exif


def _shot(job: Job) -> Shot:
    identity, metadata = identify_job(job), read_exif(job.source.read_bytes())
    camera = metadata.main.get(Base.Model, b"")
    return Shot(job, identity.sensor_data + identity.tags, camera, metadata.capture_time)


def survey(jobs: Sequence[Job], settings: RunSettings, _worker: Worker) -> list[Shot | Outcome]:
    """Each frame's place in time."""
    return [attempt(job, settings, _shot, job) for job in jobs]


def foresee(jobs: Sequence[Job], settings: RunSettings, worker: Worker) -> list[Outcome]:
    """What the write stage would do."""
    placements = (attempt(job, settings, worker.place, job, settings) for job in jobs)
    return [each if isinstance(each, Outcome) else each.outcome(is_written=False) for each in placements]
