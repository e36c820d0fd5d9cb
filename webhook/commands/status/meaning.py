"""Whether the policies in force do what they seem to say."""

from collections.abc import Iterator

from webhook.commands.common.accounts import Accounts
from webhook.commands.status.model import Check, Health, LiveInstall
from webhook.policy.catalog import PolicySet
from webhook.policy.findings import findings
from webhook.policy.model import ALL_SERVICE_ACCOUNTS, Policy, Subject, account_of


def check_rules(install: LiveInstall) -> Iterator[Check]:
    """Shows what `lint` would find, since nothing may have linted the chart's policies and the resources together."""
    policies = install.policies
    if not policies.in_force:
        return
    found = findings(PolicySet(policies.in_force, policies.chart.control_plane, install.namespace))
    told = " ".join(state.fault.message for state in policies.states if state.fault)
    for finding in found:
        if str(finding.problem) not in told:
            yield Check("rules", Health.FAILED if finding.is_error else Health.WARNING, str(finding))
    if not found:
        yield Check("rules", Health.OK, "none is futile, and none conflicts with another policy's")


def check_accounts(install: LiveInstall) -> Iterator[Check]:
    """A misspelt owner locks the real one out, and a misspelt entry in `restrict` lets an offender through."""
    accounts = Accounts(install.client)
    named = [each for policy in install.policies.in_force for each in _named_accounts(policy)]
    missing = [each for each in named if accounts.lacks(each[2].glob)]
    for place, is_an_owner, subject in missing:
        meant = accounts.meant(subject.glob)
        fix = f'did you mean "{account_of(meant)}"?' if meant else "correct the name, or create the account"
        # An offender that has been uninstalled may stay in `restrict`, and harms nothing there.
        health = Health.FAILED if is_an_owner or meant else Health.WARNING
        yield Check("accounts", health, f"{place} names {account_of(subject.glob)}, which does not exist; {fix}")
    if accounts.unchecked:
        names = ", ".join(sorted(accounts.unchecked))
        yield Check("accounts", Health.UNKNOWN, f"you are forbidden to read these service accounts: {names}")
    elif named and not missing:
        yield Check("accounts", Health.OK, "each service account that a policy names as an owner, or restricts, exists")


def _named_accounts(policy: Policy) -> Iterator[tuple[str, bool, Subject]]:
    """Yields each with its place, and with whether it is an owner. Users and groups cannot be looked up."""
    places = [(f"rules[{rule.number}].owners", True, rule.owners) for rule in policy.rules]
    places += [(f"managers[{number}].writers", True, entry.writers) for number, entry in enumerate(policy.managers)]
    if policy.restrict != ALL_SERVICE_ACCOUNTS:
        places.append(("restrict", False, policy.restrict))
    for place, is_an_owner, subjects in places:
        for subject in subjects:
            if not subject.is_group and account_of(subject.glob):
                yield f"{place} of policy {policy.name}", is_an_owner, subject
