import json
import re
import sys
from pathlib import Path

given = json.load(sys.stdin)["tool_input"]
patched = re.findall(r"^\*\*\* (?:Add|Update) File: (.+)$", given.get("command", ""), re.MULTILINE)
for name in [given["file_path"]] if "file_path" in given else patched:
    if name.endswith(".json"):
        Path(name).write_text(json.dumps(json.loads(Path(name).read_text()), indent=2) + "\n")
