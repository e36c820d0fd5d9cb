"""What a survey predicts of a write to one field is what `decide` does, on objects with random pasts and policies."""

import os
from collections import Counter
from itertools import product
from random import Random

from tests.admission.properties.histories import FIELDS, KIND, MANAGERS, USERS, draw
from webhook.admission.field_decision import Outcome
from webhook.fields.values import MISSING
from webhook.policy.field_rule import Verb
from webhook.policy.steps import Access, Basis
from webhook.survey.fields import absent, survey, writer_as

SEEDS = range(int(os.environ.get("FIELDKEEPER_SEEDS", "12")) * 10)


def test_a_survey_gives_the_answer_of_the_webhook_and_its_reason():
    met = Counter()
    for seed in SEEDS:
        drawn, random = draw(seed), Random(seed)
        matching = list(drawn.policies)
        fields = {field.path: field for field in survey(KIND.resource, drawn.stored, matching, drawn.now)}
        for keys, user in product(FIELDS, USERS):
            path = tuple(f"f:{key}" for key in keys)
            field = fields.get(path) or absent(drawn.stored, path, matching, drawn.now)
            removes = field.value is not MISSING and random.random() < 0.4
            manager = None if removes and random.random() < 0.5 else random.choice(MANAGERS)
            verb = Verb.REMOVE if removes else Verb.CHANGE

            answer = field.ask(writer_as(user, manager), drawn.policies, drawn.now, verb)
            decision = drawn.write(user, manager, keys, None if removes else "new").decision

            case = f"seed {seed}: {verb} of {keys} by {user} as {manager}: {answer.reason}"
            [judged] = [each for each in decision.fields if each.change.path == path]
            assert judged.decisive == answer.decisive, case
            assert (decision.outcome >= Outcome.STRIPPED) == answer.is_stopped, case
            if answer.decisive:
                met.update([answer.decisive.access.name, answer.decisive.basis, ("put back", answer.decisive.put_back)])
    wanted = [*(access.name for access in Access), *list(Basis)[:6], ("put back", True)]
    assert all(met[each] > 2 for each in wanted), met
