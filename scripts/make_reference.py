"""Print docs/api.md, from the signatures and docstrings of all public names."""

import inspect
import re
import textwrap
import types
from collections.abc import Iterator
from typing import Any

from scripts.public_names import public_names, signature

ATTRIBUTES = (property, types.GetSetDescriptorType)  # in Python and in C
HEAD = """# API reference

`python -m scripts.make_reference > docs/api.md` makes this page from the docstrings.
"""


def linked(text: str) -> str:
    text = re.sub(r"docs/(\w+\.md)", r"[\1](\1)", text)
    return text.replace("``", "`")


def entries(body: str) -> str:
    """Turn NumPy's list of parameters into Markdown's."""
    lines = []
    for head, text in re.findall(r"^(\S.*)\n?((?: +.*\n?)*)", body, re.MULTILINE):
        names, _, kind = head.partition(" : ")
        line = f"- **{names}**" + f" ({kind})" * bool(kind) + ":" * bool(text)
        words = linked(" ".join(f"{line} {text}".split()))
        lines += textwrap.wrap(words, 100, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(lines)


def paragraphs(docstring: str) -> Iterator[str]:
    summary, *sections = re.split(r"^(\w+)\n-{3,}\n", docstring, flags=re.MULTILINE)
    yield linked(summary.strip().replace(" ::\n", ":\n"))
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            yield f"```pycon\n{body.strip()}\n```"
        else:
            yield f"{title}:\n\n{entries(body.strip())}"


def describe(name: str, value: Any) -> Iterator[str]:
    is_member = any(part[0].isupper() for part in name.split(".")[:-1])
    yield f"{'#' * (2 if inspect.ismodule(value) else 3 + is_member)} `{name}`"
    if inspect.isroutine(value):
        call = textwrap.wrap(name + signature(value), 100, subsequent_indent="    ")
        yield "\n".join(["```text", *call, "```"])
    yield from paragraphs(inspect.getdoc(value) or "")


def page() -> str:
    described = [
        describe(name, value)
        for name, value in public_names().items()
        if inspect.ismodule(value) or callable(value) or isinstance(value, ATTRIBUTES)
    ]
    return "\n".join([HEAD, *(f"{text}\n" for each in described for text in each)])


if __name__ == "__main__":
    print(page(), end="")
