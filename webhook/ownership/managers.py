"""What is known of particular manager names. The manual lists them."""

from functools import lru_cache

from webhook.fields import globs

AUTOSCALER = "kube-controller-manager"
CONTROL_PLANE = (AUTOSCALER, "kube-apiserver", "kube-scheduler", "kubelet", "cloud-controller-manager")
RESTORE_TOOLS = ("velero", "velero-server")
"""Their claims show that an object was restored, and nothing of who wrote it."""
SHARED = ("OpenAPI-Generator", "Swagger-Codegen", "manager", "Go-http-client", "python-requests", "kopf", "unknown")
"""The defaults of client libraries, under which many programs write."""

MANIFEST_TOOLS = {
    "Helm": ("helm", "Helm"),
    "Argo CD": ("argocd-controller", "argocd-application-controller", "argocd"),
    "Flux's kustomize-controller": ("kustomize-controller", "flux"),
    "Flux's helm-controller": ("helm-controller",),
    "Fleet": ("fleetagent",),
    "Terraform": ("HashiCorp", "Terraform", "terraform", "terraform-provider-*"),
    "Pulumi": ("pulumi-kubernetes*", "pulumi-resource-kubernetes"),
}
"""They write what a manifest says and never a stale copy, so a claim of theirs was meant."""
NAMELESS_TOOLS = ("HashiCorp",)
"""These manifest tools send no field manager, so a run that only removes fields shows no name."""
CLIENT_SIDE_APPLY = "kubectl-client-side-apply"
PROGRAMS = (*MANIFEST_TOOLS.values(), (CLIENT_SIDE_APPLY, "kubectl"))
"""The names in one of these count as one name. The last are those of `kubectl apply`, client-side and server-side."""
NAMES_ITSELF = ("kubectl-*", "oc")
"""These send their field manager with every request."""


@lru_cache(maxsize=256)
def tool_of(manager: str) -> str | None:
    return next((tool for tool, names in MANIFEST_TOOLS.items() if globs.any_matches(names, manager)), None)


@lru_cache(maxsize=256)
def _program_of(manager: str) -> tuple[str, ...] | None:
    return next((names for names in PROGRAMS if globs.any_matches(names, manager)), None)


def is_same_program(a: str, b: str) -> bool:
    return a == b or (_program_of(a) is not None and _program_of(a) == _program_of(b))


def always_names_itself(manager: str) -> bool:
    """Whether a write that names no manager is sure to be someone else's."""
    return globs.any_matches(NAMES_ITSELF, manager)
