"""What a file's name says of its language."""

_LANGUAGES = {
    "python": "py ipynb pyi pyx python python3 cython",
    "shell": "sh bash zsh shell console shell-session powershell ps1 bat cmd",
    "c": "c h cc cpp cxx hpp c++ cu cuh cuda",
    "javascript": "js mjs jsx ts tsx javascript typescript",
    "rust": "rs rust",
    "go": "go golang",
    "java": "java",
    "sql": "sql",
    "json": "json jsonc",
    "rows": "jsonl csv tsv",
    "yaml": "yaml yml",
    "toml": "toml ini cfg",
    "prose": "md markdown mdx txt text plaintext rst prompt j2 jinja jinja2 output log",
}
_BY_WORD = {word: name for name, words in _LANGUAGES.items() for word in words.split()}


def language_of(name: str) -> str | None:
    """Of a path's suffix, or of the word after a fence."""
    return _BY_WORD.get(name.rpartition(".")[2].lower())
