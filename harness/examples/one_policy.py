"""One policy for every agent. Run it with `hookproof-hook --agent AGENT --common-event --policy …`."""

import json
import sys

event = json.load(sys.stdin)
command = event["command"] or ""
is_forced_push = "git push" in command and "--force" in command
touches_secret = ".env" in command or any(path.endswith("/.env") for path in event["paths"])
print(json.dumps({"decision": "deny" if is_forced_push or touches_secret else "allow", "reason": "Not that."}))
