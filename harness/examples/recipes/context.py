import json
import sys

if "package" in json.load(sys.stdin)["prompt"]:
    answer = {"hookEventName": "UserPromptSubmit", "additionalContext": "This project uses pnpm."}
    print(json.dumps({"hookSpecificOutput": answer}))
