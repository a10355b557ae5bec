import json
import re
import sys

output = json.dumps(json.load(sys.stdin)["tool_response"])
clean = json.loads(re.sub(r"sk-\w+", "[a key]", output))
if sys.argv[1] == "claude":
    print(json.dumps({"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": clean}}))
elif "sk-" in output:
    print(json.dumps({"decision": "block", "reason": str(clean)}))
