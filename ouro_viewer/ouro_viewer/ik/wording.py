"""The IK package's messages name command-line flags. The page names its own controls instead."""

import re

CONTROLS = {
    "--by-order": "“Pair by order” (Markers tab)",
    "--fit": "“Fit bones and handles” (Solver tab)",
    "--map": "“Its marker” (Markers tab)",
    "--mapping": "a mapping file, which “Open a file” takes",
    "--marker-set": "“Open a file”",
    "--mass": "“Mass, kg” (Scale tab)",
    "--no-limits": "“Joint limits” off (Solver tab)",
    "--poses": "“Download the results”",
    "--scale": "“Person's scale” (Solver tab)",
    "--smooth": "“Smoothness” (Solver tab)",
    "--subject": "“Subject” (Markers tab)",
    "--units": "“Units” (Markers tab)",
    "--up": "“Up axis” (Markers tab)",
}
_FLAG = re.compile(r"(?<!\S)(--[a-z-]+)(?: (?:NAME|FILE|KG|'?HANDLE=#\w+'?))?")


def in_page_words(message: str) -> str:
    message = message.replace("set units to", f"set {CONTROLS['--units']} to")
    message = message.replace("Or ask for a model without them", "Or scale it without its forces")
    return _FLAG.sub(lambda found: CONTROLS.get(found[1], found[0]), message)
