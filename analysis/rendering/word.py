"""A Word document from one of our HTML documents, so that both come from one template.

It knows the few elements that report/templates/paper.html writes.
"""

import base64
import io
import re
import zipfile
from typing import Any

import docx
import lxml.html
from docx.enum.text import WD_COLOR_INDEX
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Mm, Pt, RGBColor

from .formatting import for_xml

_FONT = "Times New Roman"
_HEADINGS = {"h1": "Heading 1", "h2": "Heading 2", "h3": "Heading 3"}
_TEXT_WIDTH_CM = 16


def document(page: str) -> bytes:
    """The .docx file for this page."""
    made = _blank()
    tree = lxml.html.document_fromstring(for_xml(page))
    made.core_properties.title = tree.findtext(".//title")
    for element in tree.iter("p", "table", *_HEADINGS):
        if element.tag == "table":
            _add_table(made, element)
            continue
        paragraph = made.add_paragraph(style=_HEADINGS.get(element.tag))
        _add_text(paragraph, element)
        layout = paragraph.paragraph_format
        if "above" in element.classes:
            layout.keep_with_next = True
        if "reference" in element.classes:
            layout.left_indent = Cm(1.25)
            layout.first_line_indent = Cm(-1.25)
    content = io.BytesIO()
    made.save(content)
    return _undated(content)


def _undated(archive: io.BytesIO) -> bytes:
    """Remove the dates from a zip archive, so that the same data give the same file."""
    content = io.BytesIO()
    with zipfile.ZipFile(archive) as dated, zipfile.ZipFile(content, "w") as undated:
        for name in dated.namelist():
            undated.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _blank() -> Any:
    """An empty A4 document with our fonts, and no author or dates."""
    made: Any = docx.Document()
    made.core_properties.author = ""
    made.core_properties.comments = ""
    for date in made.core_properties._element.xpath("dcterms:created | dcterms:modified"):  # of the template, in 2013
        date.getparent().remove(date)
    (mode,) = made.settings.element.xpath('.//w:compatSetting[@w:name="compatibilityMode"]')
    mode.set(qn("w:val"), "15")  # today's Word
    (section,) = made.sections
    section.page_width = Mm(210)
    section.page_height = Mm(297)
    section.left_margin = section.right_margin = Cm(2.5)
    for name, size in {"Normal": 12, "Heading 1": 15, "Heading 2": 13, "Heading 3": 12}.items():
        style = made.styles[name]
        style.element.get_or_add_rPr().clear()  # of the theme's font and colour
        style.font.name = _FONT
        style.font.size = Pt(size)
        style.font.bold = name != "Normal"
        style.font.color.rgb = RGBColor(0, 0, 0)
        style.paragraph_format.space_after = Pt(6)
    return made


def _add_text(paragraph: Any, element: Any, size: Pt | None = None) -> None:
    """Add an element's text and pictures to a paragraph, bold, italic or highlighted as its tags say."""
    after_space = True
    for piece in element.xpath(".//text() | .//img"):
        if not isinstance(piece, str):
            picture = base64.b64decode(piece.get("src").partition(",")[2])
            shape = paragraph.add_run().add_picture(io.BytesIO(picture), width=Cm(10))
            shape._inline.docPr.set("descr", piece.get("alt"))
            continue
        text = re.sub(r"[ \n]+", " ", piece)
        text = text.lstrip(" ") if after_space else text
        if text:
            after_space = text.endswith(" ")
            holder: Any = piece.getparent()  # pyright: ignore[reportAttributeAccessIssue]
            tags = {one.tag for one in holder.iterancestors()}
            if piece.is_text:  # pyright: ignore[reportAttributeAccessIssue]
                tags.add(holder.tag)
            font = paragraph.add_run(text).font
            font.bold = "b" in tags or None
            font.italic = "i" in tags or None
            font.size = size
            font.highlight_color = WD_COLOR_INDEX.YELLOW if "mark" in tags else None


def _add_table(made: Any, element: Any) -> None:
    """Add a table with rules round its headings and at its foot, and each column as wide as its text needs."""
    rows = [list(row) for row in element.iter("tr")]
    needs = [
        min(max(len(cell.text_content().strip()) for cell in column), 36) + 4 for column in zip(*rows, strict=True)
    ]
    table = made.add_table(0, len(needs))
    table.autofit = False
    for column, need in zip(table.columns, needs, strict=True):
        column.width = Cm(_TEXT_WIDTH_CM * need / sum(needs))
    for number, row in enumerate(rows):
        last = number == len(rows) - 1
        sides = ["top", "bottom"] if number == 0 else ["bottom"] * last
        rules = "".join(f'<w:{side} w:val="single" w:sz="6"/>' for side in sides)
        for cell, source in zip(table.add_row().cells, row, strict=True):
            (paragraph,) = cell.paragraphs
            paragraph.paragraph_format.space_after = Pt(2)
            paragraph.paragraph_format.keep_with_next = not last
            _add_text(paragraph, source, Pt(10))
            cell._tc.get_or_add_tcPr().append(parse_xml(f"<w:tcBorders {nsdecls('w')}>{rules}</w:tcBorders>"))
    made.add_paragraph()
