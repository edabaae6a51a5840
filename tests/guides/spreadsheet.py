"""Made-up input files for docs/guides/spreadsheet.md."""

import datetime

import openpyxl


def write_files(folder):
    days = [datetime.date(1999, 1, 1) + datetime.timedelta(97 * number) for number in range(40)]
    book = openpyxl.Workbook()
    book.active.append(["Date as typed", "Clean date"])
    for number, day in enumerate(days):
        book.active.append([f"{day:%d %b %Y}", str(day) if number < 36 else None])
    book.save(folder / "orders.xlsx")
    (folder / "march.csv").write_text("Order,Shipped,Amount\n1,03 Mar 2001,9.50\n2,14 Mar 2001,12\n", "utf-8")
