import shutil

import pytest

from gatekeeper.core.database import set_meta
from tests.support.installs import Site


@pytest.fixture
def site(tmp_path):
    return Site.with_checkout(tmp_path / "site")


@pytest.fixture(scope="session")
def installed_once(tmp_path_factory):
    site = Site.with_checkout(tmp_path_factory.mktemp("installed"))
    site.install(site.gate)
    return site


@pytest.fixture
def gated(installed_once, tmp_path):
    site = Site(shutil.copytree(installed_once.root, tmp_path / "site", symlinks=True))
    site.git("config", "remote.gate.url", str(site.gate))
    with site.open() as gate:
        set_meta(gate.db.conn, "checkout", str(site.checkout))
        set_meta(gate.db.conn, "gate_path", str(site.gate))
    return site
