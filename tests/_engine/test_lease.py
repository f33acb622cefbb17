"""A claim on a store blocks other runs for as long as its owner lives, and no longer."""

import json
import os
import socket
import subprocess
import sys
import time

import psutil
import pytest

import grainstat as gs
from grainstat._engine import lease as leases
from grainstat._engine.lease import EXPIRY_SECONDS, FOLDER, lease


def age(claim, seconds):
    then = time.time() - seconds
    os.utime(claim, (then, then))


def wait_until(condition):
    give_up = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.01)


def leave_claim(store, renewed, host="another-host", pid=1, started=0.0):
    path = store / FOLDER / "rival"
    path.parent.mkdir()
    path.write_text(json.dumps({"host": host, "pid": pid, "started": started, "renewed": renewed}))
    return path


def assert_blocked_by(claim, who):
    with pytest.raises(gs.InputError, match=who), lease(str(claim.parents[1])):
        pass
    assert list(claim.parent.iterdir()) == [claim]


def assert_lapsed(claim):
    with lease(str(claim.parents[1])):
        assert not claim.exists() and len(list(claim.parent.iterdir())) == 1
    assert not claim.parent.exists()


@pytest.mark.parametrize("skew", [-3600, 0, 3600])
def test_another_hosts_claim_is_aged_by_the_stores_clock(tmp_path, skew):
    claim = leave_claim(tmp_path, time.time() + skew)
    age(claim, EXPIRY_SECONDS - 30)
    assert_blocked_by(claim, "process 1 on another-host")
    age(claim, EXPIRY_SECONDS + 2)
    assert_lapsed(claim)


def test_a_local_claim_lapses_as_soon_as_its_process_dies(tmp_path):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as owner:
        started = psutil.Process(owner.pid).create_time()
        claim = leave_claim(tmp_path, time.time(), socket.gethostname(), owner.pid, started)
        assert_blocked_by(claim, f"process {owner.pid} on")
        owner.kill()
    assert_lapsed(claim)


def test_a_later_process_with_the_same_id_does_not_keep_a_claim_alive(tmp_path):
    me = psutil.Process()
    earlier = me.create_time() - 60
    assert_lapsed(leave_claim(tmp_path, time.time(), socket.gethostname(), me.pid, earlier))


def test_renewal_goes_on_after_any_error(tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.02)
    with lease(str(tmp_path)):
        (claim,) = (tmp_path / FOLDER).iterdir()
        failures = []
        with monkeypatch.context() as patch:
            patch.setattr(leases._Keeper, "write", lambda _: failures.append(1) or 1 / 0)
            wait_until(lambda: len(failures) > 1)
            age(claim, 2 * EXPIRY_SECONDS)
        wait_until(lambda: time.time() - claim.stat().st_mtime < 60)
        assert_blocked_by(claim, "Another run")


def test_a_claim_that_could_not_be_withdrawn_does_not_block_its_own_process(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(leases._Keeper, "withdraw", lambda _: 1 / 0)
        with lease(str(tmp_path)):
            (claim,) = (tmp_path / FOLDER).iterdir()
    assert claim.exists()
    assert_lapsed(claim)
