"""The options and arguments that commands share with kubectl."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import click

from webhook.cli.options import Command
from webhook.commands.common.kube import Kube, ResourceRef
from webhook.errors import UserError
from webhook.fields.patterns import Pattern
from webhook.fields.spelling import PathError, parse_path
from webhook.kube.impersonation import Impersonation
from webhook.policy.model import user_name

_OPTIONS = {
    "kubeconfig": click.option("--kubeconfig", metavar="FILE", help="The kubeconfig to use, as for kubectl."),
    "context": click.option("--context", metavar="NAME", help="The kubeconfig's context to use."),
    "namespace": click.option("-n", "--namespace", metavar="NAME", help="The namespace to look in."),
    "all_namespaces": click.option("-A", "--all-namespaces", is_flag=True, help="Look in every namespace."),
    "selector": click.option("-l", "--selector", metavar="SELECTOR", help="Only objects with these labels: a=b,c!=d."),
    "as_user": click.option("--as", "as_user", metavar="USER", help="Act as this user, or as NAMESPACE/ACCOUNT."),
    "as_groups": click.option(
        "--as-group", "as_groups", metavar="GROUP", multiple=True, help="Act as a member of this group."
    ),
    "as_uid": click.option("--as-uid", metavar="UID", help="Act with this uid, together with --as."),
}


def kube_options(
    *, namespace: bool = True, many: bool = True, impersonate: bool = True
) -> Callable[[Command], Command]:
    """Adds --kubeconfig and --context, which the command gets as `kube`.

    With them come -n if `namespace`, -A and -l if `many`, and --as and its like if `impersonate`.
    """
    names = ["kubeconfig", "context"]
    if namespace:
        names.append("namespace")
    if many:
        names += ["all_namespaces", "selector"]
    as_names = ["as_user", "as_groups", "as_uid"] if impersonate else []

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_kube(*args: Any, **options: Any) -> Any:
            kube = Kube(**{name: options.pop(name) for name in names})
            if impersonate:
                user, groups, uid = map(options.pop, as_names)
                if user == "":  # an unset shell variable must not leave a script with its own, wider rights
                    raise click.BadParameter("it is empty", param_hint="--as")
                kube.acting_as = Impersonation(user_name(user or ""), groups, uid or "")
            return command(*args, kube=kube, **options)

        decorated: Command = with_kube
        for name in reversed(names + as_names):
            decorated = _OPTIONS[name](decorated)
        return decorated

    return decorate


def parse_refs(words: Sequence[str]) -> list[ResourceRef]:
    """All the forms of `kubectl get`: `TYPE[,TYPE] [NAME...]`, or `TYPE/NAME...`."""
    named = ["/" in word for word in words]
    if all(named):
        return list(map(_named, words))
    if any(named):
        raise click.UsageError("give either TYPE NAME... or TYPE/NAME..., not a mix")
    names: Sequence[str | None] = words[1:] or [None]
    return [ResourceRef(type_, name) for type_ in words[0].split(",") for name in names]


def refs_and_paths(words: Sequence[str]) -> tuple[list[ResourceRef], list[Pattern]]:
    """Reads objects, named as for kubectl, and the paths after them. No type or name starts as a path does."""
    first = next((n for n, word in enumerate(words) if _is_path(word, words[:n])), len(words))
    patterns = []
    for word in words[first:]:
        try:
            patterns.append(parse_path(word))
        except PathError as error:
            raise UserError(f"{word}: {error}") from None
    return parse_refs(words[:first]), patterns


def refuse_cluster_options(kube: Kube, refs: Sequence[ResourceRef]) -> None:
    if refs or kube.selector:
        raise click.UsageError("-f reads objects from files: give no TYPE and no -l with it")


def _named(word: str) -> ResourceRef:
    type_, _, name = word.partition("/")
    if not type_ or not name or "/" in name:
        raise click.UsageError(f"{word!r} is not TYPE/NAME, such as namespace/team-a")
    return ResourceRef(type_, name)


def _is_path(word: str, before: Sequence[str]) -> bool:
    """A path that lacks its first dot counts too, so that the error can show the right spelling."""
    if word.startswith((".", "/", "$", "{", "metadata.", "metadata/", "spec.", "spec/")) or "[" in word:
        return True
    return bool(before) and ("/" in before[0]) != ("/" in word)
