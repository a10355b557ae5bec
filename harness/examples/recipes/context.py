import json

answer = {"hookEventName": "SessionStart", "additionalContext": "This project uses pnpm."}
print(json.dumps({"hookSpecificOutput": answer}))
