import json
import sys

if json.load(sys.stdin)["tool_input"].get("command") == "touch build.stamp":
    answer = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
    print(json.dumps({"hookSpecificOutput": answer}))
