version: str

class Flag:
    name: str
    value_name: str
    help: str
    repeats: bool

class Command:
    name: str
    formats: list[str]
    flags: list[Flag]

class Output:
    text: bytes
    message: bytes
    exit_code: int

class Watch:
    def cancel(self) -> None: ...
    def progress(self) -> tuple[str, int, int]: ...
    def take_notes(self) -> bytes: ...

class Call:
    def run(
        self, name: str, words: list[bytes], texts: dict[str, str], program: bytes, watch: Watch, /
    ) -> Output: ...
    def render(self, format: str, watch: Watch, /) -> Output: ...

def commands() -> list[Command]: ...
