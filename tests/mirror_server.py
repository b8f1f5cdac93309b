"""A mirror on loopback that fails as real ones do, and tiny image sets for it to serve.

    with serve_mirror(files) as mirror:
        mirrors = [mirror.url("503"), mirror.url("cut", "ok"), mirror.url("ok")]

A mirror's behaviour is part of its URL: an HTTP status, or a case of `_Handler.answer`. Given
several, it shows one for each request of a file, and then keeps to the last.
"""

import gzip
import os
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

import numpy as np

from rffcurves.datasets.catalogue import DATASETS, IdxFile, PublishedSplit
from rffcurves.datasets.images import encode_idx


def tiny_dataset(monkeypatch, dataset):
    """Put 30 random images in place of a catalogued set. Return their .gz files by name.

    The names stay, as does the kind of checksum. The mirror is no URL, so it cannot be reached.
    """
    original = DATASETS[dataset]
    random = np.random.default_rng(list(DATASETS).index(dataset))
    files, splits = {}, {}
    for name, split in original.splits.items():
        images = random.integers(256, size=(30, 28, 28), dtype=np.uint8)
        labels = random.permutation(np.arange(30, dtype=np.uint8) % 10)
        entries = []
        for file, array in zip(split.files, (images, labels), strict=True):
            content = encode_idx(array)
            packed = files[f"{file.name}.gz"] = gzip.compress(content, 1, mtime=0)
            key, summed = ("sha256", content) if file.sha256 else ("gzip_sha256", packed)
            entries.append(IdxFile(file.name, array.shape, **{key: sha256(summed).hexdigest()}))
        splits[name] = PublishedSplit(*entries, class_counts=(3,) * 10)
    monkeypatch.setitem(DATASETS, dataset, replace(original, splits=splits, mirrors=("nowhere/",)))
    return files


@contextmanager
def serve_mirror(files):
    """Serve `files`, a mapping from names to the bytes of .gz files, and yield the Mirror."""
    # Without no_proxy, a proxy set in the environment would be sent the requests.
    with Mirror(files) as mirror, patch.dict(os.environ, no_proxy="127.0.0.1"):
        thread = threading.Thread(target=mirror.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield mirror
        finally:
            mirror.closing.set()
            mirror.shutdown()
            thread.join()


class Mirror(ThreadingHTTPServer):
    """`served` lists the behaviour shown to each request so far."""

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = files
        self.served = []
        self.paths = []
        self.closing = threading.Event()

    def url(self, *behaviours):
        return f"http://127.0.0.1:{self.server_port}/{'-'.join(behaviours)}/"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        _, plan, name = self.path.split("/", 2)
        behaviours = plan.split("-")
        behaviour = behaviours[min(self.server.paths.count(self.path), len(behaviours) - 1)]
        self.server.paths.append(self.path)
        self.server.served.append(behaviour)
        # The client is meant to hang up on some of these.
        with suppress(ConnectionError):
            if name in self.server.files:
                self.answer(behaviour, name, self.server.files[name])
            else:
                self.send_error(404)

    def answer(self, behaviour, name, body):
        closing = self.server.closing
        match behaviour:
            case "ok":
                self.send(body, len(body))
            case "encoded":
                self.send(body, len(body), encoding="gzip")
            case "encoded_again":
                self.send(gzip.compress(body), encoding="gzip")
            case "recompressed":
                self.send(gzip.compress(gzip.decompress(body), compresslevel=1))
            case "unpacked":
                self.send(gzip.decompress(body))
            case "slow":
                self.send(b"", len(body))
                for start in range(0, len(body), 600):
                    closing.wait(0.02)
                    self.wfile.write(body[start : start + 600])
            case "redirect":
                self.send_response(302)
                self.send_header("Location", self.server.url("ok") + name)
                self.end_headers()
            case "html":
                self.send(b"<!DOCTYPE html><title>Sign in to use this network</title>")
            case "altered":
                content = gzip.decompress(body)
                self.send(gzip.compress(content[:-1] + bytes([content[-1] ^ 1])))
            case "cut":
                self.send(body[: len(body) // 2], len(body))
            case "cut_unannounced":
                self.send(body[: len(body) // 2])
            case "hang_up":
                self.close_connection = True
            case "stall":
                closing.wait()
            case "stall_midway":
                self.send(body[: len(body) // 2], len(body))
                closing.wait()
            case "drip":
                self.send(body[: len(body) // 2])
                while not closing.wait(0.02):
                    self.wfile.write(b"\0")
            case "endless":
                self.send(body)
                while not closing.is_set():
                    self.wfile.write(bytes(2**16))
            case status:
                self.send_error(int(status))

    def send(self, body, length=None, encoding=None):
        self.send_response(200)
        if length is not None:
            self.send_header("Content-Length", str(length))
        if encoding:
            self.send_header("Content-Encoding", encoding)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        """Keep the server's log out of the output that tests read."""
