"""parquet_dask.py DIRECTORY: prints each function's calls and exclusive nanoseconds, from a local Dask cluster."""

import sys

import dask.dataframe
from distributed import Client, LocalCluster

LOOPBACK = "127.0.0.1"

# Workers in this process talk over TCP too, and need not import pandas again.
with (
    LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host=LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
        worker_dashboard_address=None,
        local_directory="dask",
    ) as cluster,
    Client(cluster),
):
    calls = dask.dataframe.read_parquet(sys.argv[1], columns=["name", "self_ns"], filters=[("kind", "==", "call")])
    for name, call_count, self_ns in calls.groupby("name").self_ns.agg(["count", "sum"]).compute().itertuples():
        print(name, call_count, int(self_ns), sep="\t")
