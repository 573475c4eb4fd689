from pathlib import Path

__version__: str

class Rules:
    def __init__(self, folder: Path, names: list[str]) -> None: ...
    def gpus(self) -> list[str]: ...

def compile(
    modules: list[tuple[str, bytes]], libraries: list[tuple[str, bytes]], keywords: dict[str, object]
) -> str: ...
