"""TRC marker files: the tab-separated text of Motion Analysis and OpenSim."""


def is_trc(text: str) -> bool:
    return "datarate" in text[:4096].lower()
