"""Downloading one file of an image set from the first mirror that has it intact."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import requests
import urllib3
from tqdm import tqdm

from rffcurves.core.catalogue import DATASETS, IdxFile
from rffcurves.core.errors import InputError
from rffcurves.core.system.atomic import atomic_write
from rffcurves.data.idx import BadFile, Verified, byte_limit, compress, encode_idx, verify

TIMEOUT_SECONDS = 10.0
MIN_BYTES_PER_SECOND = 2000
PAUSES_BEFORE_ROUNDS = (0.0, 1.0, 3.0)
TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}


class TransientFault(BadFile):
    """A fault that may be gone at the next try."""


def download(dataset: str, file: IdxFile, mirrors: Sequence[str], path: Path) -> Verified:
    """Download `file`, verify it, and only then write it to `path`, gzipped once."""
    urls = list(dict.fromkeys(f"{mirror.rstrip('/')}/{file.name}.gz" for mirror in mirrors))
    faults: dict[str, BadFile] = {}
    # Every mirror has its turn before any is retried, so a dead one delays a good one only once.
    for pause in PAUSES_BEFORE_ROUNDS:
        if urls:
            time.sleep(pause)
        for url in urls:
            try:
                verified = verify(_get(url, byte_limit(file)), file)
            except BadFile as fault:
                faults[url] = fault
                print(f"Cannot use {url}: {fault}.", file=sys.stderr)
                continue
            with atomic_write(path) as output:
                output.write(verified.gzipped or compress(encode_idx(verified.array)))
            return verified
        urls = [url for url in urls if isinstance(faults[url], TransientFault)]
    tried = "".join(f"\n  {url}: {fault}" for url, fault in faults.items())
    raise InputError(
        f"Cannot download {DATASETS[dataset].title}'s {file.name}.gz. "
        f"Tried:{tried or ' nothing, as the list of mirrors is empty.'}\n"
        f"Get the files of this set another way, put them in FOLDER/{dataset}/, and run again "
        "with data_dir=FOLDER. In the workflow, that needs data_source=auto, and you can also name "
        "other mirrors."
    )


def _get(url: str, limit: int) -> bytes:
    try:
        with requests.get(
            url, headers={"Accept-Encoding": "identity"}, stream=True, timeout=TIMEOUT_SECONDS
        ) as response:
            if response.status_code != 200:
                kind = TransientFault if response.status_code in TRANSIENT_STATUSES else BadFile
                raise kind(f"the server answered {response.status_code} {response.reason}")
            return _read_body(response.raw, url.rpartition("/")[2], limit)
    except (requests.Timeout, urllib3.exceptions.TimeoutError) as error:
        raise TransientFault(f"the server was silent for {TIMEOUT_SECONDS:g} s") from error
    except requests.exceptions.SSLError as error:
        raise BadFile(f"the secure connection failed ({_root_cause(error)})") from error
    except requests.ConnectionError as error:
        raise TransientFault(f"the connection failed ({_root_cause(error)})") from error
    except (requests.RequestException, ValueError) as error:
        raise BadFile(f"the request failed ({error})") from error
    except urllib3.exceptions.HTTPError as error:
        raise TransientFault("the transfer was cut short") from error


def _read_body(stream: urllib3.BaseHTTPResponse, name: str, limit: int) -> bytes:
    body = bytearray()
    checked_at, checked_size = time.monotonic(), 0
    with tqdm(desc=name, total=stream.length_remaining, unit="B", unit_scale=True) as progress:
        # read1 returns whatever has arrived, so a trickle cannot keep us from the checks below.
        # Content-Encoding is left undecoded: `verify` unpacks gzip, within a bound.
        while chunk := stream.read1(2**16, decode_content=False):
            body += chunk
            progress.update(len(chunk))
            if len(body) > limit:
                raise BadFile("it is larger than the published file")
            if (elapsed := time.monotonic() - checked_at) > TIMEOUT_SECONDS:
                if len(body) - checked_size < MIN_BYTES_PER_SECOND * elapsed:
                    raise BadFile(f"the server sent under {MIN_BYTES_PER_SECOND:,} bytes a second")
                checked_at, checked_size = time.monotonic(), len(body)
    return bytes(body)


def _root_cause(error: BaseException) -> BaseException:
    """Return the system's short message, which requests wraps in several long ones."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
