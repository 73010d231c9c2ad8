"""Small PDF files, in base64 as a request carries them."""

import base64
import io

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject


def pdf(*pages, bookmarks=(), password=None):
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for text in pages:
        page = writer.add_blank_page(300, 300)
        fonts = DictionaryObject({NameObject("/F1"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        content = ContentStream(None, writer)
        lines = " 0 -20 Td ".join(f"({line}) Tj" for line in text.split("\n"))
        content.set_data(f"BT /F1 12 Tf 20 200 Td {lines} ET".encode())
        page.replace_contents(content)
    for title, number in bookmarks:
        writer.add_outline_item(title=title, page_number=number)
    if password:
        writer.encrypt(password)
    file = io.BytesIO()
    writer.write(file)
    return base64.b64encode(file.getvalue()).decode()
