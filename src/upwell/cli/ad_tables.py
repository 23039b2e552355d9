"""How `upwell bids` reads for a person."""

from typing import Any

import polars as pl

from upwell.api.ads import Account
from upwell.cli.output import print_table
from upwell.errors import UpwellError
from upwell.feedback import counted, note, printable

_TOP = 8
_AMOUNTS = ("cost", "conversions", "cpa", "cpa_low", "cpa_high", "excess")
_SECTIONS = {
    "topics": ("Costliest topics", "label terms added_terms clicks cost conversions cpa biddedness"),
    "words": ("Costliest words", "word terms clicks cost conversions cpa"),
    "converting": ("Converting, and not bid on", "term clicks cost conversions cpa"),
    "negatives": ("Negative candidates", "negative kind added cost conversions cpa_low cpa_high waste"),
    "next": ("Likely to be added next", "term impressions clicks chance"),
    "rising": ("Rising in the workspace", "label kind searches biddedness already_bid"),
    "models": ("Biddedness on held-out topics", "task model auc"),
}


def show_overview(account: Account) -> None:
    for line in _sentences(account.table("summary").row(0, named=True)):
        print(printable(line))
    print()
    for name in filter(account.offers, _SECTIONS):
        title, columns = _SECTIONS[name]
        try:
            table = account.table(name)
        except UpwellError as error:
            note(f"{title}: {error}")
            continue
        shown = table.select(columns.split()).head(_TOP)
        more = f" ({len(shown)} of {len(table):,}; --show {name})" * (len(shown) < len(table))
        if len(table):
            show_table(shown, title + more)
        else:
            print(f"{title}: none.\n")
    note("cpa is the cost per conversion, with a 90% range. waste marks what bad luck does not explain.")


def show_table(table: pl.DataFrame, title: str | None = None) -> None:
    shown = table.select(name for name in table.columns if table[name].count() or table.is_empty())
    amounts = [name for name in _AMOUNTS if name in shown.columns]
    print_table(shown.with_columns(pl.col(amounts).cast(pl.Decimal(30, 2), strict=False)), title=title)


def _sentences(summary: dict[str, Any]) -> list[str]:
    def money(amount: float) -> str:
        return f"{amount:,.2f} {summary['currency'] or ''}".strip()

    facts = [counted(summary["terms"], "term")]
    facts += [f"{summary[name]:,.0f} {name}" for name in ("clicks", "conversions") if summary[name] is not None]
    facts += [f"costing {money(summary['cost'])}"] if summary["cost"] is not None else []
    dates = f"{summary['first_day']} to {summary['last_day']}: " * bool(summary["first_day"])
    lines = [f"{dates}{', '.join(facts)}."]
    if summary["withheld_share"] is None:
        lines.append("The report has no total of other search terms, so the spend that Google withheld is unknown.")
    else:
        lines.append(
            f"Google withheld the terms behind another {money(summary['withheld_cost'])}, "
            f"{summary['withheld_share']:.0%} of the spend on search terms."
        )
    if summary["target_cpa"] is not None:
        lines.append(f"Judged against {money(summary['target_cpa'])} a conversion; --target-cpa sets another.")
    return lines
