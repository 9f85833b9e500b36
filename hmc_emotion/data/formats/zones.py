"""Time zones by their abbreviations, which neither pandas nor the zone database will look up."""

from datetime import datetime
from zoneinfo import ZoneInfo

from hmc_emotion.errors import UserError

# By hours ahead of UTC. A name in several rows is ambiguous.
_NAMES = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT COT PET",
    -4: "EDT AST CLT VET BOT",
    -3.5: "NST",
    -3: "BRT ART ADT CLST UYT",
    -2.5: "NDT",
    -2: "BRST",
    0: "UTC GMT WET",
    1: "CET BST IST WAT WEST",
    2: "CEST EET IST SAST CAT",
    3: "EEST MSK EAT TRT IDT AST",
    5: "PKT",
    5.5: "IST",
    5.75: "NPT",
    7: "WIB ICT",
    8: "CST AWST HKT SGT MYT PHT WITA",
    9: "JST KST WIT",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_EXAMPLES = {"IST": "Asia/Kolkata", "AST": "America/Halifax"}


def utc_offset(name: str, zone: ZoneInfo | None) -> str:
    """As in `-0300`. Where `zone` has that name itself, its meaning holds: PST is Manila's too."""
    offsets = [
        f"{int(hours):+03}{round(abs(hours) % 1 * 60):02}"
        for hours, names in _NAMES.items()
        if name in names.split()
    ]
    if zone is None:  # for putting one person's posts in order, any meaning will do
        return next(iter(offsets), "")
    seasons = [datetime(datetime.now().year, month, 1, tzinfo=zone) for month in (1, 7)]
    if own := [each for each in seasons if each.tzname() == name]:
        return f"{own[0]:%z}"
    if name == "BST" and f"{seasons[0]:%z}" == "+0600":  # Bangladesh, which the database leaves out
        return "+0600"
    if len(offsets) == 1:
        return offsets[0]
    if fitting := {f"{each:%z}" for each in seasons}.intersection(offsets):
        return min(fitting)
    # The database names many zones by their offset alone, as +04 for Dubai.
    if not offsets and {each.tzname() for each in seasons} == {
        f"{seasons[0]:%z}".removesuffix("00")
    }:
        return ""
    meaning = f"may mean {' or '.join(offsets)}" if offsets else "is unknown"
    raise UserError(
        f"the time zone {name} {meaning}. Give --timezone with the place that it is of, "
        f"such as {_EXAMPLES.get(name, 'America/Chicago')}."
    )
