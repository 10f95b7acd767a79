from contextlib import nullcontext
from datetime import UTC, datetime
from types import SimpleNamespace

from flows import deployments


def test_a_new_worker_drops_every_page_of_the_scheduled_runs_that_are_overdue(monkeypatch):
    def read_flow_runs(flow_run_filter, **_):
        assert flow_run_filter.tags.all_ == ["auto-scheduled"]
        assert flow_run_filter.expected_start_time.before_ <= datetime.now(UTC)
        return [SimpleNamespace(id=number) for number in missed[:2]]

    missed = list(range(5))
    client = SimpleNamespace(read_flow_runs=read_flow_runs, delete_flow_run=missed.remove)
    monkeypatch.setattr(deployments, "get_client", lambda sync_client: nullcontext(client))
    deployments.drop_missed_runs()
    assert missed == []
