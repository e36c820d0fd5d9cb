"""Reviews, as the real API server sends them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from benchmarks.results import WrongAnswerError
from benchmarks.servers import Server, post
from benchmarks.workloads import Json, Workload
from tools.harness.local_webhook import local_webhook
from webhook.ownership.entries import RECORD_KEY
from webhook.sandbox import Cluster, serving


@contextmanager
def recording(cluster: Cluster, *policies: Json) -> Iterator[list[bytes]]:
    """Fieldkeeper behind a recorder. Yields the list that every review is appended to."""
    reviews: list[bytes] = []
    with serving(cluster, *policies, register=False) as keeper:

        def forward(path: str, review: bytes) -> bytes:
            reviews.append(review)
            with closing(Server.of(keeper).connect()) as connection:
                return post(connection, path, review)

        with local_webhook(cluster, forward) as url:
            configurations = keeper.configurations(url=url)
            for configuration in configurations:
                for webhook in configuration.get("webhooks") or []:
                    webhook.update(timeoutSeconds=30, failurePolicy="Fail")  # no write may slip past the recorder
            keeper.register(configurations)
            yield reviews


def capture(cluster: Cluster, workload: Workload, count: int) -> list[bytes]:
    """Returns that many reviews, each of another write. Their objects have a record if the workload says so."""
    objects = min(workload.objects, count) if workload.is_recorded else count  # the first write starts a record
    names = [f"{workload.name}-{number}" for number in range(objects)]

    def create_all() -> None:
        for name in names:
            workload.create(cluster, name)

    if not workload.is_recorded:
        create_all()
    with recording(cluster, workload.policy()) as reviews:
        if workload.is_recorded:
            create_all()
        reviews.clear()
        for number in range(count):
            path = f"{workload.collection}/{names[number % len(names)]}"
            cluster.client("operator").patch(path, workload.write(number)).check()
    # A write is reviewed twice if the API server's cached copy was behind, so there may be more than were asked for.
    if len(set(reviews)) < count:
        raise WrongAnswerError(f"{workload.name}: some writes were not reviewed")
    if any((RECORD_KEY.encode() in review) != workload.is_recorded for review in reviews):
        raise WrongAnswerError(f"{workload.name}: some objects {'lack' if workload.is_recorded else 'have'} a record")
    return reviews[:count]
