"""How every job ends when something goes wrong."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rffcurves.errors import InputError


@contextmanager
def logged(log: str) -> Iterator[None]:
    """Show a failure on stderr and keep it in `log`. Only a bug gets a traceback."""
    message = ""
    try:
        yield
    except (InputError, OSError) as error:
        message = f"Error: {error}\n"
    except MemoryError:
        message = "Error: this job ran out of memory. Give it more, or use smaller sizes.\n"
    except Exception:
        message = traceback.format_exc()
    with suppress(OSError):  # The disk may be full.
        Path(log).write_text(message, encoding="utf-8")
    if message:
        sys.exit(message.rstrip())
