"""Users' words inside Markdown, LaTeX and HTML, as text."""

import re


def one_line(text: object) -> str:
    return " ".join(str(text).split())


def markdown_text(value: object) -> str:
    """Users' words as Markdown that shows them as typed: no markup, link, table cell or HTML."""
    entities = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
    special = r"[<>&\\`*\[\]|#!~$@{}]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
    return re.sub(special, lambda match: entities.get(match[0], f"\\{match[0]}"), one_line(value))


def latex_text(value: object) -> str:
    names = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum"}
    names |= {"<": "less", ">": "greater", "|": "bar"}

    def escape(match: re.Match[str]) -> str:
        if match[0] in "[]*":  # these would attach to the line break before them
            return f"{{{match[0]}}}"
        return f"\\text{names[match[0]]}{{}}" if match[0] in names else f"\\{match[0]}"

    return re.sub(r"[\\~^<>|&%$#_{}\[\]*]", escape, one_line(value))


def html_page(template: str, **values: object) -> str:
    """Render one of the package's templates, with every value escaped."""
    import jinja2

    loader = jinja2.PackageLoader("hmc_emotion", "")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    return environment.get_template(template).render(values)
