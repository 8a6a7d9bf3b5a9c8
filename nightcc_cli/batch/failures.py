"""Whatever one file does, its neighbours go on. Only a full disk stops them."""

from collections.abc import Callable

from nightcc_cli.batch.job import Job, Outcome, RunSettings
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.limits import NeedsMemory
from nightcc_cli.runtime.files import NO_ROOM


def attempt[**Arguments, Result](
    job: Job,
    settings: RunSettings,
    work: Callable[Arguments, Result],
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> Result | Outcome:
    """What `work` returns, or the job's failure."""
    try:
        return work(*args, **kwargs)
    except NeedsMemory as error:
        return Outcome(job, "failed", message=str(error), memory_needed=error.args[0])
    except NightccError as error:
        message = str(error)
    except OSError as error:
        if error.errno in NO_ROOM:
            advice = "make room and run the same command again, which skips what is finished"
            raise NightccError(
                f"stopped, as the disk is full ({error.strerror}, writing to {settings.out}); {advice}"
            ) from None
        message = f"{error.strerror or error} ({error.filename or settings.out})"
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
    return Outcome(job, "failed", message=message)
