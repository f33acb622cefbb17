"""One run at a time in a store, on any file system or object store.

A run writes its claim and then lists all claims, so of two that start together at least one sees
the other and steps back. A claim dies with its process, or when it is no longer renewed.
"""

import json
import random
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from .._base.errors import InputError

FOLDER = ".claims"
RENEW_SECONDS, EXPIRY_SECONDS = 10, 120


def _is_live(claim: dict[str, Any]) -> bool:
    if claim["host"] != socket.gethostname():
        return time.time() - claim["renewed"] < EXPIRY_SECONDS
    try:
        process = psutil.Process(claim["pid"])
        same_process = abs(process.create_time() - claim["started"]) < 2
        return same_process and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _rival(fs: Any, folder: str, own: str) -> dict[str, Any] | None:
    fs.invalidate_cache()
    for path in fs.ls(folder, detail=False):
        if not path.endswith(own):
            try:
                claim = json.loads(fs.cat_file(path))
            except FileNotFoundError:
                continue
            except ValueError:  # caught while being written, or left so by a crash
                if time.time() - fs.modified(path).timestamp() < RENEW_SECONDS:
                    return {}
                continue
            if _is_live(claim):
                return claim
            with suppress(FileNotFoundError):
                fs.rm_file(path)
    return None


@contextmanager
def lease(url: str) -> Iterator[None]:
    import fsspec

    fs, root = fsspec.url_to_fs(url)
    folder, own, me = f"{root}/{FOLDER}", uuid.uuid4().hex, psutil.Process()

    def renew() -> None:
        claim = {"host": socket.gethostname(), "pid": me.pid, "started": me.create_time()}
        fs.makedirs(folder, exist_ok=True)
        fs.pipe_file(f"{folder}/{own}", json.dumps({**claim, "renewed": time.time()}).encode())

    def withdraw() -> None:
        fs.rm_file(f"{folder}/{own}")
        with suppress(OSError):  # another run's claim may be in it
            fs.rmdir(folder)

    rival: dict[str, Any] | None = None
    for _ in range(4):
        with suppress(FileNotFoundError):  # the folder was tidied away under us
            renew()
            if (rival := _rival(fs, folder, own)) is None:
                break
            withdraw()
        time.sleep(random.SystemRandom().uniform(0.02, 0.3))
    else:
        who = f" (process {rival['pid']} on {rival['host']})" if rival else ""
        raise InputError(
            f"Another run{who} is writing to {url}. Wait "
            f"for it or use another store. A dead run's claim lapses within {EXPIRY_SECONDS} s."
        )
    stop = threading.Event()

    def keep_alive() -> None:
        while not stop.wait(RENEW_SECONDS):
            with suppress(OSError):  # the next renewal may well succeed
                renew()

    keeper = threading.Thread(target=keep_alive, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stop.set()
        keeper.join()
        with suppress(FileNotFoundError):
            withdraw()
