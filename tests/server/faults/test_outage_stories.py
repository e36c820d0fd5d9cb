"""The stories of outages.yaml: what `failurePolicy: Protect` refuses while no pod answers, and what it lets through."""

from pathlib import Path

import pytest

from tests.admission.stories.live import LiveBackend, story_server
from tests.admission.stories.player import play
from tests.admission.stories.story import read_stories
from webhook.policy.catalog import PolicySet
from webhook.policy.parse.policy import parse_policy
from webhook.routing.configuration import webhook_configurations
from webhook.sandbox import free_port
from webhook.sandbox.registration import client_config

STORIES = read_stories(Path(__file__).parent)


class OutageBackend(LiveBackend):
    """An unseen step finds the webhooks registered for a port on which nothing listens."""

    def __init__(self, story, server):
        super().__init__(story, server)
        policies = PolicySet(map(parse_policy, story.policy_manifests()))
        nowhere = client_config(self.cluster, f"https://127.0.0.1:{free_port()}")
        self._before_the_install = self._configurations[False]
        self._in_an_outage = webhook_configurations(policies, nowhere)

    def write(self, step, body, seen):
        self._configurations[False] = self._in_an_outage if step.unseen else self._before_the_install
        reply, lines = super().write(step, body, seen)
        assert reply.code != 500 or "connection refused" in reply.message  # and not a condition that failed
        return reply, lines


@pytest.fixture(scope="module")
def server(cluster):
    with story_server(cluster, STORIES) as running:
        yield running


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story.name)
def test_story(server, story):
    play(story, OutageBackend(story, server))
