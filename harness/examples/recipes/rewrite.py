import json
import sys

given = json.load(sys.stdin)["tool_input"]
if given["command"].startswith("npm "):
    given["command"] = given["command"].replace("npm", "npm --ignore-scripts", 1)
    answer = {"hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": given}
    print(json.dumps({"hookSpecificOutput": answer}))
