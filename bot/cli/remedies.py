"""The commands that end a wait. The Dashboard shows buttons for the same reasons."""

REMEDIES = {
    "suspended": "hostler fleet resume",
    "auto_off": "hostler fleet scan, or hostler fleet auto on",
}


def with_remedy(text: str, code: str) -> str:
    return f"{text} ({REMEDIES[code]})" if code in REMEDIES else text
