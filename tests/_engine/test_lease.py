"""A claim on a store blocks other runs for as long as its owner lives, and no longer."""

import json
import socket
import subprocess
import sys
import time
from itertools import count
from types import SimpleNamespace

import psutil
import pytest

import grainstat as gs
from grainstat._engine import lease as leases
from grainstat._engine.lease import EXPIRY_SECONDS, FOLDER, lease


@pytest.fixture
def clock(monkeypatch):
    """The time as leases see it, which moves only when a test moves it."""
    # It starts in the past, so that a claim caught half written counts as just renewed.
    clock = SimpleNamespace(now=time.time() - 3600, sleep=lambda seconds: None)
    clock.time = lambda: clock.now
    monkeypatch.setattr(leases, "time", clock)
    return clock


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


def test_another_hosts_claim_blocks_while_fresh_and_lapses_when_stale(tmp_path, clock):
    claim = leave_claim(tmp_path, clock.now)
    clock.now += EXPIRY_SECONDS - 1
    assert_blocked_by(claim, "process 1 on another-host")
    clock.now += 2
    assert_lapsed(claim)


def test_a_local_claim_lapses_as_soon_as_its_process_dies(tmp_path, clock):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as owner:
        started = psutil.Process(owner.pid).create_time()
        claim = leave_claim(tmp_path, clock.now, socket.gethostname(), owner.pid, started)
        assert_blocked_by(claim, f"process {owner.pid} on")
        owner.kill()
    assert_lapsed(claim)


def test_a_later_process_with_the_same_id_does_not_keep_a_claim_alive(tmp_path, clock):
    me = psutil.Process()
    earlier = me.create_time() - 60
    assert_lapsed(leave_claim(tmp_path, clock.now, socket.gethostname(), me.pid, earlier))


@pytest.mark.parametrize("renewing", [True, False])
def test_only_renewal_keeps_a_claim_alive_past_its_expiry(tmp_path, clock, monkeypatch, renewing):
    # No two host names agree, so the claim is judged by its age alone.
    hosts = map(str, count())
    monkeypatch.setattr(leases, "socket", SimpleNamespace(gethostname=lambda: next(hosts)))
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.05 if renewing else 3600)
    with lease(str(tmp_path)):
        (claim,) = (tmp_path / FOLDER).iterdir()
        clock.now += 2 * EXPIRY_SECONDS
        if renewing:
            give_up = time.monotonic() + 30
            while repr(clock.now) not in claim.read_text():
                assert time.monotonic() < give_up, "the claim was never renewed"
                time.sleep(0.01)
            assert_blocked_by(claim, "Another run")
        else:
            assert_lapsed(claim)
