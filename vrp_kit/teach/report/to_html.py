"""A report as one offline page, and its parts in a notebook."""

from base64 import b64encode
from html import escape

from vrp_kit.teach.html import mathml, page
from vrp_kit.teach.report.blocks import Block, Document, Heading, Math, Paragraph, Picture, Prompt
from vrp_kit.teach.report.contents import numbered

STYLE = """
h1, .author, figure { text-align: center; overflow-wrap: anywhere; }
figure { margin: 1.5rem 0; }
figure img { width: 44rem; }
figcaption, caption { margin: 0.4rem; font-size: 0.9rem; }
table { margin: 1.5rem auto; min-width: 60%; }
.prompt-to-write { padding: 0.4rem 0.8rem; border-left: 4px solid #888; background: #f3f3f3; }
"""
RED = ' style="color: red; font-weight: bold"'


def to_html(report: Document) -> str:
    top = [f"<h1>{escape(report.title)}</h1>", f'<p class="author">{escape(report.author)}</p>']
    body = "\n".join([*top, *map(element, numbered(report))])
    return page(report.title, body, {"zh": "zh-CN"}.get(report.lang, report.lang), STYLE)


def element(block: Block) -> str:
    match block:
        case Heading(text):
            return f"<h2>{escape(text)}</h2>"
        case Paragraph(parts):
            line = "".join(mathml(x.latex) if isinstance(x, Math) else escape(x) for x in parts)
            return f"<p>{line}</p>"
        case Math(latex):
            return mathml(latex, "block")
        case Prompt(text):
            return f'<p class="prompt-to-write">{escape(text)}</p>'
        case Picture(_, caption):
            source = f"data:image/png;base64,{b64encode(block.render('png')).decode()}"
            image = f'<img src="{source}" alt="{escape(caption)}">'
            return f"<figure>{image}<figcaption>{escape(caption)}</figcaption></figure>"
    rows = ["".join(f"<th>{escape(name)}</th>" for name in block.header)]
    for row, cells in enumerate(block.rows):
        styles = (RED if (row, column) in block.red else "" for column in range(len(cells)))
        rows.append("".join(f"<td{y}>{escape(x)}</td>" for x, y in zip(cells, styles, strict=True)))
    body = "\n".join(f"<tr>{row}</tr>" for row in rows)
    return f"<table><caption>{escape(block.caption)}</caption>\n{body}\n</table>"


def show(blocks: list[Block]) -> None:
    """Display a section in a notebook, which has headings of its own."""
    from IPython.display import HTML, Image, display

    for block in blocks:
        if isinstance(block, Picture):
            display(Image(block.render("png", dpi=120), alt=block.caption))
        elif not isinstance(block, Heading):
            display(HTML(element(block)))
