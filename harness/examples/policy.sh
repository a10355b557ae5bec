#!/bin/sh
# Reads the agent's event, and prints a verdict.
if grep -q -e 'git push.*--force'; then
  echo '{"decision": "deny", "reason": "No force pushes."}'
else
  echo '{"decision": "allow"}'
fi
