#!/bin/bash
# `make test-node`: run.sh VENV [PYTEST_OPTION...]. Builds the chart and the image, and tests them on a real node.
set -euo pipefail
cd "$(dirname "$0")/../.."
VENV=$1; shift
python=$(realpath "$VENV")/bin/python node=tests/node/node.sh
cache=$("$python" -c 'from webhook.sandbox.programs import cache_folder; print(cache_folder())')
# RELEASED is the commit of the last release, from which the tests upgrade.
export RELEASED=af6c2d7 NODE_DIR=$cache/node/run NODE_PACKAGES=$cache/node/packages
$node check
case $cache in *[[:space:],:]*) echo "Set FIELDKEEPER_CACHE to a path with no space, comma or colon." >&2; exit 1 ;; esac

mkdir -p "$cache/node"
exec 9>"$cache/node/lock"
flock --nonblock 9 || { echo "Another make test-node is running." >&2; exit 1; }
clean_up() { $node down && rm -rf --one-file-system "$NODE_DIR"; }
clean_up # after a run that was killed
trap clean_up EXIT
trap 'exit 130' HUP INT TERM
quietly() { "$@" >"$NODE_DIR/step.log" 2>&1 || { tail -n 40 "$NODE_DIR/step.log" >&2; exit 1; }; }

mkdir -p "$NODE_DIR"/{programs,released}
nice tests/node/prepare.sh "$cache"
for program in etcd kube-apiserver kubectl kubelet helm; do
    path=$(KUBEBUILDER_ASSETS='' "$python" -m webhook.sandbox $program)
    ln -s "$path" "$NODE_DIR/programs"
    case $program in
        kube-apiserver) ln -s "${path%/*}"/kube-{controller-manager,scheduler} "$NODE_DIR/programs" ;;
        kubelet) ln -s "${path%/*}"/{kubeadm,kube-proxy} "$NODE_DIR/programs" ;;
    esac
done

echo "Building the chart and the images"
git archive "$RELEASED" | tar -x -C "$NODE_DIR/released"
quietly "$NODE_DIR/programs/helm" package charts/fieldkeeper --destination "$NODE_DIR/dist"
quietly nice unshare --mount --pid --fork --kill-child --mount-proc \
    tests/node/images.sh "$cache/debian-bookworm" "$cache/node/images"
rm -rf --one-file-system "$NODE_DIR/build"

echo "Starting the node"
$node up 9>&-
$node in "$python" -m pytest -p no:cacheprovider --verbose tests/node "$@" 9>&-
