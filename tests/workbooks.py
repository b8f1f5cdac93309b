"""Archives and Excel files, for the tests of the table reader."""

import io
import re
from zipfile import ZipFile


def zipped(members):
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(hidden=(), merged=(), **sheets):
    """The smallest .xlsx file, with a sheet for each text of comma-separated cells.

    `hidden` names sheets, and `merged` lists ranges such as A2:A5.
    """

    def cell(text):
        if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?(e-?\d+)?", text):
            return f"<c><v>{text}</v></c>"
        return f'<c t="inlineStr"><is><t>{text}</t></is></c>' if text else "<c/>"

    def sheet(text):
        rows = ("".join(map(cell, line.split(","))) for line in text.splitlines())
        data = f"<sheetData><row>{'</row><row>'.join(rows)}</row></sheetData>"
        ranges = "".join(f'<mergeCell ref="{cells}"/>' for cells in merged)
        return f"<worksheet>{data}<mergeCells>{ranges}</mergeCells></worksheet>"

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    states = {name: "hidden" if name in hidden else "visible" for name in sheets}
    listed = "".join(f'<sheet name="{n}" state="{s}" r:id="{n}"/>' for n, s in states.items())
    link = f'<Relationship Id="{{}}" Type="{kind}/{{}}" Target="{{}}.xml"/>'.format
    links = "".join(link(name, "worksheet", f"worksheets/{name}") for name in sheets)
    root = link("book", "officeDocument", "xl/workbook")
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": f"<Relationships>{root}</Relationships>",
            "xl/workbook.xml": f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>',
            "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
            **{f"xl/worksheets/{name}.xml": sheet(text) for name, text in sheets.items()},
        }
    )
