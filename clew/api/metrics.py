"""Prometheus metrics. No label holds anything that a user wrote, not even a namespace."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from clew.api.lanes import Lanes

BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._requests = Counter("clew_requests", "Requests", ["operation", "client", "status"], registry=registry)
        self._seconds = Histogram("clew_request_seconds", "Latency", ["operation"], buckets=BUCKETS, registry=registry)
        self._queued = Gauge("clew_queued_requests", "Requests waiting or running", ["lane"], registry=registry)
        ProcessCollector(registry=registry)

    def observe(self, operation: str, client: str, status: int, seconds: float) -> None:
        self._requests.labels(operation, client, status).inc()
        self._seconds.labels(operation).observe(seconds)

    def render(self, lanes: Lanes, lag: dict[str, int]) -> bytes:
        """`lag` spans all namespaces, so it is empty for a caller who may not read them all."""
        for lane in lanes:
            self._queued.labels(lane.name).set(lane.admitted)
        store = CollectorRegistry()
        behind = Gauge("clew_index_lag", "Changed memories that an index has yet to take in", ["index"], registry=store)
        for index, count in lag.items():
            behind.labels(index).set(count)
        return generate_latest(self._registry) + generate_latest(store)
