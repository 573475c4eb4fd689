__version__: str

def compile(
    modules: list[tuple[str, bytes]], libraries: list[tuple[str, bytes]], keywords: dict[str, object]
) -> str: ...
