"""A cluster of two worker processes. They get the emulator's two GPUs if the tests do."""

import distributed
import pytest

EMULATED = "from tests import emulator\ndef dask_setup(worker): emulator.load()"


@pytest.fixture(scope="package")
def client(request):
    preload = [EMULATED] * (request.config.gpu == "emulated")
    options = {"threads_per_worker": 1, "dashboard_address": "localhost:0", "memory_limit": 0}
    with (
        distributed.LocalCluster(
            n_workers=2, preload=preload, silence_logs=50, **options
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
