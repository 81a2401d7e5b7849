"""Whatever places a document in time: days, months and years. Quarters and weekdays stay, since every year has them."""

import re

DATE = "[date]"
_LONG = "January|February|March|April|June|July|August|September|October|November|December"
_SHORT = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sept?|Oct|Nov|Dec"
_MONTH = rf"(?:{_LONG}|{_SHORT}|{_LONG.upper()}|{_SHORT.upper()})"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_NOT_AN_AMOUNT = r"(?!\d|(?<!\d{4})%|[.,]\d|\s(?:million|billion|percent|basis point))"

_DATES = re.compile(
    # Trying the spellings only where a month or a number can start is several times as fast.
    r"(?<![a-z\d])(?=[\dJFMASONDjfasond])(?:"
    + "|".join(
        [
            rf"(?<!\d){_YEAR}([-/.])\d\d?\1\d\d?(?:T[\d:]+Z?)?(?!\d)",
            rf"\b\d\d?(?:/\d\d?/(?:{_YEAR}|\d\d)|[-.]\d\d?[-.]{_YEAR})\b",
            rf"\b{_DAY}(?: of |[ -]){_MONTH}\b(?! {_DAY}\b)(?:\.?,?[ -]{_YEAR}\b|-\d\d\b)?",
            rf"\b{_MONTH}\.?\s{{1,3}}{_DAY}(?:\s?[-–]\s?{_DAY})?\b{_NOT_AN_AMOUNT}(?:,?\s{{1,3}}{_YEAR}\b)?",
            rf"\b{_MONTH}\.?,?(?:\s{{1,3}}{_YEAR}|[ -]['’]\d\d|-\d\d)\b",
            rf"\b(?i:{_LONG.replace('March|', '').replace('August|', '')})\b|\b(?:March|MARCH|August|AUGUST)\b",
            # Alone, "May" is a month only where it cannot be a verb.
            r"(?<=[a-z,] )(?:Jan|Feb|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b",
            r"(?:(?<=\b(?:[Ii]n|[Oo]f|or|to) )|(?<=\b(?:[Ff]or|[Tt]he|and) )|(?<=[-–/]))May\b|\bMay\b(?![ ]\w)",
            r"(?<=[a-z,] )May(?= [a-z])",
        ]
    )
    + ")"
)
_FISCAL_YEARS = re.compile(
    rf"\b((?:F?Q[1-4]|F?[1-4]Q|H[12]|[12]H)(?:[-’'/]?|\s['’])(?:FY)?|[FC]Y\s?['’-]?|(?i:fiscal|calendar)(?: [Yy]ear)? )"
    rf"(?:{_YEAR}|\d\d)[AE]?\b{_NOT_AN_AMOUNT}"
)
_YEARS = re.compile(
    rf"(?<![\d$€£])(?<!\d[.,]){_YEAR}(?:[-–/]\d\d\b)?{_NOT_AN_AMOUNT}(?:s|[AE]\b)?|(?<!\w)['’‘]\d\d(?:s|\b){_NOT_AN_AMOUNT}"
)


def mask_dates(text: str) -> str:
    text = _DATES.sub(DATE, text)
    text = _FISCAL_YEARS.sub(lambda found: f"{found[1].rstrip(' -/’' + chr(39))} {DATE}", text)
    return _YEARS.sub(DATE, text)
