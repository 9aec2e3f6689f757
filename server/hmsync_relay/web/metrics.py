"""Prometheus metrics. No label names a space, a key or an address."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(namespace="hmsync", registry=self.registry)
        answered = self._counter("requests", "Requests answered.", "route", "status")
        self.requests = cache(answered.labels)
        self.refusals = self._counter("refusals", "Requests, spaces and items refused.", "code")
        self.uploaded = self._counter("uploaded_items", "Records and entries acknowledged.")
        self.received = self._counter("received_bytes", "Bytes of request bodies.")
        self.sent = self._counter("sent_bytes", "Bytes of reply bodies.")
        self.connections = self._gauge("connections", "Open connections.")
        self.sockets = self._gauge("websockets", "Devices that are watching for changes.")
        self.spaces = self._gauge("spaces", "Spaces in the database, counted each minute.")
        self.stored = self._gauge("stored_bytes", "Bytes that count against quotas, likewise.")
        self.sync_seconds = Histogram(
            "hmsync_sync_seconds",
            "Time from a sync's body to its reply, with the wait for the disk.",
            buckets=_SECONDS,
            registry=self.registry,
        )

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"hmsync_{name}", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(f"hmsync_{name}", meaning, registry=self.registry)
