import json
import subprocess
import sys

event = json.load(sys.stdin)
tests = subprocess.run(["sh", "test.sh"], capture_output=True, check=False)
if tests.returncode and not event["stop_hook_active"]:
    print(json.dumps({"decision": "block", "reason": "The tests fail."}))
