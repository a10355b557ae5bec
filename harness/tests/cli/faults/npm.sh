#!/bin/sh
# Stands in for npm. It "installs" the stand-in agent as Claude Code, padded to 100 kB, and then runs $FAULT.
set -eu
here=$(dirname "$0")
echo "$1" >>"$here/calls"
if [ "$1" = view ]; then
  echo '["9.0.1", "9.0.2", "9.0.3", "9.0.4"]'
  exit
fi
version=${2##*@}
mkdir -p node_modules/agent
sed "s/9\.0\.0/$version/" "$here/../agent/program" >node_modules/agent/claude
chmod +x node_modules/agent/claude
head -c 100000 /dev/zero >node_modules/agent/padding
echo '{"packages": {"node_modules/agent": {"integrity": "sha512-served"}}}' >package-lock.json
eval "${FAULT-}"
