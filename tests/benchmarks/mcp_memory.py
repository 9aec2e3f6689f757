"""The private memory of `hmsync mcp` after searches and writes, with and without help.

python -m tests.benchmarks.mcp_memory
"""

import asyncio
import os
import tempfile
from pathlib import Path

import psutil
from mcp import Client, StdioServerParameters

from hmsync import Store
from hmsync.agents.background import client as background
from tests.support.agents import HMSYNC, call

MEMORIES = 2_000


async def megabytes(home, daemon):
    arguments = [*HMSYNC[1:], "--home", str(home), "mcp", "--project", "shop"]
    environment = os.environ | {"HMSYNC_DAEMON": daemon}
    server = StdioServerParameters(command=HMSYNC[0], args=arguments, env=environment)
    async with Client(server) as client:
        for n in range(10):
            await call(client, "search", query=f"why was invoice {n} refunded?")
            await call(client, "add", text=f"Supplier {n} bills in arrears")
        await call(client, "brief")
        [process] = [each for each in psutil.Process().children() if "mcp" in each.cmdline()]
        return process.memory_full_info().uss / 1e6


def main():
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / "home"
        with Store(home) as store:
            store.add_many({"text": f"Invoice {n} was refunded late"} for n in range(MEMORIES))
            store.index(rerank=True)
        try:
            for name, daemon in (("By itself", "0"), ("With the background process", "1")):
                print(f"{name}: {asyncio.run(megabytes(home, daemon)):.0f} MB")
        finally:
            background.stop(home)


if __name__ == "__main__":
    main()
