"""A styled Word document, in which text stays text and what is missing stands out."""

import io
import re
from pathlib import Path
from typing import Any

import docx
from docx.enum.table import WD_TABLE_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_COLOR_INDEX
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Pt, RGBColor
from matplotlib.figure import Figure

from metraz.reports.calculation import Grid
from metraz.reports.language import Language

FONT, NAVY, GREY = "Calibri", RGBColor(0x1D, 0x3A, 0x5F), RGBColor(0x5B, 0x66, 0x73)
TEXT_WIDTH_CM = 16.6
PICTURE_DPI = 150
# XML cannot hold these.
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Blank(str):
    """What the appraiser has still to supply. It is shown highlighted, in brackets."""


def _element(tag: str, **attributes: str) -> Any:
    return OxmlElement(tag, {qn(f"w:{name}"): each for name, each in attributes.items()})


def _write(paragraph: Any, text: str) -> Any:
    plain = CONTROL_CHARACTERS.sub("", text)
    run = paragraph.add_run(f"[{plain}]" if isinstance(text, Blank) else plain)
    if isinstance(text, Blank):
        run.font.highlight_color = WD_COLOR_INDEX.YELLOW
    return run


def _column_widths_cm(grid: Grid) -> list[float]:
    """In proportion to what each must hold. A heading may wrap at any space, and so may a long text."""
    needs = []
    for place, cells in enumerate(zip(*grid.rows, strict=True)):
        heading_words = grid.headings[place].split() if grid.headings else []
        needs.append(3 + max([min(max(map(len, cells)), 45), *map(len, heading_words)]))
    return [TEXT_WIDTH_CM * need / sum(needs) for need in needs]


class Document:
    def __init__(self, say: Language, title: str) -> None:
        self._word: Any = docx.Document()
        properties = self._word.core_properties
        properties.title, properties.author, properties.comments = CONTROL_CHARACTERS.sub("", title)[:250], "", ""
        self._set_styles(say)
        page = self._word.sections[0]
        page.page_width, page.page_height = Cm(21), Cm(29.7)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm((21 - TEXT_WIDTH_CM) / 2)
        page.different_first_page_header_footer = True
        footer = page.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        _write(footer, f"{title}  |  ")
        footer._p.append(number := _element("w:fldSimple", instr="PAGE"))
        number.append(_write(footer, "1")._r)

    def _style(
        self, name: str, size_pt: float, before_pt: float, after_pt: float, colour: RGBColor | None = None
    ) -> Any:
        styles = self._word.styles
        style = styles[name] if name in styles else styles.add_style(name, styles["Normal"].type)
        # The template names the theme's fonts, which would win over ours.
        style.element.get_or_add_rPr()._remove_rFonts()
        style.font.name, style.font.size, style.font.color.rgb = FONT, Pt(size_pt), colour
        style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(before_pt), Pt(after_pt)
        style.paragraph_format.line_spacing = 1.05
        return style

    def _set_styles(self, say: Language) -> None:
        for language in self._word.styles.element.iter(qn("w:lang")):
            language.set(qn("w:val"), {"pl": "pl-PL", "en": "en-GB"}[say.code])
        self._style("Normal", 10.5, 0, 6)
        self._style("Title", 26, 60, 14, NAVY)
        self._style("Heading 1", 13.5, 16, 5, NAVY)
        self._style("Heading 2", 11, 10, 4, NAVY)
        self._style("Caption", 8.5, 3, 8, GREY).font.bold = False
        self._style("Footer", 8, 0, 0, GREY)
        self._cell_style = self._style("Table Text", 8.5, 1.5, 1.5).style_id
        figures = self._style("Table Figure", 8.5, 1.5, 1.5)
        figures.paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        self._figure_style = figures.style_id

    def heading(self, text: str, level: int = 1) -> None:
        """Level 0 is the title."""
        self._word.add_heading(text, level)

    def paragraph(
        self, *parts: str, style: str | None = None, is_bold: bool = False, keeps_with_next: bool = False
    ) -> None:
        paragraph = self._word.add_paragraph(style=style)
        paragraph.paragraph_format.keep_with_next = keeps_with_next or None
        for part in parts:
            _write(paragraph, part).bold = is_bold or None

    def note(self, text: str) -> None:
        self.paragraph(text, style="Caption")

    def item(self, *parts: str) -> None:
        self.paragraph(*parts, style="List Bullet")

    def page_break(self) -> None:
        self._word.add_page_break()

    def picture(self, figure: Figure, caption: str, width_cm: float = TEXT_WIDTH_CM) -> None:
        stream = io.BytesIO()
        figure.savefig(stream, format="png", dpi=PICTURE_DPI * width_cm / 2.54 / figure.get_figwidth())
        paragraph = self._word.add_paragraph()
        paragraph.paragraph_format.keep_with_next, paragraph.paragraph_format.space_after = True, 0
        picture = paragraph.add_run().add_picture(stream, width=Cm(width_cm))
        picture._inline.docPr.set("descr", caption)
        self.note(caption)

    def _fill_row(self, row: Any, texts: list[str], grid: Grid, widths_cm: list[float], *, is_last: bool) -> None:
        is_heading = texts is grid.headings
        row._tr.get_or_add_trPr().append(_element("w:tblHeader" if is_heading else "w:cantSplit"))
        for place, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            cell.width, paragraph = Cm(widths_cm[place]), cell.paragraphs[0]
            # By id, since looking a style up by name for each cell would take most of the time.
            paragraph._p.style = self._cell_style if place < grid.word_columns else self._figure_style
            paragraph.paragraph_format.keep_with_next = is_heading or (len(grid.rows) < 20 and not is_last)
            _write(paragraph, text).bold = is_heading or None
            if is_heading:
                cell._tc.get_or_add_tcPr().append(_element("w:shd", val="clear", fill="E8EEF5"))

    def table(self, grid: Grid, note: str = "") -> None:
        """With no headings, it is a list of named facts."""
        if not grid.rows:
            return
        widths_cm = _column_widths_cm(grid)
        table = self._word.add_table(0, len(widths_cm))
        table.alignment, table.autofit = WD_TABLE_ALIGNMENT.CENTER, False
        table._tbl.tblPr.insert_element_before(borders := _element("w:tblBorders"), "w:tblLayout", "w:tblLook")
        for edge in ("top", "bottom", "insideH"):
            borders.append(_element(f"w:{edge}", val="single", sz="4", color="C3C9D0"))
        for column, width_cm in zip(table.columns, widths_cm, strict=True):
            column.width = Cm(width_cm)
        for texts in ([grid.headings] if grid.headings else []) + grid.rows:
            self._fill_row(table.add_row(), texts, grid, widths_cm, is_last=texts is grid.rows[-1])
        self.note(note)

    def save(self, path: Path) -> None:
        self._word.save(str(path))
